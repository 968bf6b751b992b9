package model

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"
)

// Answerers is what is known of who gave some answers under one model's name.
type Answerers struct {
	trial string
	// Each is a set. asked holds the names that went to the server, and named those by which the replies call their model.
	weights, listed, asked, named []string
}

// History holds the Answerers of earlier trials, by the name that was asked for.
type History map[string]*Answerers

// Add notes who answered a call of a trial. The call's request is not needed.
func (h History) Add(trial string, call *Call) {
	if call.Weights == "" || !call.Answered() || len(h) > maxModels {
		return
	}
	known := cmp.Or(h[call.Model], &Answerers{trial: trial})
	h[call.Model] = known
	add := func(set *[]string, member string) {
		if member != "" && len(*set) < maxModels && !slices.Contains(*set, member) {
			*set = append(*set, member)
		}
	}
	add(&known.weights, call.Weights)
	add(&known.listed, call.Listed)
	add(&known.asked, cmp.Or(call.Renamed, call.Model))
	add(&known.named, answeringModel(call.Body))
}

// Follow has the Recorder refuse a model that is not the one which gave the earlier answers
// under its name. It does so at once for those that the operator names. Call it before any Session.
func (r *Recorder) Follow(ctx context.Context, earlier History) error {
	r.earlier = earlier
	for _, name := range slices.Sorted(maps.Keys(earlier)) {
		// This run may not need the others: it can add a model to an evaluation.
		if to, err := r.declaring(name); err != nil || to == nil && !r.nameless {
			continue
		}
		m, err := r.resolve(name)
		if err != nil {
			return err
		}
		if err := m.check(ctx); err != nil {
			return err
		}
	}
	return nil
}

// servedModel is a name that programs ask for, and what answers to it.
type servedModel struct {
	name  string
	route *route
	// rename is the provider's name, if that is another.
	rename  string
	weights string
	earlier *Answerers
	// changed is set once a reply has shown that this is another model.
	changed atomic.Pointer[error]
}

// asked is the name that goes to the server.
func (m *servedModel) asked() string { return cmp.Or(m.rename, m.name) }

func (m *servedModel) source(ctx context.Context) Source {
	source := Source{Weights: m.weights, Remote: m.route.client.choice.Remote}
	if m.weights == Unpinned {
		source.Listed, source.Renamed = m.route.describe(ctx, m.asked()), m.rename
	}
	return source
}

func (m *servedModel) check(ctx context.Context) error {
	if changed := m.changed.Load(); changed != nil {
		return *changed
	}
	if m.earlier == nil {
		return nil
	}
	switch now := m.source(ctx); {
	case !slices.Contains(m.earlier.weights, now.Weights):
		return m.differs("was answered by the weights %s, and this run names %s", strings.Join(m.earlier.weights, ", "), now.Weights)
	case now.Listed != "" && m.earlier.listed != nil && !slices.Contains(m.earlier.listed, now.Listed):
		return m.differs("was answered by another model than the server now lists")
	case now.Weights == Unpinned && m.earlier.asked != nil && !slices.Contains(m.earlier.asked, m.asked()) && !slices.Contains(m.earlier.listed, now.Listed):
		// Where every answer is adopted, no reply would show it, and a provider's list need not hold its aliases.
		return m.differs("asked its server for %.200q, and this run asks for %.200q", m.earlier.asked[0], m.asked())
	}
	return nil
}

// checkReply sees a provider move a name to a newer model.
func (m *servedModel) checkReply(reply *Reply) error {
	if m.earlier == nil || m.earlier.named == nil || m.weights != Unpinned || !reply.Answered() {
		return nil
	}
	now := answeringModel(reply.Body)
	if now == "" || slices.Contains(m.earlier.named, now) {
		return nil
	}
	err := m.differs("was answered by %.200q, and the server now answers as %.200q", m.earlier.named[0], now)
	m.changed.Store(&err)
	return err
}

func (m *servedModel) differs(format string, args ...any) error {
	return fmt.Errorf("for the model %q, trial %s %s, so their results cannot stand together; serve the same model, name a new one with --model, or run the recipe afresh",
		m.name, m.earlier.trial, fmt.Sprintf(format, args...))
}

// describe returns a digest of the model's entry in the server's list, or "" if there is none.
func (to *route) describe(ctx context.Context, name string) string {
	to.listing.Do(func() {
		to.listed, _ = to.client.listModels(context.WithoutCancel(ctx)) // a server need not have a list
	})
	i := slices.IndexFunc(to.listed, func(m listedModel) bool { return m.ID == name || m.ID == name+":latest" })
	if len(to.listed) == 1 {
		i = 0 // llama.cpp answers to any name
	}
	if i < 0 {
		return ""
	}
	entry := to.listed[i]
	return fmt.Sprintf("sha256:%x", sha256.Sum256(fmt.Appendf(nil, "%q %s %s %s %s", entry.ID, entry.Root, entry.Meta.Parameters, entry.Meta.Size, entry.made())))
}

// made is when Ollama, whose names have a tag, was given the weights. Other servers give the time of day, or of their start.
func (m *listedModel) made() []byte {
	if !strings.Contains(m.ID, ":") || slices.Contains([]string{`"vllm"`, `"llamacpp"`, `"sglang"`}, string(m.Owner)) {
		return nil
	}
	return m.Created
}

// answeringModel is the name that a reply gives its model.
func answeringModel(body []byte) string {
	type named struct {
		Model string `json:"model"`
	}
	for event := range events(body) {
		var reply struct {
			named
			Message  named `json:"message"`
			Response named `json:"response"`
		}
		_ = json.Unmarshal(event, &reply, lenient) // what is no such object names none
		if name := cmp.Or(reply.Model, reply.Message.Model, reply.Response.Model); name != "" {
			return name
		}
	}
	return ""
}
