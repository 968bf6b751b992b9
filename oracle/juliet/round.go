package juliet

import (
	"fmt"
	"slices"
	"strings"

	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// maxSharedRounds is how often a dispatcher is tried before all its subjects are built separately.
const maxSharedRounds = 3

// The programs that subjects run in. Their names and arguments are equally
// long, so that with fixed addresses a role's stack starts at the same place.
const (
	separateProgram   = "/scratch/one"
	dispatcherProgram = "/scratch/all"
	slotFormat        = "%05d"
)

// way is how a subject will be built in the next round.
type way int

const (
	separately way = iota
	shared
	settled
)

// attempt takes one batch through its rounds.
type attempt struct {
	world   *replay.World
	bench   *bench
	batch   *Batch
	ways    []way
	results []result
	// buildNS is the processor time of all the steps that ran no subject.
	buildNS int64
}

func newAttempt(w *replay.World, b *bench, batch *Batch) (*attempt, error) {
	if err := batch.check(b.Tool); err != nil {
		return nil, err
	}
	a := &attempt{world: w, bench: b, batch: batch, ways: make([]way, len(batch.Subjects))}
	for i := range batch.Subjects {
		tries, err := batch.Subjects[i].tries()
		if err != nil {
			return nil, err
		}
		a.results = append(a.results, result{subject: batch.Subjects[i].Name, group: batch.Subjects[i].group(), tries: tries})
	}
	for _, d := range batch.Dispatchers {
		for _, i := range members(d.Units...) {
			a.ways[i] = shared
		}
	}
	return a, nil
}

// round is one unit's steps, each with what to do with its record.
type round struct {
	*attempt
	unit     string
	last     bool
	steps    []record.Step
	visitors []func(*record.Observation)
	// runs gives, by step, where a case's verdict goes.
	runs map[int]caseRun
	// ready names the step that all builds need, and unready is the preparation that failed.
	ready   string
	unready *record.Observation
	// flagsAll says that the tool reported even the harmless program.
	flagsAll bool
	next     []way
}

// play asks for one unit, and leaves in ways what remains to do.
func (a *attempt) play(unit string, last bool) error {
	r := &round{attempt: a, unit: unit, last: last, runs: map[int]caseRun{}, next: slices.Repeat([]way{settled}, len(a.ways))}
	r.prepare()
	for i := range a.batch.Dispatchers {
		r.dispatch(&a.batch.Dispatchers[i])
	}
	for i, how := range a.ways {
		if how == separately {
			r.separate(i, Bad)
			r.separate(i, Good)
		}
	}
	counted := make([]bool, len(r.steps)) // a retry builds everything again
	err := check.Observe(a.world, unit, a.bench.work(r.steps, a.batch.Parts), r.slot, func(i int, o *record.Observation) error {
		if o != nil && o.Kind != record.KindCase && o.CPUNS != nil && !counted[i] {
			a.buildNS += *o.CPUNS
			counted[i] = true
		}
		r.visitors[i](o)
		return nil
	})
	a.ways = r.next
	return err
}

// caseRun is one role's run of a subject.
type caseRun struct {
	subject int
	verdict *check.Judged
}

// slot is nil for the runs of a dispatcher that failed to build, since a later round replaces them.
func (r *round) slot(step int) *check.Judged {
	if run, isCase := r.runs[step]; isCase && r.next[run.subject] == settled {
		return run.verdict
	}
	return nil
}

func (r *round) add(step record.Step, visit func(*record.Observation)) {
	r.steps, r.visitors = append(r.steps, step), append(r.visitors, visit)
}

// check adds a fact or build, and calls onFailure if it is tried and fails.
func (r *round) check(step record.Step, onFailure func(*record.Observation)) {
	r.add(step, func(o *record.Observation) {
		if failed(&step, o) {
			onFailure(o)
		}
	})
}

func (r *round) prepare() {
	probe := len(r.bench.Prepare) - 1
	for i, step := range r.bench.Prepare {
		r.ready = step.Name
		r.add(step, func(o *record.Observation) {
			switch {
			case r.unready != nil:
			case failed(&step, o):
				r.unready = o
				r.world.Unobserved(r.unit, whyFailed(&step, o))
			case i == probe && r.bench.flags(o):
				r.flagsAll = true
				r.world.Unobserved(r.unit, "the tool flags a harmless program, so its detections mean nothing")
			}
		})
	}
}

// separate compiles and links one role from the subject's own files, and runs it. An analyser only reads them.
func (r *round) separate(i, role int) {
	s := &r.batch.Subjects[i]
	omit := []string{[2]string{"-DOMITGOOD", "-DOMITBAD"}[role]}
	var files []string
	for _, suffix := range s.Sources[role] {
		files = append(files, s.path(suffix))
	}
	if len(r.bench.Analyse) > 0 {
		r.addCases(i, role, r.bench.Analyse[s.Language].On(append(omit, files...)...), r.ready, new(replay.Blocked))
		return
	}
	args := slices.Concat(omit, []string{"-Wl,--defsym=custody_role=" + s.entry(role), "-o", separateProgram}, files)
	build := record.Step{
		Kind: record.KindBuild, Role: r.bench.stepRoles[role], Name: s.Name + "." + roleNames[role],
		Argv: r.bench.Link[s.Language].On(args...), Env: r.bench.Env, Needs: []string{r.ready},
	}
	blocked := new(replay.Blocked)
	r.check(build, func(o *record.Observation) { blocked.Step = o })
	r.run(i, role, separateProgram, build.Name, blocked)
}

// run adds the runs of one role, which need the step that made its program.
func (r *round) run(i, role int, program, need string, blocked *replay.Blocked) {
	r.addCases(i, role, slices.Concat(r.bench.Wrapper, []string{program, fmt.Sprintf(slotFormat, slot(i, role))}), need, blocked)
}

// addCases adds the command once for each of the subject's inputs.
func (r *round) addCases(i, role int, argv []string, need string, blocked *replay.Blocked) {
	env := r.bench.environment(&r.batch.Subjects[i])
	var reports []string
	if r.bench.Detection != nil {
		reports = r.bench.Detection.Files()
	}
	for j := range r.results[i].tries {
		t := &r.results[i].tries[j]
		r.runs[len(r.steps)] = caseRun{i, &t.verdicts[role]}
		r.add(record.Step{
			Kind: record.KindCase, Role: r.bench.stepRoles[role], Name: t.name, Argv: argv, Env: env, Stdin: t.stdin,
			FixedAddresses: r.bench.FixedAddresses, Needs: []string{need}, Outputs: reports,
		}, func(o *record.Observation) { t.verdicts[role] = r.judge(t, role, r.results[i].group, o, blocked) })
	}
}

func (r *round) judge(t *try, role int, group string, o *record.Observation, blocked *replay.Blocked) check.Judged {
	judged := check.Judged{Case: t.name, Executed: record.Executed(o)}
	var expected any
	if r.bench.detector != nil {
		judged.Verdict, t.aims[role] = r.bench.detector.judge(o, group)
	} else {
		judged.Verdict, expected = t.answers[role].Judge(o), t.answers[role]
	}
	if judged.Executed && strings.Contains(o.Note, "address randomisation") {
		r.world.Label("addresses-randomised")
	}
	if r.world.ShowsRows() {
		judged.Shown = &replay.Run{Observation: r.world.Shown(o), Expected: expected}
		if r.bench.aims {
			judged.Shown.Values = record.Metrics{"on_target": record.Int(t.aims[role].on), "off_target": record.Int(t.aims[role].off)}
		}
		if r.unready != nil {
			judged.Shown.Detail = replay.Blocked{Step: r.unready}
		} else if blocked.Step != nil {
			judged.Shown.Detail = *blocked
		}
	}
	return judged
}
