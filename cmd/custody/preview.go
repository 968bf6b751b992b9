package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/reproduce"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/phrase"
)

func (a *app) isForeign(stages []*evidence.Verified) bool {
	return slices.ContainsFunc(stages, func(stage *evidence.Verified) bool { return reproduce.IsForeign(stage, ledger.At(a.ledgerDir)) })
}

// consent asks, on a terminal, before a plan from elsewhere runs.
func (a *app) consent(f *reproduceFlags) error {
	if !f.yes && term.IsTerminal(int(os.Stdin.Fd())) && !a.agrees("This plan was recorded elsewhere. Run it?") {
		return errors.New("nothing was run; `reproduce --dry-run` shows every step, and --yes runs them without asking")
	}
	return nil
}

func (a *app) agrees(question string) bool {
	fmt.Fprint(a.stderr, question, " [y/N] ")
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is no
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}

func (a *app) preview(stages []*evidence.Verified, f *reproduceFlags) error {
	for _, stage := range stages {
		err := reproduce.Rehearse(context.Background(), stage, f.chosen, func(planned *evidence.Verified) error {
			err := (&app{stdout: a.stderr}).printPreview(planned, stage.Pack() != nil, f)
			if err == nil && f.dryRun {
				err = a.printSteps(planned)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *app) printSteps(original *evidence.Verified) (err error) {
	out := bufio.NewWriter(a.stdout)
	buffered := &app{stdout: out}
	walkErr := reproduce.Steps(original, func(step record.Step) { err = cmp.Or(err, buffered.printJSON(step)) })
	return cmp.Or(walkErr, err, out.Flush())
}

func (a *app) printPreview(original *evidence.Verified, packed bool, f *reproduceFlags) error {
	preview, err := reproduce.Look(original)
	if err != nil {
		return err
	}
	plan := original.Plan
	a.printf("The plan of trial %s (%s) will execute this:\n", original.Trial.Header.Trial, plan.Recipe)
	var rows [][]string
	add := func(name, format string, args ...any) {
		rows = append(rows, []string{"  " + name, fmt.Sprintf(format, args...)})
	}
	for _, name := range slices.Sorted(maps.Keys(plan.Runtimes)) {
		runtime := plan.Runtimes[name]
		if packed {
			runtime.Image = "the bundle's packed image"
		}
		add("runtime", "%s on the transport %s; %s a case, %s of memory, %d processes", cmp.Or(f.image, runtime.Image), f.transport,
			time.Duration(runtime.Limits.TimeoutNS), byteSize(runtime.Limits.MemoryBytes), runtime.Limits.Processes)
		for _, secret := range runtime.Secrets {
			add("secret", "%s, from your environment", secret)
		}
		if f.transport == "process" {
			add("", "which isolates nothing: these commands get your files and your network")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(plan.Inputs)) {
		add("input", "/inputs/%s: %s, %s", name, phrase.Counted(plan.Inputs[name].Files, "file"), byteSize(plan.Inputs[name].Bytes))
	}
	if f.chosen.IsPart() {
		add("sample", "%s", sampleWords(f.chosen, "run"))
	}
	for _, command := range preview.Commands {
		add(command.Kind, "%d × %s", command.Times, commandLine(command.Step))
	}
	if preview.Unlisted > 0 {
		add("and", "%d more steps, which --dry-run prints; the programs are %s", preview.Unlisted, clip(strings.Join(preview.Programs, ", "), 300))
	}
	answers := "answered from the original's record"
	if f.live {
		answers = "sent to the model that you name"
	}
	for _, kind := range slices.Sorted(maps.Keys(preview.Effects)) {
		if strings.HasPrefix(kind, "model/") {
			add("model", "%d calls, %s", preview.Effects[kind], answers)
		} else {
			add("effect", "%d × %s", preview.Effects[kind], kind)
		}
	}
	if plan.CallsModels {
		add("model", "the programs' calls are %s", answers)
	}
	if oracle.KindOf(plan).Findings {
		add("analyser", "what it proposed at planning is in the plan; `custody audit REPO` scans again")
	}
	a.table(append(rows, nil))
	return nil
}

// commandLine is a step for a reader, not for a shell.
func commandLine(step record.Step) string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(step.Env)) {
		words = append(words, name+"="+step.Env[name])
	}
	line := shellWords(append(words, step.Argv...))
	if short := clip(line, 400); short != line {
		line = short + " (cut; see --dry-run)"
	}
	if step.Stdin != "" {
		line += fmt.Sprintf(", with input such as %q", clip(string(step.Stdin), 60))
	}
	return line
}
