package report

import (
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/phrase"
)

// withoutMetrics leaves out those of a run and of its repetitions, which the table has.
var withoutMetrics = json.WithMarshalers(json.MarshalToFunc(func(out *jsontext.Encoder, _ record.Metrics) error {
	return out.WriteToken(jsontext.Null)
}))

// recode reads a value of a kind's own through its JSON form, which is all that a row promises of it.
func recode[T any](value any) (read T, err error) {
	if same, is := value.(T); is || value == nil {
		return same, nil
	}
	encoded, err := json.Marshal(value, encoding, withoutMetrics)
	if err != nil {
		return read, err
	}
	err = json.Unmarshal(encoded, &read, encoding)
	return read, err
}

// flatten lists what a JSON value holds, for a kind of which the page has no view.
func flatten(name string, value any) (facts []fact) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			facts = append(facts, flatten(phrase.Join(" ", name, words(key)), value[key])...)
		}
	case []any:
		for i, item := range value {
			facts = append(facts, flatten(fmt.Sprint(name, " ", i+1), item)...)
		}
	case float64:
		facts = []fact{{name, exactly(value)}}
	default:
		facts = []fact{{name, startOf(fmt.Sprint(value), 2000)}}
	}
	return facts
}
