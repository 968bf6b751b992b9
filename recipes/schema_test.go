package recipes_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/recipes/internal/schematest"
)

func TestPublishedTrialsFitTheSchemas(t *testing.T) {
	const packets = "juliet-uint32-add-v1/packets/sha256/*"
	for _, c := range []struct {
		name, files string
		line        int
		parts       []any
	}{
		{"trial", "*/trial.json", 0, []any{ledger.Header{}}},
		{"plan", "*/plan.json", 0, []any{capture.Plan{}}},
		{"owner", "*/owners/*", 0, []any{ledger.Owner{}}},
		{"receipt", "*/receipt.json", 0, []any{ledger.Receipt{}, capture.Summary{}}},
		{"packet", packets, 0, []any{ledger.Packet{}}},
		{"run-request", packets, 1, []any{capture.Work{}}},
		{"observation", packets, 2, []any{oracle.Observation{}}},
	} {
		document := schematest.Document{Title: "custody, format version 1: " + c.name, Tag: "json", Parts: c.parts}
		if c.line == 0 {
			document.Fixed = map[string]string{"schema": "custody/" + c.name + "/v1"}
		}
		schema := document.Check(t, "../docs/schemas/"+c.name+".json")
		paths, _ := filepath.Glob("../evidence/published/" + c.files)
		if len(paths) == 0 {
			t.Errorf("no published %s", c.name)
		}
		for _, path := range paths {
			value := documentAt(t, path, c.files == packets, c.line)
			if err := schema.Validate(value); err != nil {
				t.Errorf("%s: %v", path, err)
			}
			if value["unknown"] = true; schema.Validate(value) == nil {
				t.Errorf("the %s schema takes an unknown field", c.name)
			}
		}
	}
}

func documentAt(t *testing.T, path string, compressed bool, line int) map[string]any {
	data, err := os.ReadFile(path)
	if err == nil && compressed {
		data, err = zstd.DecodeTo(nil, data)
	}
	if err != nil {
		t.Fatal(err)
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(slices.Collect(bytes.Lines(data))[line]))
	if err != nil {
		t.Fatal(err)
	}
	return value.(map[string]any)
}
