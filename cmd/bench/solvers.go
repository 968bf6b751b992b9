package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/custody/custody/evidence"
)

const solverSeconds = 2

// solver is a command to which a formula's path is appended.
type solver struct {
	name string
	argv []string
}

var solvers = []solver{
	{"MiniSat", []string{"minisat", "-verb=0"}},
	{"CaDiCaL", []string{"cadical", "-q", "-n"}},
	{"Z3", []string{"z3", "-dimacs"}},
	// The kernel gives the solver's time to nobody. Perl's wait fails once the child is gone.
	{"MiniSat-unwaited", []string{"perl", "-e", `$SIG{CHLD} = "IGNORE"; fork or exec "minisat", "-verb=0", @ARGV; wait`}},
}

// randomFormula is 3-SAT at the ratio where half the formulas are satisfiable.
func randomFormula(variables int) string {
	random, clauses := rand.New(rand.NewPCG(1, uint64(variables))), variables*426/100
	var text strings.Builder
	fmt.Fprintf(&text, "p cnf %d %d\n", variables, clauses)
	for range clauses {
		for _, variable := range random.Perm(variables)[:3] {
			fmt.Fprint(&text, (variable+1)*(2*random.IntN(2)-1), " ")
		}
		text.WriteString("0\n")
	}
	return text.String()
}

// formulaSizes count variables. The last formula is beyond every solver.
var formulaSizes = []int{100, 170, 180, 190, 200, 900}

// solution is what one run of a solver came to.
type solution struct {
	verdict string
	cpu     time.Duration
}

var answer = regexp.MustCompile(`\b(UN)?SATISFIABLE\b`)

// improve keeps the quicker run, since noise only adds.
func (s *solution) improve(output string, timedOut bool, cpu time.Duration) {
	if s.cpu != 0 && s.cpu <= cpu {
		return
	}
	*s = solution{answer.FindString(output), cpu}
	if timedOut {
		s.verdict = "timeout"
	}
}

const solverRecipe = `schema = "custody/recipe/v1"
name = "solver"
kind = "command"
labels = ["benchmark"]
limits = { cpu_time = "%ds", cpus = 1, exclusive = true }
inputs."formula.cnf".path = "formula.cnf"
role = [{ name = "solver", run = ['%s'], expect.exit = [0, 10, 20] }]
case = [{ name = "formula", args = ["/inputs/formula.cnf"] }]
`

func (b *bench) solveWithCustody(found *solution) error {
	result, err := b.call("run", "solver.toml")
	if err != nil {
		return err
	}
	if !filepath.IsAbs(result.Path) {
		result.Path = filepath.Join(b.dir, result.Path)
	}
	source, err := evidence.Open(result.Path, "")
	if err != nil {
		return err
	}
	_, err = source.Read(func(row *evidence.Row) error {
		o := row.Observation()
		if o.CPUNS == nil {
			return fmt.Errorf("the solver did not run: %s", o.Note)
		}
		found.improve(string(o.Stdout), row.Reason == "cpu_time", time.Duration(*o.CPUNS))
		return nil
	})
	return err
}

var runexecCPU = regexp.MustCompile(`(?m)^cputime=([0-9.]+s)$`)

// solveWithBenchExec uses runexec, through which BenchExec makes and measures each of its runs.
func (b *bench) solveWithBenchExec(s solver, found *solution) error {
	runexec := strings.TrimSuffix(b.benchexec, "benchexec") + "runexec"
	options := []string{
		"--read-only-dir", "/", "--hidden-dir", "/home", "--read-only-dir", b.dir,
		"--timelimit", strconv.Itoa(solverSeconds), "--cores", "0", "--output", "solver.log", "--",
	}
	report, _, err := b.execute(runexec, slices.Concat(options, s.argv, []string{"formula.cnf"})...)
	if err != nil {
		return err
	}
	match := runexecCPU.FindSubmatch(report)
	if match == nil {
		return fmt.Errorf("runexec gave no processor time: %.2000s", report)
	}
	cpu, err := time.ParseDuration(string(match[1]))
	if err != nil {
		return err
	}
	output, err := os.ReadFile(filepath.Join(b.dir, "solver.log"))
	found.improve(string(output), strings.Contains(string(report), "terminationreason=cputime"), cpu)
	return err
}

// solveBothWays takes turns on one formula at a time, because a machine's speed drifts within a minute.
func (b *bench) solveBothWays(s solver, variables int) (ours, theirs solution, err error) {
	recipe := fmt.Sprintf(solverRecipe, solverSeconds, strings.Join(s.argv, "', '"))
	if err := errors.Join(b.write("solver.toml", recipe), b.write("formula.cnf", randomFormula(variables))); err != nil {
		return ours, theirs, err
	}
	rounds := b.rounds
	if variables == slices.Max(formulaSizes) {
		rounds = 1
	}
	_, err = takeTurns(rounds, func() error { return b.solveWithCustody(&ours) }, func() error { return b.solveWithBenchExec(s, &theirs) })
	return ours, theirs, err
}

// solvers compares verdicts and processor times, not speed.
func (b *bench) solvers() (rows []row, err error) {
	for _, s := range solvers {
		agreed, err := b.agreement(s)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.name, err)
		}
		rows = append(rows, agreed)
	}
	return rows, nil
}

// agreement holds a solver's result on each formula to BenchExec's. A timeout has no time to compare.
func (b *bench) agreement(s solver) (row, error) {
	var ourTotal, theirTotal, widest time.Duration
	same, near := 0, true
	for _, variables := range formulaSizes {
		ours, theirs, err := b.solveBothWays(s, variables)
		if err != nil {
			return row{}, err
		}
		fmt.Fprintln(os.Stderr, s.name, variables, "custody:", ours.verdict, ours.cpu, "BenchExec:", theirs.verdict, theirs.cpu)
		if ours.verdict == theirs.verdict && ours.verdict != "" {
			same++
		}
		if theirs.verdict != "timeout" {
			gap := (ours.cpu - theirs.cpu).Abs()
			near = near && gap <= max(theirs.cpu/20, 10*time.Millisecond)
			ourTotal, theirTotal, widest = ourTotal+ours.cpu, theirTotal+theirs.cpu, max(widest, gap)
		}
	}
	return row{
		work: fmt.Sprintf("%s's CPU time on %d formulas, under `cpu_time`", s.name, len(formulaSizes)), ours: seconds(ourTotal),
		beside: "BenchExec", theirs: seconds(theirTotal),
		ratio:  fmt.Sprintf("%d same verdicts; at most %d ms apart", same, widest.Milliseconds()),
		target: "the same, each within 5% or 10 ms", result: verdict(near && same == len(formulaSizes)),
	}, nil
}
