package juliet

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// SuiteName is the name in plans of the workflow Suite, before its version.
const SuiteName = "juliet"

// SuiteKind says how to read its trials.
var SuiteKind = replay.Kind{Workflow: Suite, GroupNoun: "weakness", Excluded: excluded}

// The two roles of a subject, as indices.
const (
	Bad = iota
	Good
)

// roleNames goes with Bad and Good.
var roleNames = [2]string{"bad", "good"}

// Spec is the plan of a selection of cases under one or more tools.
type Spec struct {
	Runtime string `json:"runtime"`
	Tools   []Tool `json:"tools"`
	// LeftOut is the blob, a []Omission, that accounts for every other case of the user's copy.
	LeftOut ledger.Digest `json:"left_out"`
}

// Omission is the flows of one family of cases that were left out for one reason.
type Omission struct {
	Family string `json:"family"`
	// Flows are two digits each, with spaces between.
	Flows  string `json:"flows"`
	Reason string `json:"reason"`
}

// Tool is one way of building and running the subjects.
type Tool struct {
	Name string `json:"name"`
	// Prepare builds the support code. Its last step runs a harmless program, and needs all the others.
	Prepare []record.Step `json:"prepare"`
	// Link is by language.
	Link map[string]Command `json:"link"`
	// Analyse, also by language, makes the tool a static analyser: it reads each role's files, and nothing is built or run.
	Analyse  map[string]Command `json:"analyse,omitempty" since:"2"`
	SelfTest *SelfTest          `json:"self_test,omitzero" since:"2"`
	Wrapper  []string           `json:"wrapper,omitzero"`
	Env      map[string]string  `json:"env,omitzero"`
	// CWEEnv is more environment for the runs of a group, such as "CWE401".
	CWEEnv         map[string]map[string]string `json:"cwe_env,omitzero"`
	FixedAddresses bool                         `json:"fixed_addresses"`
	// Detection is nil under the arithmetic oracle.
	Detection *Detection `json:"detection,omitzero"`
	// Inputs and Tools are those of the plan's that its units see.
	Inputs []string `json:"inputs,omitempty" since:"2"`
	Tools  []string `json:"tools,omitempty" since:"2"`
	// Batches are blobs, each a Batch.
	Batches []ledger.Digest `json:"batches"`
}

// Command is a command line with a gap for what it works on.
type Command struct {
	Before []string `json:"before"`
	After  []string `json:"after"`
}

// On fills the gap.
func (c Command) On(args ...string) []string { return slices.Concat(c.Before, args, c.After) }

// Batch is the subjects of one unit. Those in no dispatcher are built separately.
type Batch struct {
	Subjects    []Subject    `json:"subjects"`
	Dispatchers []Dispatcher `json:"dispatchers,omitzero"`
	// Parts gives, by input, the manifest of the only files of it that the batch needs.
	Parts map[string]ledger.Digest `json:"parts,omitempty" since:"2"`
}

// Subject is one case of the suite.
type Subject struct {
	Name string `json:"name"`
	// Language is "c" or "c++".
	Language string `json:"language"`
	// Dir is the folder as units see it. Sources gives each role's files by what follows Name.
	Dir     string      `json:"dir"`
	Sources [2][]string `json:"sources"`

	Stdin record.Bytes      `json:"stdin,omitzero"`
	Env   map[string]string `json:"env,omitzero"`
	// Sum is set under the arithmetic oracle.
	Sum *Sum `json:"sum,omitzero"`
}

// Sum is what an arithmetic subject computes, and the inputs to try.
type Sum struct {
	Arithmetic Arithmetic `json:"arithmetic"`
	Pool       []string   `json:"pool"`
	// GoodOperands are what the good role works on, in order: a constant of its own, or "" for the input.
	GoodOperands []string `json:"good_operands"`
}

// group is the subject's weakness, such as "CWE121".
func (s *Subject) group() string {
	group, _, _ := strings.Cut(s.Name, "_")
	return group
}

// entry is the linker's name for a role: NAME_bad in C, and NAME::bad() in the Itanium C++ ABI.
func (s *Subject) entry(role int) string {
	name := roleNames[role]
	if s.Language == "c" {
		return s.Name + "_" + name
	}
	return fmt.Sprintf("_ZN%d%s%d%sEv", len(s.Name), s.Name, len(name), name)
}

// path is the file whose name ends with suffix, as units see it.
func (s *Subject) path(suffix string) string { return s.Dir + "/" + s.Name + suffix }

// environment is that of a subject's runs.
func (t *Tool) environment(s *Subject) map[string]string {
	env := map[string]string{}
	maps.Copy(env, t.Env)
	maps.Copy(env, s.Env)
	maps.Copy(env, t.CWEEnv[s.group()])
	return env
}

// check covers what becomes an index, since a plan may be a stranger's.
func (b *Batch) check(t *Tool) error {
	for i := range b.Subjects {
		if s := &b.Subjects[i]; (s.Sum == nil) == (t.Detection == nil) {
			return fmt.Errorf("subject %.200q must have one oracle", s.Name)
		}
	}
	for _, d := range b.Dispatchers {
		for _, u := range d.Units {
			if slices.ContainsFunc(u.Files, func(f File) bool { return f.Subject < 0 || f.Subject >= len(b.Subjects) }) {
				return errors.New("a dispatcher names a subject that its batch lacks")
			}
		}
	}
	return nil
}
