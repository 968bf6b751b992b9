package juliet

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// bench is a tool made ready to judge.
type bench struct {
	*Tool
	runtime string
	// roles are the rows' names. Those of the steps must not change when another tool is added.
	roles, stepRoles [2]string
	detector         *Detector
	// aims says that reports are counted on and off target, as they are from version 2.
	aims bool
	// The self-test sets these.
	version        string
	failedSelfTest bool
}

// work is a unit of the tool's, which sees only these parts of the inputs.
func (b *bench) work(steps []record.Step, parts map[string]ledger.Digest) *replay.Work {
	work := &replay.Work{Runtime: b.runtime, Inputs: b.Inputs, Steps: steps, WholeStreams: true}
	work.Scope = replay.Scope{Tools: b.Tools, Parts: parts, Basis: map[string]string{"detection": fmt.Sprint(b.Detection)}}
	return work
}

// flags reports whether the tool has something to say of a run.
func (b *bench) flags(o *record.Observation) bool {
	return b.detector != nil && record.Executed(o) && b.detector.Judge(o).Status != check.Passed
}

// unit is one tool on one batch, or its self-test.
type unit struct {
	bench    *bench
	batch    ledger.Digest
	selfTest bool
}

// try is one input to a subject: the question, and in the end both roles' verdicts.
type try struct {
	name     string
	stdin    record.Bytes
	answers  [2]Answers
	verdicts [2]check.Judged
	aims     [2]aim
}

// result is all that became of one subject under one tool.
type result struct {
	subject, group string
	tries          []try
	// buildNS is each run's equal share of the processor time that the batch's other steps took.
	buildNS int64
}

// Suite runs or replays a Spec.
func Suite(w *replay.World) error {
	var spec Spec
	if err := errors.Join(w.Spec(&spec), w.Plan().RequireJudges(ExactArithmetic, SanitizerReport, check.PairClasses)); err != nil {
		return err
	}
	if len(spec.Tools) == 0 {
		return errors.New("plan.json: it has no tool")
	}
	var units []unit
	var benches []*bench
	for i := range spec.Tools {
		b, err := spec.bench(&spec.Tools[i], w.Plan())
		if err != nil {
			return fmt.Errorf("plan.json: tool %.100q: %w", spec.Tools[i].Name, err)
		}
		benches = append(benches, b)
		if b.SelfTest != nil {
			units = append(units, unit{bench: b, selfTest: true})
		}
		for _, batch := range b.Batches {
			units = append(units, unit{bench: b, batch: batch})
		}
	}
	if benches[0].aims {
		w.Declare([]string{"build_cpu_s", "off_target", "on_target"}, []string{"cwe", "testcase", "tool", "version"})
	} else {
		w.Declare(nil, []string{"cwe", "testcase", "tool"})
	}
	board := newScoreboard(w, benches)
	err := replay.Map(w, units,
		func(u unit) ([]result, error) { return u.observe(w) },
		func(u unit, results []result) error { return board.add(u.bench, results) })
	if err != nil {
		return err
	}
	board.close()
	return reportLeftOut(w, spec.LeftOut)
}

func (s *Spec) bench(t *Tool, plan *record.Plan) (b *bench, err error) {
	b = &bench{Tool: t, runtime: s.Runtime, roles: roleNames}
	if b.stepRoles = [2]string{t.Name + "." + roleNames[Bad], t.Name + "." + roleNames[Good]}; len(s.Tools) > 1 {
		b.roles = b.stepRoles
	}
	if plan.Version() < record.V2 {
		b.stepRoles, b.Inputs = b.roles, slices.Sorted(maps.Keys(plan.Inputs))
	}
	if len(t.Prepare) == 0 {
		return nil, errors.New("nothing prepares it")
	}
	if t.Detection != nil {
		b.aims = plan.Version() >= record.V2
		b.detector, err = t.Detection.Detector()
	} else if t.SelfTest != nil || len(t.Analyse) > 0 {
		err = errors.New("a self-test or an analyser needs a detection")
	}
	return b, err
}

// observe asks for rounds of work until every subject has its verdicts. Only a
// dispatcher that fails to build makes a further round.
func (u unit) observe(w *replay.World) ([]result, error) {
	if u.selfTest {
		return nil, u.bench.selfTest(w)
	}
	var batch Batch
	if err := w.Decode(u.batch, &batch); err != nil {
		return nil, err
	}
	a, err := newAttempt(w, u.bench, &batch)
	if err != nil {
		return nil, fmt.Errorf("blobs/sha256/%s: %w", u.batch.Encoded(), err)
	}
	name := u.bench.Name + "/" + u.batch.Encoded()[:16]
	for n := 1; slices.ContainsFunc(a.ways, func(how way) bool { return how != settled }); n++ {
		if err := a.play(name+"/"+strconv.Itoa(n), n >= maxSharedRounds); err != nil {
			return nil, err
		}
	}
	for i := range a.results {
		a.results[i].buildNS = a.buildNS / int64(len(roleNames)*len(a.results))
	}
	return a.results, nil
}

// tries lists a subject's inputs with what each role must print.
func (s *Subject) tries() ([]try, error) {
	if s.Sum == nil {
		return []try{{name: s.Name, stdin: s.Stdin}}, nil
	}
	tries := make([]try, len(s.Sum.Pool))
	for i, input := range s.Sum.Pool {
		operands := slices.Clone(s.Sum.GoodOperands)
		for j := range operands {
			if operands[j] == "" {
				operands[j] = input
			}
		}
		bad, badErr := s.Sum.Arithmetic.Answers(input)
		good, goodErr := s.Sum.Arithmetic.Answers(operands...)
		if err := errors.Join(badErr, goodErr); err != nil {
			return nil, fmt.Errorf("%.200s: %w", s.Name, err)
		}
		typed := input + "\n"
		if s.Sum.Arithmetic.Type.Bits == 8 { // a char is read as one raw byte
			n, _ := strconv.Atoi(input)
			typed = string([]byte{byte(n)})
		}
		// Some good roles read twice.
		tries[i] = try{name: s.Name + ":" + input, stdin: record.Bytes(typed + typed), answers: [2]Answers{bad, good}}
	}
	return tries, nil
}

// reportLeftOut counts the cases that were left out, and lists them for `custody replay`.
func reportLeftOut(w *replay.World, blob ledger.Digest) error {
	var omissions []Omission
	if err := w.Decode(blob, &omissions); err != nil {
		return err
	}
	table, total, byReason := []byte("family\tflows\treason\n"), 0, map[string]int{}
	for _, o := range omissions {
		table = fmt.Appendf(table, "%s\t%s\t%s\n", o.Family, o.Flows, o.Reason)
		cases := strings.Count(o.Flows, " ") + 1
		total, byReason[o.Reason] = total+cases, byReason[o.Reason]+cases
	}
	w.Metrics()["left_out.total"] = record.Int(total)
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		w.Metrics()["left_out."+reason] = record.Int(byReason[reason])
	}
	return w.Output("left-out.tsv", table)
}

// excluded counts, by reason, the cases that a trial left out.
func excluded(trial *replay.Result) record.Metrics {
	counts := record.Metrics{}
	for _, name := range slices.Sorted(maps.Keys(trial.Summary.Metrics)) {
		if reason, is := strings.CutPrefix(name, "left_out."); is && reason != "total" {
			counts[reason] = trial.Summary.Metrics[name]
		}
	}
	return counts
}
