package juliet

import (
	"fmt"
	"maps"
	"slices"

	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

const silentTool = "it reported no case and none of custody's own flawed programs, so its zero means nothing; " +
	"give it a preset, or a detect, report or analyse that fits it, or control = true"

// count holds the metrics that share a prefix.
type count struct {
	tally    check.Tally
	subjects int
	cases    int
	// flagged counts, by role, the subjects that failed on any input by their own conduct.
	flagged [2]int
	// onTarget counts those of them that had a report of their own weakness.
	onTarget [2]int
	// reasons counts such failures, by names like "bad.double_free".
	reasons map[string]int
}

// scoreboard emits verdicts, and counts them in all, by weakness and by tool.
type scoreboard struct {
	world    *replay.World
	benches  []*bench
	counts   map[string]*count
	byRole   map[string]*check.Tally
	executed map[string]bool
}

func newScoreboard(w *replay.World, benches []*bench) *scoreboard {
	s := &scoreboard{world: w, benches: benches, counts: map[string]*count{}, byRole: map[string]*check.Tally{}, executed: map[string]bool{}}
	for _, b := range benches {
		s.byRole[b.roles[Bad]], s.byRole[b.roles[Good]] = new(check.Tally), new(check.Tally)
	}
	return s
}

func (s *scoreboard) add(b *bench, results []result) error {
	for _, r := range results {
		prefixes := []string{"", r.group + ".", "tool." + b.Name + "."}
		if len(s.benches) > 1 {
			prefixes = append(prefixes, "tool."+b.Name+"."+r.group+".")
		}
		for _, prefix := range prefixes {
			if s.counts[prefix] == nil {
				s.counts[prefix] = &count{reasons: map[string]int{}}
			}
			s.counts[prefix].add(r)
		}
		for i := range r.tries {
			if err := s.emit(b, &r, &r.tries[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *try) class() string {
	return check.Classify(t.verdicts[Bad].Verdict, t.verdicts[Good].Verdict)
}

func (s *scoreboard) emit(b *bench, r *result, t *try) error {
	for role, v := range t.verdicts {
		name := b.roles[role]
		s.byRole[name].Count(v.Verdict.Status)
		s.executed[name] = s.executed[name] || v.Executed
		row := replay.Row{Role: name, Case: t.name, Class: t.class(), Group: r.group}
		if v.Shown != nil {
			row.Tags = map[string]string{"cwe": r.group, "tool": b.Name, "testcase": r.subject}
			if b.aims {
				row.Tags["version"] = b.version
				v.Shown.Values["build_cpu_s"] = record.Number(fmt.Sprintf("%d.%09d", r.buildNS/1e9, r.buildNS%1e9))
			}
		}
		if err := v.Emit(s.world, &row); err != nil {
			return err
		}
	}
	return nil
}

func (c *count) add(r result) {
	var flagged, onTarget [2]int
	for i := range r.tries {
		t := &r.tries[i]
		c.cases++
		c.tally.Count(t.class())
		for role, v := range t.verdicts {
			c.tally.Count(v.Verdict.Status)
			if failedByItself(v.Verdict) {
				flagged[role] = 1
				onTarget[role] = min(onTarget[role]+t.aims[role].on, 1)
				c.reasons[roleNames[role]+"."+v.Verdict.Reason]++
			}
		}
	}
	c.subjects++
	for role := range roleNames {
		c.flagged[role] += flagged[role]
		c.onTarget[role] += onTarget[role]
	}
}

// close sets the metrics. A role with no executed case makes the trial incomplete.
func (s *scoreboard) close() {
	metrics := s.world.Metrics()
	for _, prefix := range slices.Sorted(maps.Keys(s.counts)) {
		c := s.counts[prefix]
		c.tally.Statuses(metrics, prefix)
		c.tally.Classes(metrics, prefix)
		metrics[prefix+"subjects"], metrics[prefix+"cases"] = record.Int(c.subjects), record.Int(c.cases)
		metrics[prefix+"bad_flagged"], metrics[prefix+"good_flagged"] = record.Int(c.flagged[Bad]), record.Int(c.flagged[Good])
		for role, name := range roleNames {
			if s.benches[0].aims {
				metrics[prefix+name+"_on_target"] = record.Int(c.onTarget[role])
				metrics[prefix+name+"_off_target"] = record.Int(c.flagged[role] - c.onTarget[role])
			}
		}
		for _, reason := range slices.Sorted(maps.Keys(c.reasons)) {
			metrics[prefix+reason] = record.Int(c.reasons[reason])
		}
	}
	for _, b := range s.benches {
		// A tool may look for flaws that the self-test lacks, so any report of a subject clears it.
		if c := s.counts["tool."+b.Name+"."]; b.failedSelfTest && c != nil && c.flagged == [2]int{} && s.executed[b.roles[Bad]] {
			s.world.Unobserved("tool "+b.Name, silentTool)
		}
	}
	for _, role := range slices.Sorted(maps.Keys(s.byRole)) {
		s.byRole[role].Statuses(metrics, "role."+role+".")
		if !s.executed[role] {
			s.world.Unobserved("role "+role, "no case was executed")
		}
	}
}
