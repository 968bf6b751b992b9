package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// maxModels bounds the names that a run's programs may ask for, since its receipt lists them.
const maxModels = 1000

// Recorder passes each call of other programs to the server of the model that it names, and adds the key, which they never see.
type Recorder struct {
	// Meter, if set, holds the calls to a budget.
	Meter *Meter

	routes []*route
	// rest, if set, takes the models that no route names.
	rest *route
	// nameless says that rest is only a URL.
	nameless bool
	secrets  scrubber

	mu      sync.Mutex
	served  map[string]*servedModel
	earlier map[string]*Answerers
	// weighed is the one model that a nameless server's weights were taken for.
	weighed *servedModel
}

// route is the way to one declared model.
type route struct {
	declared Declaration
	client   *Client
	// anthropic serves the calls of Anthropic's SDKs. It differs from client in its key at most.
	anthropic *Client
	// unusable matters only once a program asks for the model.
	unusable error

	listing sync.Once
	listed  []listedModel
}

// Serves reports whether the operator gave programs' calls anywhere to go.
func (s *Settings) Serves() bool { return s.Named() || s.Config != "" }

// Recorder prepares the way to each declared model. It contacts nothing: a program names its own model.
func (s *Settings) Recorder(ctx context.Context) (*Recorder, error) {
	r := &Recorder{served: map[string]*servedModel{}, nameless: s.Model == "" && s.URL != ""}
	declared, err := s.Declared()
	if err != nil {
		return nil, err
	}
	if s.Named() {
		if r.rest, err = s.namedRoute(ctx); err != nil {
			return nil, err
		}
	} else if s.Weights != "" {
		return nil, errors.New("--model-weights needs --model NAME; or give each [[model]] table its weights")
	}
	for _, d := range declared {
		if d.Name == s.Model {
			r.routes = append(r.routes, r.rest)
			continue
		}
		d.Timeout, d.MinMemoryMiB = cmp.Or(s.Timeout, d.Timeout), cmp.Or(s.MinMemoryMiB, d.MinMemoryMiB)
		client, err := forPrograms(s.connect(d))
		r.routes = append(r.routes, &route{declared: d, client: client, anthropic: client, unusable: err})
	}
	if r.rest == nil && len(r.routes) == 0 {
		return nil, fmt.Errorf("%s has no [[model]] table", s.Config)
	}
	if r.rest == nil && !slices.ContainsFunc(r.routes, func(to *route) bool { return to.unusable == nil }) {
		return nil, r.routes[0].unusable
	}
	r.shareSecrets()
	return r, nil
}

func forPrograms(client *Client, err error) (*Client, error) {
	if err == nil && client.server == nil {
		return nil, fmt.Errorf("a program's calls need a server, and %s has the protocol %s: pass --model-url", client.choice.Name, client.choice.Protocol)
	}
	return ready(client, err)
}

// namedRoute leads to the model or the URL that the flags name.
func (s *Settings) namedRoute(ctx context.Context) (*route, error) {
	open := func(s *Settings) (*Client, error) {
		if s.Model == "" && s.URL != "" {
			return forPrograms(s.nameless())
		}
		return forPrograms(s.open(ctx))
	}
	client, err := open(s)
	if err != nil {
		return nil, err
	}
	to := &route{declared: client.declared, client: client, anthropic: client}
	// A local server may speak both protocols. A remote one is never sent the other vendor's key.
	if s.URL != "" && s.Protocol == "" && client.declared.loopback() {
		other := *s
		other.Protocol = anthropic
		second, err := open(&other)
		if err != nil {
			return nil, err
		}
		if second.server.key != "" {
			to.anthropic = second
		}
	}
	return to, nil
}

// shareSecrets has every model's key removed from every model's calls.
func (r *Recorder) shareSecrets() {
	var clients []*Client
	var keys []string
	for _, to := range append(slices.Clone(r.routes), r.rest) {
		if to != nil && to.unusable == nil {
			clients = append(clients, to.client, to.anthropic)
			keys = append(keys, to.client.server.key, to.anthropic.server.key)
		}
	}
	r.secrets = newScrubber(slices.Compact(slices.Sorted(slices.Values(keys)))...)
	for _, client := range clients {
		client.secrets = r.secrets
	}
}

// declaring finds the route by its own name, or else by the provider's. It is nil if there is none.
func (r *Recorder) declaring(name string) (*route, error) {
	var found []*route
	for _, to := range r.routes {
		if to.declared.Name == name {
			return to, to.unusable
		}
		if to.declared.Model == name {
			found = append(found, to)
		}
	}
	switch len(found) {
	case 0:
		return nil, nil
	case 1:
		return found[0], found[0].unusable
	}
	return nil, fmt.Errorf("both %s and %s declare the model %q; have the program ask for one of them by its name", found[0].declared.Name, found[1].declared.Name, name)
}

// serving decides once where the calls for a model go, and whose weights they carry.
func (r *Recorder) serving(name string) (*servedModel, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if m := r.served[name]; m != nil {
		return m, nil
	}
	if len(r.served) == maxModels {
		return nil, fmt.Errorf("a run may ask for %d models", maxModels)
	}
	m, err := r.resolve(name)
	if err != nil {
		return nil, err
	}
	if r.nameless && m.route == r.rest && m.weights != Unpinned {
		if r.weighed != nil {
			return nil, fmt.Errorf("both %q and %q are asked for, and --model-weights is one model's; add --model NAME, or declare each in --config", r.weighed.name, name)
		}
		r.weighed = m
	}
	r.served[name] = m
	return m, nil
}

func (r *Recorder) resolve(name string) (*servedModel, error) {
	to, err := r.declaring(name)
	m := &servedModel{name: name, route: to, weights: Unpinned, earlier: r.earlier[name]}
	switch {
	case err != nil:
		return nil, err
	case to != nil:
		m.weights = to.client.choice.Weights
		if to.declared.Model != name {
			m.rename = to.declared.Model
		}
	case r.rest != nil:
		m.route = r.rest
		if r.nameless || name == "" {
			m.weights = r.rest.client.choice.Weights
		}
	default:
		return nil, fmt.Errorf("the program asks for the model %q, and --config declares only %s", name, strings.Join(r.names(), ", "))
	}
	return m, nil
}

func (r *Recorder) names() (names []string) {
	for _, to := range r.routes {
		names = append(names, to.declared.Name)
	}
	return names
}

// listDeclared answers for the list of models, where no one server has them all.
func (r *Recorder) listDeclared(target string) Reply {
	path, _, _ := strings.Cut(target, "?")
	entries := []map[string]any{}
	for _, name := range r.names() {
		entry := map[string]any{"id": name, "object": "model", "created": 0, "owned_by": "custody"}
		if path == "/v1/models/"+name {
			return ownReply(http.StatusOK, "", "", entry)
		}
		entries = append(entries, entry)
	}
	if path != "/v1/models" {
		return refuse(http.StatusNotFound, "", "--config does not declare this model")
	}
	return ownReply(http.StatusOK, "", "", map[string]any{"object": "list", "data": entries, "has_more": false})
}
