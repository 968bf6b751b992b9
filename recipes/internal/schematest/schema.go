// Package schematest derives the JSON Schemas in docs/spec/schemas from the types
// that custody decodes, so that the two cannot drift apart. Only tests use it.
package schematest

import (
	"encoding"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

type object = map[string]any

// Document describes one schema.
type Document struct {
	Title string
	// Tag is "json" for stored documents, whose fields are required, or "toml" for files that people write.
	Tag string
	// Parts are the structs whose fields the document has, or the one slice that it is.
	Parts []any
	// Fixed gives the fields that must be there with one value.
	Fixed map[string]string
	// Versioned is the name, before its version, in the field "schema" of a stored document.
	Versioned string
	// Required names the other fields that a file which people write must have.
	Required []string
}

// Check requires the file at path to be the document's schema, and returns it compiled.
// With UPDATE_SCHEMAS set it writes the file first.
func (d Document) Check(t *testing.T, path string) *jsonschema.Schema {
	t.Helper()
	var types []reflect.Type
	for _, part := range d.Parts {
		types = append(types, reflect.TypeOf(part))
	}
	var schema object
	if types[0].Kind() == reflect.Slice {
		schema = d.describe(types[0]).(object)
	} else {
		schema = d.describeFields(types...)
	}
	schema["$schema"], schema["title"] = "https://json-schema.org/draft/2020-12/schema", d.Title
	for name, value := range d.Fixed {
		schema["properties"].(object)[name] = object{"const": value}
	}
	if d.Versioned != "" {
		schema["properties"].(object)["schema"] = object{"type": "string", "pattern": "^" + d.Versioned + "/v[12]$"}
	}
	if d.Tag == "toml" {
		schema["required"] = append(slices.Sorted(maps.Keys(d.Fixed)), d.Required...)
	}
	want, err := json.Marshal(schema, json.Deterministic(true), jsontext.WithIndent("  "))
	want = append(want, '\n')
	if err == nil && os.Getenv("UPDATE_SCHEMAS") != "" {
		err = os.WriteFile(path, want, 0o644)
	}
	if got, _ := os.ReadFile(path); err != nil || string(got) != string(want) {
		t.Fatalf("%s is stale (%v): run the test with UPDATE_SCHEMAS=1", filepath.Base(path), err)
	}
	compiled, err := jsonschema.NewCompiler().Compile(path)
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func (d Document) describeFields(types ...reflect.Type) object {
	properties, required := object{}, []string{}
	for _, t := range types {
		for _, field := range reflect.VisibleFields(t) {
			name, options, _ := strings.Cut(field.Tag.Get(d.Tag), ",")
			if name == "" || name == "-" {
				continue
			}
			properties[name] = d.describe(field.Type)
			if since := field.Tag.Get("since"); since != "" {
				properties[name] = object{"$comment": "since version " + since, "allOf": []any{properties[name]}}
			}
			if d.Tag == "json" && !strings.Contains(options, "omit") {
				required = append(required, name)
				if field.Type.Kind() == reflect.Pointer {
					properties[name] = object{"anyOf": []any{properties[name], object{"type": "null"}}}
				}
			}
		}
	}
	schema := object{"type": "object", "properties": properties, "additionalProperties": false}
	if len(required) > 0 {
		schema["required"] = required
	}
	return schema
}

func (d Document) describe(t reflect.Type) any {
	switch {
	case t == reflect.TypeFor[ledger.Digest]():
		return object{"type": "string", "pattern": "^sha256:[0-9a-f]{64}$"}
	case t == reflect.TypeFor[record.Number]():
		return object{"type": "number"}
	case t == reflect.TypeFor[record.Bytes]() && d.Tag == "json":
		return object{"anyOf": []any{object{"type": "string"}, d.describe(reflect.TypeFor[struct {
			Base64 string `json:"base64"`
		}]())}}
	case t == reflect.TypeFor[jsontext.Value](), t.Kind() == reflect.Interface:
		return true
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return object{"type": []string{"string", "number", "boolean"}}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return d.describe(t.Elem())
	case reflect.Struct:
		return d.describeFields(t)
	case reflect.Map:
		return object{"type": "object", "additionalProperties": d.describe(t.Elem())}
	case reflect.Slice:
		return object{"type": "array", "items": d.describe(t.Elem())}
	case reflect.Array:
		return object{"type": "array", "items": d.describe(t.Elem()), "minItems": t.Len(), "maxItems": t.Len()}
	case reflect.String:
		return object{"type": "string"}
	case reflect.Bool:
		return object{"type": "boolean"}
	default:
		return object{"type": "integer"}
	}
}
