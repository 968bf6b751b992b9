package replay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// Result is a trial whose results were computed from its records.
type Result struct {
	Trial *ledger.Trial
	Plan  *record.Plan
	// Summary is the receipt's, or what an open trial holds so far.
	Summary Summary
	// Outputs are the files that the workflow derives from the records.
	Outputs map[string][]byte

	// Value is what the workflow returned, if anything; its type is the kind's.
	Value any
	// Measures names the metrics that rows may have among their Values, in the recipe's order.
	Measures []string
	// Tags names those that rows may have, sorted.
	Tags []string
	// Generations counts the trials that this one follows, by reuse or retry.
	Generations int
	// DigestOnly lists the sources that some run kept only by digest, and NotCompared the outputs that comparisons leave out.
	DigestOnly, NotCompared []string
	// Dir is the trial's folder and Executed the units performed; Run sets them.
	Dir      string
	Executed int
}

// Summary is the part of a receipt that the workflow and the units give.
type Summary struct {
	Kind          string                `json:"kind"`
	Labels        []string              `json:"labels"`
	Interventions []record.Intervention `json:"interventions"`
	// Contexts are the distinct runtime contexts of the units, with their guards as enforced.
	Contexts []ledger.Context `json:"contexts"`
	// Units counts the units of each kind of effect.
	Units       map[string]Units         `json:"units"`
	AdoptedFrom []ledger.Reference       `json:"adopted_from"`
	Unobserved  []Gap                    `json:"unobserved"`
	Verdicts    Verdicts                 `json:"verdicts"`
	Metrics     record.Metrics           `json:"metrics"`
	Outputs     map[string]ledger.Digest `json:"outputs"`
	// Models is nil unless a program was given a model.
	Models *ModelUse `json:"models,omitzero"`
}

// Units counts units by outcome.
type Units struct {
	Performed   int `json:"performed"`
	Adopted     int `json:"adopted"`
	Declined    int `json:"declined"`
	Interrupted int `json:"interrupted"`
}

// Gap is something planned that was not observed.
type Gap struct {
	Subject string `json:"subject"`
	Reason  string `json:"reason"`
}

// Verdicts stands for all the rows.
type Verdicts struct {
	Digest   ledger.Digest `json:"digest"`
	Count    int64         `json:"count"`
	Proposed int64         `json:"proposed"`
}

// Status is what the receipt says: complete unless something was not observed.
func (s *Summary) Status() string {
	if len(s.Unobserved) > 0 {
		return ledger.StatusIncomplete
	}
	return ledger.StatusComplete
}

// Conclude runs the workflow, and checks that it accounts for every record.
func (w *World) Conclude(workflow Workflow) (*Result, error) {
	if err := workflow(w); err != nil {
		return nil, err
	}
	w.attempts = nil // a reader has had those of earlier plans already
	if err := w.recall(workflow); err != nil {
		return nil, err
	}
	w.countSuperseded()
	if err := w.trial.CheckBlobs(w.plan.Blobs); err != nil {
		return nil, err
	}
	r := &w.results
	_ = r.buffer.Flush() // hashing cannot fail
	r.verdicts.Digest = r.digester.Digest()
	slices.SortFunc(r.unobserved, func(a, b Gap) int {
		return cmp.Or(cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Reason, b.Reason))
	})
	if slices.Sort(r.callLogs); r.callLogs != nil {
		r.models.Digest = ledger.Sum([]byte(strings.Join(r.callLogs, "")))
	}
	s := Summary{
		Kind: w.plan.Kind, Labels: slices.Concat(w.plan.Labels, r.labels), Interventions: w.plan.Interventions,
		Units: map[string]Units{}, Unobserved: slices.Compact(r.unobserved), Verdicts: r.verdicts,
		Metrics: r.metrics, Outputs: map[string]ledger.Digest{}, Models: r.models,
	}
	for _, name := range slices.Sorted(maps.Keys(r.outputs)) {
		s.Outputs[name] = ledger.Sum(r.outputs[name])
	}
	if err := w.countUnits(&s); err != nil {
		return nil, err
	}
	s.addLabels(w.plan)
	result := &Result{Trial: w.trial, Plan: w.plan, Summary: s, Outputs: r.outputs, Value: r.value, Measures: r.measures, Tags: r.tags, Generations: r.generations}
	result.DigestOnly, result.NotCompared = slices.Sorted(maps.Keys(r.digestOnly)), slices.Sorted(maps.Keys(r.uncompared))
	return result, nil
}

func (w *World) countUnits(s *Summary) error {
	contexts := map[string]ledger.Context{}
	for _, unit := range w.trial.Units() {
		if !w.asked[unit.Owner.Unit] {
			return fmt.Errorf("%s: nothing in the plan asks for its unit %q", unit.Path(), unit.Owner.Unit)
		}
		context := unit.Owner.Context
		if runtime, planned := w.plan.Runtimes[context.Name]; IsRun(unit.Owner.Effect) {
			if !planned || context.Transport == "" {
				return fmt.Errorf("%s: it names no transport, or its runtime %q is not one of the plan", unit.Path(), context.Name)
			}
			if err := CheckGuards(runtime, context); err != nil {
				return fmt.Errorf("%s: %w", unit.Path(), err)
			}
			key, err := ledger.Encode(context)
			if err != nil {
				return err
			}
			contexts[string(key)] = context
		}
		s.count(unit)
	}
	for _, key := range slices.Sorted(maps.Keys(contexts)) {
		s.Contexts = append(s.Contexts, contexts[key])
	}
	return nil
}

func (s *Summary) count(unit *ledger.Unit) {
	units := s.Units[unit.Owner.Effect]
	switch origin := unit.Owner.Origin; {
	case unit.Packet == nil:
		units.Interrupted++
	case origin != nil:
		units.Adopted++
		if !slices.Contains(s.AdoptedFrom, origin.From) {
			s.AdoptedFrom = append(s.AdoptedFrom, origin.From)
		}
	case unit.Packet.Declined != "":
		units.Declined++
	default:
		units.Performed++
	}
	s.Units[unit.Owner.Effect] = units
}

// addLabels adds the labels that no recipe may leave out.
func (s *Summary) addLabels(plan *record.Plan) {
	for _, name := range slices.Sorted(maps.Keys(plan.Runtimes)) {
		if plan.Runtimes[name].Image == record.Host {
			s.Labels = append(s.Labels, "host-fingerprinted")
		}
	}
	for _, context := range s.Contexts {
		if context.Transport == "process" {
			s.Labels = append(s.Labels, "not-isolated")
		}
	}
	if len(s.AdoptedFrom) > 0 {
		s.Labels = append(s.Labels, "reused")
	}
	slices.Sort(s.Labels)
	s.Labels = slices.Compact(s.Labels)
}
