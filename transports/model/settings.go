package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// Settings are what the operator said on the command line. Fill them from
// nowhere else: not from a repository, a recipe, a reply or a plan.
type Settings struct {
	Config string // the TOML file with [[model]] tables

	// Model chooses a [[model]] table. With URL, Protocol or Answers it declares a model instead.
	Model    string
	URL      string
	Protocol string
	Answers  string

	// These override the declaration of the model that Model names.
	Weights      string
	Timeout      string
	MinMemoryMiB *int64

	AllowRemote bool
	// Cache is custody's cache folder, where Check leaves its refusals. Empty keeps none.
	Cache string
}

// Choice is what a plan records of a model. It holds no URL, path or key.
// Answers are interchangeable only between equal choices.
type Choice struct {
	Name     string `json:"name"`
	Protocol string `json:"protocol"` // "canned" must be shown as such: no model answered
	Model    string `json:"model"`
	// Weights is the operator's digest, the digest of the canned answers, or "unpinned".
	Weights string `json:"weights"`
	Remote  bool   `json:"remote"` // requests left the machine
	Paid    bool   `json:"paid"`
}

// Samples is how many answers to ask for when the operator does not say.
func (c Choice) Samples() int {
	if c.Paid {
		return 1
	}
	return 3
}

// Named reports whether the operator asked for a model at all.
func (s *Settings) Named() bool { return s.Model != "" || s.declares() }

func (s *Settings) declares() bool { return s.URL != "" || s.Protocol != "" || s.Answers != "" }

// Open returns the model that the flags name. It contacts a server only to
// discover the model when there is a URL and no name.
func (s *Settings) Open(ctx context.Context) (*Client, error) {
	return ready(s.open(ctx))
}

func (s *Settings) open(ctx context.Context) (*Client, error) {
	switch {
	case !s.Named():
		return nil, errors.New("no model is named: pass --model-url URL, or --config FILE with --model NAME")
	case s.Model == "" && s.URL != "":
		return s.discover(ctx)
	case s.Model == "" && s.Answers == "":
		return nil, fmt.Errorf("the protocol %q needs --model NAME", s.Protocol)
	}
	return s.lookup(cmp.Or(s.Model, canned))
}

// Lookup returns the declared model with that name, such as a second reviewer.
// The token may come from anywhere.
func (s *Settings) Lookup(token string) (*Client, error) {
	return ready(s.lookup(token))
}

// Reopen returns the model of a stored choice, provided that the operator
// declares that very model now. Nothing of stored is used but to compare.
func (s *Settings) Reopen(ctx context.Context, stored Choice) (*Client, error) {
	client, err := s.lookup(stored.Name)
	if _, undeclared := errors.AsType[*undeclaredError](err); undeclared && s.Model == "" && s.URL != "" {
		client, err = s.discover(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("the plan's model: %w", err)
	}
	if client.choice != stored {
		return nil, fmt.Errorf("the plan's model is %s, but the one declared now is %s: declare it as before, or start a new trial",
			stored.describe(), client.choice.describe())
	}
	return ready(client, nil)
}

func (c Choice) describe() string {
	return fmt.Sprintf("%.200q (%.20q, weights %.80q, remote %t, paid %t)", c.Model, c.Protocol, c.Weights, c.Remote, c.Paid)
}

// Declared lists the models that the flags and the configuration declare. It contacts nothing.
func (s *Settings) Declared() ([]Declaration, error) {
	var declared []Declaration
	if s.declares() && (s.Model != "" || s.Answers != "") {
		d, err := s.fromFlags(cmp.Or(s.Model, canned), "")
		if err != nil {
			return nil, err
		}
		declared = append(declared, d)
	}
	if s.Config == "" {
		return declared, nil
	}
	configured, err := readConfig(s.Config)
	if err != nil {
		return nil, err
	}
	for _, d := range configured {
		if d.Name == s.Model {
			if s.declares() {
				return nil, fmt.Errorf("%s is declared both by flags and in %s: drop one", d.Name, s.Config)
			}
			if err := s.override(&d); err != nil {
				return nil, err
			}
		}
		declared = append(declared, d)
	}
	return declared, nil
}

func (s *Settings) fromFlags(name, served string) (Declaration, error) {
	d := Declaration{Name: name, Model: served, URL: s.URL, Protocol: s.Protocol, Answers: s.Answers}
	err := s.override(&d)
	return d, err
}

func (s *Settings) override(d *Declaration) error {
	d.Weights, d.Timeout = cmp.Or(s.Weights, d.Weights), cmp.Or(s.Timeout, d.Timeout)
	d.MinMemoryMiB = cmp.Or(s.MinMemoryMiB, d.MinMemoryMiB)
	return d.complete()
}

type undeclaredError struct {
	token    string
	declared []string
}

func (e *undeclaredError) Error() string {
	if len(e.declared) == 0 {
		return fmt.Sprintf("model %s is not declared: add --model-url URL, or a [[model]] table in the --config file", e.token)
	}
	return fmt.Sprintf("model %s is not declared; these are: %s", e.token, strings.Join(e.declared, ", "))
}

func (s *Settings) lookup(token string) (*Client, error) {
	if err := checkToken(token); err != nil {
		return nil, err
	}
	declared, err := s.Declared()
	if err != nil {
		return nil, err
	}
	undeclared := &undeclaredError{token: token}
	for _, d := range declared {
		if d.Name == token {
			return s.connect(d)
		}
		undeclared.declared = append(undeclared.declared, d.Name)
	}
	return nil, undeclared
}

// connect is the one place that makes a Client, and so the one gate for leaving the machine.
func (s *Settings) connect(d Declaration) (*Client, error) {
	if d.remote() && !s.AllowRemote && !d.AllowRemote {
		return nil, fmt.Errorf("%s would send prompts, and the code in them, off this machine: pass --allow-remote if you may",
			cmp.Or(d.URL, "the command "+d.Protocol))
	}
	c := &Client{declared: d, cache: s.Cache, choice: Choice{
		Name: d.Name, Protocol: d.Protocol, Model: d.Model, Weights: cmp.Or(d.Weights, Unpinned),
		Remote: d.remote(), Paid: *cmp.Or(d.Paid, new(d.remote())),
	}}
	var err error
	if c.timeout, err = time.ParseDuration(d.Timeout); err != nil {
		return nil, err
	}
	switch d.Protocol {
	case canned:
		err = c.useCanned()
	case claude, codex:
		err = c.useCommand()
	default:
		err = c.useServer()
	}
	if err != nil {
		return nil, fmt.Errorf("model %s: %w", d.Name, err)
	}
	return c, nil
}
