package reproduce

import (
	"fmt"
	"maps"
	"slices"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/capture/observer"
	"github.com/custody/custody/evidence"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/recipes"
)

// maxCommands is how many distinct commands a preview lists.
const maxCommands = 20

// Preview is what a plan executes, read from the effects that its workflow asks for.
type Preview struct {
	// Programs are all that any step starts, sorted.
	Programs []string
	// Commands are the first distinct ones, and Unlisted counts the steps that they leave out.
	Commands []*Command
	Unlisted int
	// Effects counts the units that start no container, by kind.
	Effects map[string]int
}

// Command is a step with the number of times that it runs, whatever its standard input.
type Command struct {
	observer.Step
	Times int
}

// Look previews the plan. It executes nothing.
func Look(original *evidence.Verified) (*Preview, error) {
	p := &Preview{Effects: map[string]int{}}
	listed, programs := map[string]*Command{}, map[string]bool{}
	err := walk(original, func(e capture.Effect) { p.Effects[e.Kind]++ }, func(step observer.Step) {
		if len(step.Argv) > 0 {
			programs[step.Argv[0]] = true
		}
		key := fmt.Sprintf("%q %q %q %q", step.Kind, step.Role, step.Argv, step.Env)
		if listed[key] == nil && len(listed) < maxCommands {
			listed[key] = &Command{Step: step}
			p.Commands = append(p.Commands, listed[key])
		}
		if command := listed[key]; command != nil {
			command.Times++
		} else {
			p.Unlisted++
		}
	})
	p.Programs = slices.Sorted(maps.Keys(programs))
	return p, err
}

// Steps visits every step in full, in the order that the original asked for them.
func Steps(original *evidence.Verified, visit func(observer.Step)) error {
	return walk(original, func(capture.Effect) {}, visit)
}

func walk(original *evidence.Verified, other func(capture.Effect), visit func(observer.Step)) error {
	_, err := capture.Verify(original.Trial, recipes.Workflow, capture.Reader{Effect: func(e capture.Effect) {
		work, isWork := e.Request.(*capture.Work)
		if !isWork {
			other(e)
			return
		}
		for i := range work.Len() {
			visit(work.Step(i))
		}
	}})
	return err
}

// IsForeign reports whether the trial was recorded anywhere but in this ledger.
func IsForeign(original *evidence.Verified, own *ledger.Ledger) bool {
	journal, err := own.Journal()
	return err != nil || !journal.Tells(original.Trial)
}
