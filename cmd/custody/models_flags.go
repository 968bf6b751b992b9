package main

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/custody/custody/transports/model"
)

// addServerFlags adds the flags by which the operator declares a model's server.
func addServerFlags(flags *pflag.FlagSet, s *model.Settings) {
	flags.StringVar(&s.Config, "config", "", "declare the models in the [[model]] tables of a TOML `FILE`")
	flags.StringVar(&s.Model, "model", "", "use the model `NAME`: one in --config, or the one at --model-url")
	flags.StringVar(&s.URL, "model-url", "", "the model's server is at `URL`, such as http://127.0.0.1:8080/v1")
	flags.StringVar(&s.Protocol, "model-protocol", "", "speak `P` to the model: openai (default), openai-reasoning, anthropic, or for audits the commands claude and codex")
	flags.BoolVar(&s.AllowRemote, "allow-remote", false, "allow prompts, and the code in them, to leave this machine")
	flags.StringVar(&s.Weights, "model-weights", "", "record `sha256:HEX` as the digest of the model's weights (default: unpinned)")
	flags.StringVar(&s.Timeout, "model-timeout", "", "give each model call at most `DURATION` (default 5m)")
	flags.Var(minMemory{s}, "model-min-memory", "call a local model only with `MIB` of memory available (default 512; 0 for no guard)")
}

// minMemory is a flag that tells 0 from absent, and can be read back for a cluster's tasks.
type minMemory struct{ settings *model.Settings }

func (minMemory) Type() string { return "int" }

func (m minMemory) String() string {
	if m.settings.MinMemoryMiB == nil {
		return ""
	}
	return strconv.FormatInt(*m.settings.MinMemoryMiB, 10)
}

func (m minMemory) Set(text string) error {
	mib, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return errors.New("write a whole number of MiB, such as 2048")
	}
	m.settings.MinMemoryMiB = &mib
	return nil
}

// addModelFlags adds the flags of a command that asks a model itself.
func addModelFlags(flags *pflag.FlagSet, s *model.Settings) {
	addServerFlags(flags, s)
	flags.StringVar(&s.Answers, "model-answers", "", "take canned answers from `FILE` instead of a model, for tests")
}

var budgetFlags = []string{"max-calls", "max-tokens", "max-time"}

func addBudgetFlags(flags *pflag.FlagSet, budget *model.Budget) {
	flags.Int64Var(&budget.MaxCalls, "max-calls", 0, "make at most `N` model calls")
	flags.Int64Var(&budget.MaxTokens, "max-tokens", 0, "begin no model call once `N` tokens are spent")
	flags.DurationVar(&budget.MaxTime, "max-time", 0, "spend at most `DURATION` on model calls")
}

// checkBudgets keeps a budget of nothing from passing for no budget at all.
func checkBudgets(flags *pflag.FlagSet) error {
	for _, name := range budgetFlags {
		if value := flags.Lookup(name).Value.String(); flags.Changed(name) && (value == "0" || value == "0s") {
			return fmt.Errorf("--%s must be more than 0; leave it out for no limit", name)
		}
	}
	return nil
}
