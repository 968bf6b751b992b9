package replay

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/ledger"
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

	// Adopted calls got the answer of a trial that this one follows. Loose ones, there or in a replay, only thanks to volatile.
	Adopted int64 `json:"adopted,omitzero" since:"2"`
	Loose   int64 `json:"loose,omitzero" since:"2"`
	// ByModel counts calls by the model's name and weights, with a space between. Digest stands for all the logs.
	ByModel map[string]int64 `json:"by_model,omitempty" since:"2"`
	Digest  ledger.Digest    `json:"digest,omitzero" since:"2"`
}

// ReadCalls passes visit each entry of a log of so many bytes. It need not read the content.
func ReadCalls(log io.Reader, size int64, visit func(head *record.CallHead, content io.Reader) error) error {
	return ledger.Unpack(log, size, func(text *bufio.Reader) error {
		for n := 1; ; n++ {
			line, err := text.ReadSlice('\n')
			if errors.Is(err, io.EOF) && len(line) == 0 {
				return nil
			}
			var head record.CallHead
			if err != nil || json.Unmarshal(line, &head, json.RejectUnknownMembers(true)) != nil || head.Length < 0 {
				return errors.Join(fmt.Errorf("entry %d has no head", n), err)
			}
			content := &io.LimitedReader{R: text, N: head.Length}
			if err = visit(&head, content); err == nil {
				_, err = io.CopyN(io.Discard, content, content.N)
			}
			if err != nil {
				return fmt.Errorf("entry %d: %w", n, err)
			}
		}
	})
}

func (w *World) countModelCalls(o *record.Observation, unit *ledger.Unit, store *blobStore) error {
	if o.Model == nil && o.Calls == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	r := &w.results
	r.models = cmp.Or(r.models, &ModelUse{Problems: map[string]int64{}, ByModel: map[string]int64{}})
	if m := o.Model; m != nil {
		for i := range m.Calls {
			r.countCall(&record.CallHead{Weights: m.Weights, Problem: m.Calls[i].Problem, ReplayedFrom: m.ReplayedFrom}, true)
		}
		return nil
	}
	r.callLogs = append(r.callLogs, fmt.Sprintf("%s %q %s\n", unit.Owner.Unit, o.Name, o.Calls.Digest))
	if err := store.check(o.Calls.Blob()); err != nil {
		return fmt.Errorf("their log %w", err)
	}
	log, err := o.Open(record.Calls)
	if err != nil {
		return err
	}
	defer log.Close()
	weights := map[string]string{}
	return ReadCalls(log, o.Calls.Size, func(call *record.CallHead, _ io.Reader) error {
		r.countCall(call, call.Weights != "")
		if call.Weights != "" {
			if weights[call.Model] = cmp.Or(weights[call.Model], call.Weights); weights[call.Model] != call.Weights {
				return fmt.Errorf("it gives the model %.80q other weights than an earlier call", call.Model)
			}
			r.models.ByModel[call.Model+" "+call.Weights]++
		}
		r.label("model-unpinned", call.Weights == "unpinned" && call.ReplayedFrom == "" && (call.First != "" || unit.Owner.Origin != nil))
		switch call.Problem {
		case "", "cut", "timeout", "cancelled", "forbidden": // the process met these as it would have without custody
		case "too_large":
			o.Unserved = cmp.Or(o.Unserved, "model_limit")
		default:
			o.Unserved = cmp.Or(o.Unserved, "model_"+call.Problem)
		}
		return nil
	})
}

func (r *results) countCall(call *record.CallHead, hasWeights bool) {
	use := r.models
	use.Calls++
	use.Replayed += r.label("model-replayed", call.ReplayedFrom != "")
	use.Adopted += r.label("reused", call.ReplayedFrom == "" && call.First != "")
	use.Loose += r.label("loosely-replayed", call.Loose)
	if call.Problem != "" {
		use.Problems[call.Problem]++
	}
	if at, known := slices.BinarySearch(use.Weights, call.Weights); hasWeights && !known {
		use.Weights = slices.Insert(use.Weights, at, call.Weights)
	}
}

// label adds a label if it applies, and then counts 1.
func (r *results) label(name string, applies bool) int64 {
	if !applies {
		return 0
	}
	if !slices.Contains(r.labels, name) {
		r.labels = append(r.labels, name)
	}
	return 1
}
