package schematest

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// Samples gathers the documents of real trials, by the name of their schema.
type Samples struct {
	t *testing.T
	// root is the top of the repository.
	root string
	// Trials are the published ones, and the frozen ones that are valid.
	Trials    []*ledger.Trial
	documents map[string][][]byte
}

// Gather opens the trials of the repository at root. It adds each one's spec,
// as "spec-" and its workflow's name without the version.
func Gather(t *testing.T, root string) *Samples {
	t.Helper()
	s := &Samples{t: t, root: root, documents: map[string][][]byte{}}
	published, _ := filepath.Glob(root + "/evidence/published/*/plan.json")
	for _, plan := range published {
		trial, err := ledger.Open(os.DirFS(filepath.Dir(plan)))
		s.must(err)
		s.Trials = append(s.Trials, trial)
	}
	for _, name := range s.Bundles() {
		bundle, err := ledger.OpenBundle(name)
		s.must(err)
		s.Trials = append(s.Trials, bundle.Trial)
	}
	for _, trial := range s.Trials {
		plan := s.Plan(trial)
		s.Add("spec-"+path.Dir(plan.Workflow), plan.Spec, nil)
	}
	return s
}

// Bundles lists the frozen bundles of every version that are valid.
func (s *Samples) Bundles() (paths []string) {
	for _, version := range []string{"v1", "v2"} {
		dir := s.root + "/evidence/testdata/" + version + "/"
		list, err := os.ReadFile(dir + "expected.txt")
		s.must(err)
		for line := range strings.Lines(string(list)) {
			if fields := strings.Fields(line); line[0] != '#' && fields[2] != "invalid" {
				paths = append(paths, dir+fields[0])
			}
		}
	}
	return paths
}

func (s *Samples) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Plan reads a trial's plan.
func (s *Samples) Plan(trial *ledger.Trial) *record.Plan {
	plan, err := replay.PlanOf(trial)
	s.must(err)
	return plan
}

// Spec decodes a trial's spec if it has this workflow in any version, and reports whether it has.
func (s *Samples) Spec(trial *ledger.Trial, workflow string, spec any) bool {
	plan := s.Plan(trial)
	if path.Dir(plan.Workflow) != workflow {
		return false
	}
	s.must(ledger.Decode(plan.Spec, spec))
	return true
}

// Add adds each line of text, which was read with err.
func (s *Samples) Add(name string, text []byte, err error) {
	s.t.Helper()
	s.must(err)
	s.documents[name] = slices.AppendSeq(s.documents[name], bytes.Lines(bytes.Clone(text)))
}

// AddBlobs adds blobs of a trial. An empty digest adds nothing.
func (s *Samples) AddBlobs(name string, trial *ledger.Trial, blobs ...ledger.Digest) {
	for _, blob := range blobs {
		if blob != "" {
			text, err := trial.Blob(blob)
			s.Add(name, text, err)
		}
	}
}

// AddUnits adds the requests and the records of an effect.
func (s *Samples) AddUnits(effect, request, record string) {
	for _, trial := range s.Trials {
		for _, unit := range trial.Units() {
			if unit.Owner.Effect != effect || unit.Packet == nil {
				continue
			}
			text, err := unit.Request()
			s.Add(request, text, err)
			s.must(unit.Records(func(line []byte) error { s.Add(record, line, nil); return nil }))
		}
	}
}

// Check requires docs/spec/schemas/NAME.json to describe parts, to take every sample
// of that name, and to refuse each with one more field.
func (s *Samples) Check(name string, parts ...any) {
	s.t.Helper()
	document := Document{Title: "custody: " + name, Tag: "json", Parts: parts}
	if first := reflect.TypeOf(parts[0]); first.Kind() == reflect.Struct {
		if _, versioned := first.FieldByName("Schema"); versioned {
			document.Versioned = "custody/" + name
		}
	}
	schema := document.Check(s.t, s.root+"/docs/spec/schemas/"+name+".json")
	tried := false
	for _, text := range s.documents[name] {
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		s.must(err)
		if err := schema.Validate(value); err != nil {
			s.t.Errorf("%.200s: %v", text, err)
		}
		first := value
		if list, _ := value.([]any); len(list) > 0 {
			first = list[0]
		}
		if fields, isObject := first.(object); isObject {
			if tried, fields["unknown"] = true, true; schema.Validate(value) == nil {
				s.t.Errorf("the %s schema takes an unknown field", name)
			}
		}
	}
	if !tried {
		s.t.Errorf("no trial has a sample for the %s schema", name)
	}
}
