package reproduce

import (
	"fmt"
	"maps"
	"slices"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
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
	record.Step
	Times int
}

// Look previews the plan. It executes nothing.
func Look(original *evidence.Verified) (*Preview, error) {
	p := &Preview{Effects: map[string]int{}}
	listed, programs := map[string]*Command{}, map[string]bool{}
	err := walk(original, func(e replay.Effect) { p.Effects[e.Kind]++ }, func(step record.Step) {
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
func Steps(original *evidence.Verified, visit func(record.Step)) error {
	return walk(original, func(replay.Effect) {}, visit)
}

func walk(original *evidence.Verified, other func(replay.Effect), visit func(record.Step)) error {
	_, err := oracle.Verify(original.Trial, replay.Reader{Effect: func(e replay.Effect) {
		if e.Past {
			return
		}
		work, isWork := e.Request.(*replay.Work)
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
