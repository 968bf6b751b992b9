package recipes_test

import (
	"archive/tar"
	"bufio"
	"io"
	"io/fs"
	"os"
	"path"
	"reflect"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/pelletier/go-toml/v2"

	"github.com/custody/custody/capture/pack"
	"github.com/custody/custody/evidence/claims"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle"
	commandjudge "github.com/custody/custody/oracle/command"
	julietjudge "github.com/custody/custody/oracle/juliet"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes/internal/schematest"
)

func TestTrialsFitTheSchemas(t *testing.T) {
	samples := schematest.Gather(t, "..")
	for _, trial := range samples.Trials {
		for _, name := range []string{"trial", "plan", "receipt"} {
			text, err := fs.ReadFile(trial.FS(), name+".json")
			samples.Add(name, text, err)
		}
		for _, file := range trial.Files() {
			if path.Dir(file.Path) == "owners" {
				text, err := fs.ReadFile(trial.FS(), file.Path)
				samples.Add("owner", text, err)
			}
		}
		for _, unit := range trial.Units() {
			if unit.Packet != nil {
				text, err := ledger.Encode(unit.Packet) // as stored, or the trial would not have opened
				samples.Add("packet", text, err)
			}
		}
		for _, input := range samples.Plan(trial).Inputs {
			samples.AddBlobs("manifest", trial, input.Manifest)
		}
	}
	samples.AddUnits("run/v1", "run-request", "observation")
	samples.AddUnits("run/v2", "run-request", "observation")
	samples.Check("trial", ledger.Header{})
	samples.Check("plan", record.Plan{})
	samples.Check("receipt", ledger.Receipt{}, replay.Summary{})
	samples.Check("owner", ledger.Owner{})
	samples.Check("packet", ledger.Packet{})
	samples.Check("manifest", record.Manifest{})
	samples.Check("run-request", replay.Work{})
	samples.Check("observation", record.Observation{})
}

func TestSpecsFitTheSchemas(t *testing.T) {
	samples := schematest.Gather(t, "..")
	for _, trial := range samples.Trials {
		if spec := new(commandjudge.Spec); samples.Spec(trial, commandjudge.Name, spec) {
			samples.AddBlobs("case", trial, spec.Batches...)
			for _, batch := range slices.Concat(spec.Tables...) {
				samples.AddBlobs("case", trial, batch.Cases, batch.Expect)
			}
		}
		if spec := new(julietjudge.Spec); samples.Spec(trial, julietjudge.SuiteName, spec) {
			samples.AddBlobs("juliet-left-out", trial, spec.LeftOut)
			for _, tool := range spec.Tools {
				samples.AddBlobs("juliet-batch", trial, tool.Batches...)
			}
		}
	}
	samples.Check("spec-command", commandjudge.Spec{})
	samples.Check("case", record.Case{})
	samples.Check("spec-juliet-pair", julietjudge.PairSpec{})
	samples.Check("spec-juliet", julietjudge.Spec{})
	samples.Check("juliet-batch", julietjudge.Batch{})
	samples.Check("juliet-left-out", []julietjudge.Omission{})
}

func TestBundlesFitTheSchemas(t *testing.T) {
	samples := schematest.Gather(t, "..")
	schemas := map[string]string{ledger.BundleIndex: "bundle", "journal": "journal", "pack/pack.json": "pack"}
	for _, bundle := range samples.Bundles() {
		file, err := os.Open(bundle)
		if err != nil {
			t.Fatal(err)
		}
		archive := tar.NewReader(file)
		for header, err := archive.Next(); err == nil; header, err = archive.Next() {
			if name := schemas[header.Name]; name != "" {
				text, err := io.ReadAll(archive)
				samples.Add(name, text, err)
			}
		}
		file.Close()
	}
	samples.Check("bundle", zeroField[ledger.Bundle]("index"))
	samples.Check("journal", ledger.Entry{})
	samples.Check("pack", pack.Note{})
}

func TestLogsOfCallsFitTheSchema(t *testing.T) {
	samples := schematest.Gather(t, "..")
	addHeads := func(log *bufio.Reader) error {
		for {
			line, err := log.ReadBytes('\n')
			if len(line) == 0 {
				return nil
			}
			samples.Add("call-head", line, err)
			var head record.CallHead
			if err := json.Unmarshal(line, &head); err != nil {
				return err
			}
			if _, err := log.Discard(int(head.Length)); err != nil {
				return err
			}
		}
	}
	addLog := func(row *replay.Row) error {
		if row.Observation == nil || row.Observation.Calls == nil {
			return nil
		}
		log, err := row.Observation.Open(record.Calls)
		if err != nil {
			return err
		}
		defer log.Close()
		return ledger.Unpack(log, row.Observation.Calls.Size, addHeads)
	}
	for _, trial := range samples.Trials {
		if !samples.Plan(trial).CallsModels {
			continue
		}
		if _, err := oracle.Verify(trial, replay.Reader{Row: addLog}); err != nil {
			t.Fatal(err)
		}
	}
	samples.Check("call-head", record.CallHead{})
}

func TestPublishedClaimsFitTheSchema(t *testing.T) {
	schema := schematest.Document{
		Title: "A custody claims file", Tag: "toml", Parts: []any{zeroField[claims.File]("doc")},
		Fixed: map[string]string{"schema": "custody/claims/v1"},
	}.Check(t, "../docs/spec/schemas/claims.json")
	var value map[string]any
	text, err := os.ReadFile("../evidence/published/claims.toml")
	if err == nil {
		err = toml.Unmarshal(text, &value)
	}
	if err == nil {
		err = schema.Validate(value)
	}
	if err != nil {
		t.Fatal(err)
	}
	if value["claim"].([]any)[0].(map[string]any)["limit"] = "misspelt"; schema.Validate(value) == nil {
		t.Error("the schema takes an unknown key")
	}
}

// zeroField reaches a document's type that its package has no other reason to export.
func zeroField[T any](name string) any {
	field, _ := reflect.TypeFor[T]().FieldByName(name)
	return reflect.Zero(field.Type).Interface()
}
