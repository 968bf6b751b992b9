package judge

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/capture/observer"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/recipes/internal/judge"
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
	world   *capture.World
	bench   *bench
	batch   *Batch
	ways    []way
	results []result
}

func newAttempt(w *capture.World, b *bench, batch *Batch) (*attempt, error) {
	if err := batch.check(b.Tool); err != nil {
		return nil, err
	}
	a := &attempt{world: w, bench: b, batch: batch, ways: make([]way, len(batch.Subjects))}
	for i := range batch.Subjects {
		tries, err := batch.Subjects[i].tries()
		if err != nil {
			return nil, err
		}
		a.results = append(a.results, result{batch.Subjects[i].Group(), tries})
	}
	for _, d := range batch.Dispatchers {
		for _, i := range d.Members {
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
	steps    []observer.Step
	visitors []func(*oracle.Observation)
	// ready names the step that all builds need, and unready is the preparation that failed.
	ready   string
	unready *oracle.Observation
	// flagsAll says that the tool reported even the harmless program.
	flagsAll bool
	next     []way
}

// play asks for one unit, and leaves in ways what remains to do.
func (a *attempt) play(unit string, last bool) error {
	r := &round{attempt: a, unit: unit, last: last, next: slices.Repeat([]way{settled}, len(a.ways))}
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
	work := &capture.Work{Runtime: a.bench.runtime, Inputs: slices.Sorted(maps.Keys(a.world.Plan().Inputs)), Steps: r.steps}
	_, err := a.world.Observe(unit, work, func(i int, o *oracle.Observation) error {
		r.visitors[i](o)
		return nil
	})
	a.ways = r.next
	return err
}

func (r *round) add(step observer.Step, visit func(*oracle.Observation)) {
	r.steps, r.visitors = append(r.steps, step), append(r.visitors, visit)
}

// check adds a fact or build, and calls onFailure if it is tried and fails.
func (r *round) check(step observer.Step, onFailure func(*oracle.Observation)) {
	r.add(step, func(o *oracle.Observation) {
		if failed(&step, o) {
			onFailure(o)
		}
	})
}

func (r *round) prepare() {
	probe := len(r.bench.Prepare) - 1
	for i, step := range r.bench.Prepare {
		r.ready = step.Name
		r.add(step, func(o *oracle.Observation) {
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

// separate compiles and links one role from the subject's own files, and runs it.
func (r *round) separate(i, role int) {
	s := &r.batch.Subjects[i]
	args := []string{[2]string{"-DOMITGOOD", "-DOMITBAD"}[role], "-Wl,--defsym=custody_role=" + s.Entry(role), "-o", separateProgram}
	for _, suffix := range s.Sources[role] {
		args = append(args, s.Path(suffix))
	}
	build := observer.Step{
		Kind: oracle.Build, Role: r.bench.roles[role], Name: s.Name + "." + RoleNames[role],
		Argv: r.bench.Link[s.Language].On(args...), Env: r.bench.Env, Needs: []string{r.ready},
	}
	blocked := new(capture.Blocked)
	r.check(build, func(o *oracle.Observation) { blocked.Step = o })
	r.run(i, role, separateProgram, build.Name, blocked)
}

// dispatch builds a dispatcher of the subjects that are still in it, and runs them.
func (r *round) dispatch(d *Dispatcher) {
	members := r.still(d.Members)
	if len(members) == 0 {
		return
	}
	blame := func(suspects []int) func(*oracle.Observation) {
		return func(o *oracle.Observation) { r.blame(members, suspects, o) }
	}
	link := observer.Step{Kind: oracle.Build, Name: "link-" + d.Language, Env: r.bench.Env, Needs: []string{r.ready}}
	args := []string{"-o", dispatcherProgram}
	for _, part := range d.Parts {
		inside := r.still(part.Members)
		if len(inside) == 0 {
			continue
		}
		step := part.Step
		step.Env, step.Needs = r.bench.Env, append([]string{r.ready}, step.Needs...)
		if part.Object != "" {
			step.Stdin = r.skips(part.Members) + step.Stdin
			args, link.Needs = append(args, part.Object), append(link.Needs, step.Name)
		}
		r.check(step, blame(inside))
	}
	link.Argv = r.bench.Link[d.Language].On(args...)
	r.check(link, blame(members))

	// One subject's static initialiser would act in the runs of all.
	idle := r.bench.Prepare[len(r.bench.Prepare)-1]
	idle.Name, idle.Argv, idle.Needs = "idle-"+d.Language, slices.Concat(r.bench.Wrapper, []string{dispatcherProgram}), []string{link.Name}
	r.add(idle, func(o *oracle.Observation) {
		if failed(&idle, o) || !r.flagsAll && r.bench.flags(o) {
			r.blame(members, members, o)
		}
	})
	for _, i := range members {
		r.run(i, Bad, dispatcherProgram, idle.Name, new(capture.Blocked))
		r.run(i, Good, dispatcherProgram, idle.Name, new(capture.Blocked))
	}
}

// still keeps the subjects that are to be in a dispatcher in this round.
func (r *round) still(subjects []int) []int {
	return slices.DeleteFunc(slices.Clone(subjects), func(i int) bool { return r.ways[i] != shared })
}

func (r *round) skips(subjects []int) oracle.Bytes {
	var lines []byte
	for _, i := range subjects {
		if r.ways[i] != shared {
			lines = fmt.Appendf(lines, "#define %s\n", SkipMacro(i))
		}
	}
	return oracle.Bytes(lines)
}

var complaint = regexp.MustCompile("(?m)^.*(?:error|undefined reference|in function `).*$")

// blame sends a failed dispatcher's members to another round. The suspects that
// the errors name, or else all of them, leave it. A wrong guess costs only
// time: no subject is build_failed but by a separate build of its own.
func (r *round) blame(members, suspects []int, o *oracle.Observation) {
	complaints := strings.Join(complaint.FindAllString(string(o.Stderr), -1), "\n")
	named := slices.DeleteFunc(slices.Clone(suspects), func(i int) bool { return !strings.Contains(complaints, r.batch.Subjects[i].Name) })
	switch {
	case r.last:
		named = members
	case len(named) == 0:
		named = suspects
	}
	for _, i := range members {
		r.next[i] = min(r.next[i], shared)
	}
	for _, i := range named {
		r.next[i] = separately
	}
}

// run adds the runs of one role, which need the step that made its program.
func (r *round) run(i, role int, program, need string, blocked *capture.Blocked) {
	env := r.bench.environment(&r.batch.Subjects[i])
	argv := slices.Concat(r.bench.Wrapper, []string{program, fmt.Sprintf(slotFormat, Slot(i, role))})
	for j := range r.results[i].tries {
		t := &r.results[i].tries[j]
		r.add(observer.Step{
			Kind: oracle.Case, Role: r.bench.roles[role], Name: t.name, Argv: argv, Env: env, Stdin: t.stdin,
			FixedAddresses: r.bench.FixedAddresses, Needs: []string{need},
		}, func(o *oracle.Observation) { t.verdicts[role] = r.judge(t, role, o, blocked) })
	}
}

func (r *round) judge(t *try, role int, o *oracle.Observation, blocked *capture.Blocked) judge.Judged {
	judged := judge.Judged{Case: t.name, Executed: oracle.Executed(o)}
	var expected any
	if r.bench.detector != nil {
		judged.Verdict = r.bench.detector.Judge(o)
	} else {
		judged.Verdict, expected = t.answers[role].Judge(o), t.answers[role]
	}
	if judged.Executed && strings.Contains(o.Note, "address randomisation") {
		r.world.Label("addresses-randomised")
	}
	if r.world.ShowsRows() {
		judged.Shown = &judge.Shown{Observation: o, Expected: expected}
		if r.unready != nil {
			judged.Shown.Detail = capture.Blocked{Step: r.unready}
		} else if blocked.Step != nil {
			judged.Shown.Detail = *blocked
		}
	}
	return judged
}
