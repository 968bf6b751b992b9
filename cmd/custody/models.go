package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/custody/custody/oracle/chat"
	"github.com/custody/custody/transports/model"
)

func (a *app) modelsCommand() *cobra.Command {
	var settings model.Settings
	cmd := &cobra.Command{
		Use:     "models",
		Short:   "List the declared models, or check that they answer",
		Example: "  custody models --config custody.toml\n  custody models check --model-url http://127.0.0.1:8080/v1",
		Args:    takes(0, 0),
		RunE:    func(*cobra.Command, []string) error { return a.listModels(&settings) },
	}
	addModelFlags(cmd.PersistentFlags(), &settings)
	cmd.AddCommand(&cobra.Command{
		Use:   "check",
		Short: "Send each model one fixed prompt",
		Long: `Send one fixed prompt to the model named, or to every model in --config. A paid
model charges for it. A model whose server refuses is withheld from runs and
audits for a day, or until a check passes. It exits 1 unless all answered.`,
		Example: "  custody models check --model-url http://127.0.0.1:8080/v1\n  custody models check --config custody.toml",
		Args:    takes(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.checkModels(cmd.Context(), &settings) },
	})
	return cmd
}

func declaredModels(settings *model.Settings) ([]model.Declaration, error) {
	declared, err := settings.Declared()
	if err == nil && len(declared) == 0 {
		err = errors.New("no model is declared: pass --config FILE with [[model]] tables, or --model NAME with --model-url URL")
	}
	return declared, err
}

func (a *app) listModels(settings *model.Settings) error {
	if settings.URL != "" && settings.Model == "" && settings.Config == "" {
		return errors.New("this lists what is declared, and contacts nothing; `custody models check` asks the server for its model")
	}
	declared, err := declaredModels(settings)
	if err != nil {
		return err
	}
	rows := [][]string{{"NAME", "PROTOCOL", "MODEL", "AT"}}
	var listed []map[string]string
	for _, d := range declared {
		at := cmp.Or(d.URL, d.Answers, d.Protocol)
		rows = append(rows, []string{d.Name, d.Protocol, d.Model, at})
		listed = append(listed, map[string]string{"name": d.Name, "protocol": d.Protocol, "model": d.Model, "at": at})
	}
	if a.json {
		return a.printJSON(map[string]any{"models": listed})
	}
	a.table(rows)
	return nil
}

// modelCheck is how one model met the fixed prompt.
type modelCheck struct {
	Name    string        `json:"name"`
	OK      bool          `json:"ok"`
	Choice  *model.Choice `json:"choice,omitzero"`
	Problem string        `json:"problem,omitzero"`
}

func (a *app) checkModels(ctx context.Context, settings *model.Settings) (err error) {
	if settings.Cache, err = a.cache(); err != nil {
		return err
	}
	tokens := []string{""} // the model that the flags name
	if !settings.Named() {
		declared, err := declaredModels(settings)
		if err != nil {
			return err
		}
		tokens = nil
		for _, d := range declared {
			tokens = append(tokens, d.Name)
		}
	}
	var checks []modelCheck
	var rows [][]string
	var outcome error
	for _, token := range tokens {
		check, err := checkModel(ctx, settings, token)
		if err != nil && token == "" {
			return err
		} else if err != nil {
			check = modelCheck{Name: token, Problem: err.Error()}
		}
		row := []string{check.Name, "failed", check.Problem}
		if c := check.Choice; check.OK {
			row = []string{check.Name, "ok", fmt.Sprintf("%s, weights %s, %d sample(s) by default", c.Protocol, c.Weights, c.Samples())}
		} else {
			outcome = exitRefused
		}
		checks, rows = append(checks, check), append(rows, row)
	}
	if a.json {
		return cmp.Or(a.printJSON(map[string]any{"models": checks}), outcome)
	}
	a.table(rows)
	return outcome
}

func checkModel(ctx context.Context, settings *model.Settings, token string) (modelCheck, error) {
	var probe *chat.Request
	choice, reply, err := settings.Check(ctx, token, func(c model.Choice) ([]byte, error) {
		probe = probeOf(c)
		return probe.Body()
	})
	if err != nil {
		return modelCheck{}, err
	}
	answer := probe.Read(reply.Status, reply.Body)
	check := modelCheck{Name: choice.Name, OK: answer.Failure == "", Choice: &choice}
	if !check.OK {
		check.Problem = answer.Failure + ": " + strings.Trim(answer.Detail+"; "+reply.Detail, "; ")
	}
	return check, nil
}

// probeOf is the fixed request with which a model is checked. Its temperature is the server's own.
func probeOf(c model.Choice) *chat.Request {
	request := chat.Request{
		Protocol: c.Protocol, Model: c.Model,
		Messages:  []chat.Message{{Role: chat.User, Content: `Reply with this JSON object and nothing else: {"ready": true}`}},
		Schema:    `{"type":"object","properties":{"ready":{"type":"boolean"}},"required":["ready"],"additionalProperties":false}`,
		MaxTokens: 1024, // a reasoning model thinks first
	}.V2(true)
	return &request
}
