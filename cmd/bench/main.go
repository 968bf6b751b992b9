// Command bench times custody beside the things that it must keep up with, and
// prints the table of docs/performance.md. Both sides of a ratio run in the
// same call, taking turns.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// bench is the flags, and a scratch folder that holds the ledgers and the cache.
type bench struct {
	custody, benchexec, juliet string
	pandas, release1           string
	dvc, snakemake             string
	packages                   string
	files                      int
	rounds, sample             int
	outputMiB                  int64
	dir                        string
}

var measurements = []struct {
	name string
	run  func(*bench) ([]row, error)
}{
	{"timing", (*bench).timing},
	{"trivial", (*bench).trivial},
	{"isolation", (*bench).isolation},
	{"solvers", (*bench).solvers},
	{"juliet", (*bench).julietSample},
	{"analyser", (*bench).analyser},
	{"plan", (*bench).plan},
	{"verify", (*bench).verify},
	{"claims", (*bench).claims},
	{"query", (*bench).query},
	{"commands", (*bench).commands},
	{"api", (*bench).api},
	{"scaling", (*bench).scaling},
	{"stages", (*bench).stages},
	{"journal", (*bench).journal},
	{"outputs", (*bench).outputs},
	{"pages", (*bench).pages},
	{"recording", (*bench).recording},
	{"agent", (*bench).agent},
	{"replay", (*bench).replay},
}

func main() {
	var b bench
	var names []string
	for _, m := range measurements {
		names = append(names, m.name)
	}
	only := pflag.StringSlice("only", names, "the measurements to make")
	pflag.StringVar(&b.custody, "custody", "bin/custody", "the `PROGRAM` to time")
	pflag.StringVar(&b.benchexec, "benchexec", "benchexec", "BenchExec's `PROGRAM`")
	pflag.StringVar(&b.dvc, "dvc", "dvc", "DVC's `PROGRAM`")
	pflag.StringVar(&b.snakemake, "snakemake", "snakemake", "Snakemake's `PROGRAM`")
	pflag.IntVar(&b.files, "files", 10_000, "run the chain of stages over `N` files of 100 kB")
	pflag.StringVar(&b.pandas, "pandas", "python3", "a Python `PROGRAM` that has pandas")
	pflag.StringVar(&b.packages, "packages", "", "a `DIR` that holds openai and vcrpy for /usr/bin/python3")
	pflag.StringVar(&b.release1, "release-1", "", "the `PROGRAM` of release 1, for plans and queries")
	pflag.StringVar(&b.juliet, "juliet", os.Getenv("JULIET_DIR"), "the Juliet suite's `DIR`")
	pflag.StringVar(&b.dir, "keep", "", "work in `DIR` and keep it, to profile its trials")
	pflag.IntVar(&b.sample, "sample", 500, "build `N` Juliet cases")
	pflag.Int64Var(&b.outputMiB, "output-mib", 2048, "have the large run write a file of `N` MiB, and half as much log")
	pflag.IntVar(&b.rounds, "rounds", 5, "take the median of `N` turns, for the short measurements")
	pflag.Parse()
	if pflag.NArg() > 0 || b.rounds < 1 || slices.ContainsFunc(*only, func(name string) bool { return !slices.Contains(names, name) }) {
		pflag.Usage()
		os.Exit(1)
	}
	if err := b.run(*only); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(only []string) (err error) {
	if b.custody, err = filepath.Abs(b.custody); err != nil {
		return err
	}
	if b.dir == "" {
		if b.dir, err = os.MkdirTemp("", "custody-bench-"); err != nil {
			return err
		}
		defer os.RemoveAll(b.dir)
	} else if err := os.MkdirAll(b.dir, 0o755); err != nil {
		return err
	}
	if b.dir, err = filepath.Abs(b.dir); err != nil {
		return err
	}
	var rows []row
	var failures []error
	for _, m := range measurements {
		if !slices.Contains(only, m.name) {
			continue
		}
		fmt.Fprintln(os.Stderr, "measuring", m.name)
		measured, err := m.run(b)
		if err != nil {
			measured = []row{{work: m.name, result: "not measured"}}
			failures = append(failures, fmt.Errorf("%s: %w", m.name, err))
		}
		rows = append(rows, measured...)
	}
	fmt.Print(table(rows), "\n", machine(), "\n")
	if slices.ContainsFunc(rows, func(r row) bool { return r.result == missed }) {
		failures = append(failures, errors.New("a target was missed"))
	}
	return errors.Join(failures...)
}

// machine describes where the figures come from. A load above the core count spoils them.
func machine() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	_, model, _ := strings.Cut(string(info), "model name\t: ")
	model, _, _ = strings.Cut(model, "\n")
	load, _ := os.ReadFile("/proc/loadavg")
	average, _, _ := strings.Cut(string(load), " ")
	return fmt.Sprintf("Measured on %d cores (%s, %s) with %s; the load average at the end was %s.", runtime.NumCPU(), model, runtime.GOARCH, runtime.Version(), average)
}
