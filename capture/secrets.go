package capture

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/secrets"
)

// passedSecrets are the variables that a runtime takes from the operator's environment. The
// plan and the requests hold their names only, and their values are hidden in all that is stored.
type passedSecrets struct {
	values map[string]string
	hider  *secrets.Hider
}

func readSecrets(names []string) (passedSecrets, error) {
	values := map[string]string{}
	for _, name := range names {
		switch value := os.Getenv(name); {
		case value == "":
			return passedSecrets{}, fmt.Errorf("the plan passes the secret %s, which your environment does not set", name)
		case len(value) < secrets.MinHidden:
			return passedSecrets{}, fmt.Errorf("the secret %s is shorter than %d bytes, so hiding it would damage other output", name, secrets.MinHidden)
		case !utf8.ValidString(value):
			return passedSecrets{}, fmt.Errorf("the secret %s is not UTF-8 text", name)
		default:
			values[name] = value
		}
	}
	return passedSecrets{values, secrets.NewHider(values)}, nil
}

// giveTo adds the secrets to a step's environment, but for the variables that it sets itself.
func (p passedSecrets) giveTo(step record.Step) record.Step {
	if len(p.values) > 0 {
		env := maps.Clone(p.values)
		maps.Copy(env, step.Env)
		step.Env = env
	}
	return step
}

// hideIn covers the parts of an observation that do not pass through the keeper.
func (p passedSecrets) hideIn(o *record.Observation) {
	if p.hider != nil {
		o.Note = p.hider.Hide(o.Note)
	}
}

// checkSecrets runs before the encoded plan is stored.
func (d *Draft) checkSecrets(plan []byte, opts Options) error {
	var names []string
	for _, runtime := range d.Plan.Runtimes {
		names = append(names, runtime.Secrets...)
	}
	slices.Sort(names)
	switch {
	case len(names) == 0:
		return nil
	case d.source == nil:
		return d.checkUnwritten(plan, names)
	}
	return d.checkGranted(names, opts)
}

// checkUnwritten refuses a plan that holds a secret's value as well as its name, as when a shell has expanded $NAME among the arguments.
func (d *Draft) checkUnwritten(plan []byte, names []string) error {
	values := map[string]string{}
	for _, name := range names {
		values[name] = os.Getenv(name)
	}
	hider := secrets.NewHider(values)
	written := hider.Hide(string(plan)) != string(plan)
	for _, sum := range d.Plan.Blobs {
		blob, err := d.Blob(sum)
		if err != nil {
			return err
		}
		written = written || hider.Hide(string(blob)) != string(blob)
	}
	if written {
		return fmt.Errorf("the value of a secret (%s) is also written in the command, the recipe or its cases, where it would be stored; "+
			"let the program read the variable, or run sh -c with the text in single quotes", strings.Join(names, ", "))
	}
	return nil
}

// checkGranted keeps a stranger's plan from helping itself to the operator's environment.
// A plan that has begun in this ledger was granted its secrets then.
func (d *Draft) checkGranted(names []string, opts Options) error {
	wanted := slices.DeleteFunc(names, func(name string) bool { return slices.Contains(opts.Secrets, name) })
	if len(wanted) == 0 {
		return nil
	}
	journal, err := opts.Ledger.Journal()
	if err != nil || journal.Tells(d.source) {
		return err
	}
	return fmt.Errorf("this plan was recorded elsewhere, and asks for the secret %.80q from your environment; to give it, pass --secret NAME. "+
		"A key that only a service would check can be any text of %d bytes or more", wanted[0], secrets.MinHidden)
}

// WithoutHome keeps the user's name out of a text that is stored.
func WithoutHome(message string) string {
	home, err := os.UserHomeDir()
	if err != nil || len(home) < 2 || !utf8.ValidString(home) || !strings.Contains(message, filepath.Clean(home)) {
		return message
	}
	inHome := regexp.MustCompile(`(^|[^\w./-])` + regexp.QuoteMeta(filepath.Clean(home)) + `($|[^\w.-])`)
	return inHome.ReplaceAllString(message, "$1~$2")
}
