package main

import (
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

// solution is what one run of a solver came to.
type solution struct {
	verdict string
	cpu     time.Duration
}

// solutions holds the runs of each solver on each formula.
type solutions map[[2]string][]solution

var answer = regexp.MustCompile(`\b(UN)?SATISFIABLE\b`)

func (s solutions) add(solver, formula, output string, timedOut bool, cpu time.Duration) {
	verdict := answer.FindString(output)
	if timedOut {
		verdict = "timeout"
	}
	key := [2]string{solver, formula}
	s[key] = append(s[key], solution{verdict, cpu})
}

func (b *bench) writeSolverRecipe() (formulas []string, err error) {
	if err := os.MkdirAll(filepath.Join(b.dir, "formulas"), 0o755); err != nil {
		return nil, err
	}
	// The last is beyond every solver.
	for _, variables := range []int{100, 170, 180, 190, 200, 900} {
		name := fmt.Sprint(variables, ".cnf")
		formulas = append(formulas, name)
		if err := b.write("formulas/"+name, randomFormula(variables)); err != nil {
			return nil, err
		}
	}
	recipe := fmt.Sprintf(`schema = "custody/recipe/v1"
name = "solvers"
kind = "command"
labels = ["benchmark"]
limits = { cpu_time = "%ds", cpus = 1, exclusive = true }
inputs.formulas.path = "formulas"
case = [{ glob = "/inputs/formulas/*.cnf" }]
`, solverSeconds)
	for _, s := range solvers {
		recipe += fmt.Sprintf("[[role]]\nname = %q\nrun = ['%s']\nexpect.exit = [0, 10, 20]\n", s.name, strings.Join(s.argv, "', '"))
	}
	return formulas, b.write("solvers.toml", recipe)
}

func (b *bench) solveWithCustody(found solutions) error {
	result, err := b.call("run", "solvers.toml", "--jobs", "1")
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
			return fmt.Errorf("%s did not run: %s", row.Role, o.Note)
		}
		found.add(row.Role, row.Name, string(o.Stdout), row.Reason == "cpu_time", time.Duration(*o.CPUNS))
		return nil
	})
	return err
}

var runexecCPU = regexp.MustCompile(`(?m)^cputime=([0-9.]+)s$`)

// solveWithBenchExec uses runexec, through which BenchExec makes and measures each of its runs.
func (b *bench) solveWithBenchExec(found solutions, formulas []string) error {
	runexec := strings.TrimSuffix(b.benchexec, "benchexec") + "runexec"
	options := []string{"--read-only-dir", "/", "--hidden-dir", "/home", "--read-only-dir", b.dir, "--timelimit", strconv.Itoa(solverSeconds), "--cores", "0", "--output", "solver.log", "--"}
	for _, s := range solvers {
		for _, formula := range formulas {
			report, _, err := b.execute(runexec, slices.Concat(options, s.argv, []string{"formulas/" + formula})...)
			if err != nil {
				return err
			}
			match := runexecCPU.FindSubmatch(report)
			if match == nil {
				return fmt.Errorf("runexec gave no processor time: %.2000s", report)
			}
			cpu, err := time.ParseDuration(string(match[1]) + "s")
			if err != nil {
				return err
			}
			output, err := os.ReadFile(filepath.Join(b.dir, "solver.log"))
			if err != nil {
				return err
			}
			found.add(s.name, formula, string(output), strings.Contains(string(report), "terminationreason=cputime"), cpu)
		}
	}
	return nil
}

// solvers compares verdicts and processor times, not speed.
func (b *bench) solvers() ([]row, error) {
	formulas, err := b.writeSolverRecipe()
	if err != nil {
		return nil, err
	}
	ours, theirs := solutions{}, solutions{}
	_, err = takeTurns(b.rounds, func() error { return b.solveWithCustody(ours) }, func() error { return b.solveWithBenchExec(theirs, formulas) })
	if err != nil {
		return nil, err
	}
	var rows []row
	for _, s := range solvers {
		rows = append(rows, agreement(s.name, formulas, ours, theirs))
	}
	return rows, nil
}

// agreement holds each formula's least time to BenchExec's, since noise only adds. A timeout has no time to compare.
func agreement(solver string, formulas []string, ours, theirs solutions) row {
	least := func(runs []solution) solution {
		return slices.MinFunc(runs, func(a, b solution) int { return int(a.cpu - b.cpu) })
	}
	var ourTotal, theirTotal, widest time.Duration
	same, near := 0, true
	for _, formula := range formulas {
		our, their := least(ours[[2]string{solver, formula}]), least(theirs[[2]string{solver, formula}])
		fmt.Fprintln(os.Stderr, solver, formula, "custody:", our.verdict, our.cpu, "BenchExec:", their.verdict, their.cpu)
		if our.verdict == their.verdict && our.verdict != "" {
			same++
		}
		if their.verdict != "timeout" {
			gap := (our.cpu - their.cpu).Abs()
			near = near && gap <= max(their.cpu/20, 10*time.Millisecond)
			ourTotal, theirTotal, widest = ourTotal+our.cpu, theirTotal+their.cpu, max(widest, gap)
		}
	}
	return row{
		work: fmt.Sprintf("%s's CPU time on %d formulas, under `cpu_time`", solver, len(formulas)), ours: seconds(ourTotal),
		beside: "BenchExec", theirs: seconds(theirTotal),
		ratio:  fmt.Sprintf("%d same verdicts; at most %d ms apart", same, widest.Milliseconds()),
		target: "the same, each within 5% or 10 ms", result: verdict(near && same == len(formulas)),
	}
}
