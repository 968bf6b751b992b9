package replay

import (
	"maps"
	"slices"

	"github.com/custody/custody/oracle/record"
)

// WithModel gives a step the way to a model that the official SDKs look for.
// The step is part of recorded requests, so these values never change.
// The plan must set CallsModels.
func WithModel(step record.Step) record.Step {
	const placeholder = "custody-adds-the-key"
	env := map[string]string{}
	maps.Copy(env, step.Env)
	env["OPENAI_BASE_URL"], env["OPENAI_API_KEY"] = "http://{relay}/v1", placeholder
	env["ANTHROPIC_BASE_URL"], env["ANTHROPIC_API_KEY"] = "http://{relay}", placeholder
	step.Env, step.Relay = env, true
	return step
}

// ModelUse sums up the model calls that a trial's programs made.
type ModelUse struct {
	Calls int64 `json:"calls"`
	// Replayed calls were put to another trial's record, and not to a model.
	Replayed int64 `json:"replayed"`
	// Problems counts the calls with no whole reply from a server, by the problem's name.
	Problems map[string]int64 `json:"problems"`
	Weights  []string         `json:"weights"`
}

func (w *World) countModelCalls(m *record.ModelCalls) {
	if m == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.results.models == nil {
		w.results.models = &ModelUse{Problems: map[string]int64{}}
	}
	use := w.results.models
	if len(m.Calls) == 0 {
		return
	}
	use.Calls += int64(len(m.Calls))
	if m.ReplayedFrom != "" {
		use.Replayed += int64(len(m.Calls))
		w.results.labels = append(w.results.labels, "model-replayed")
	}
	for i := range m.Calls {
		if problem := m.Calls[i].Problem; problem != "" {
			use.Problems[problem]++
		}
	}
	if at, known := slices.BinarySearch(use.Weights, m.Weights); !known {
		use.Weights = slices.Insert(use.Weights, at, m.Weights)
	}
}
