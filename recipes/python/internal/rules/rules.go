// Package rules reads the data that tells the analysis where input comes from,
// where it does harm and what makes it safe. It never sees Python source.
package rules

import (
	"regexp"

	"github.com/custody/custody/oracle/audit/candidate"
)

// Rule is a kind of fault.
type Rule struct {
	ID       string `toml:"id"`
	CWE      int    `toml:"cwe"`
	Severity string `toml:"severity"`
	Message  string `toml:"message"`
	// Local says what input from the program's own operator gives: trace, suspicion or ignore.
	Local string `toml:"local"`
	// SafeWithout lists sets of tokens: input that lacks all of one set is harmless.
	SafeWithout [][]string `toml:"safe_without"`
	// SafeInQuotes: input between quotes is harmless if it cannot hold that quote.
	SafeInQuotes bool `toml:"safe_in_quotes"`
	// SafeAfterHost: input is harmless in a URL whose host is already fixed or checked.
	SafeAfterHost bool `toml:"safe_after_host"`
	// SurvivesValidation: the fault lies in who chose the value, not in its characters.
	SurvivesValidation bool `toml:"survives_validation"`
	// Hardening: it is a missing defence, and no way in.
	Hardening bool `toml:"hardening"`
	// OncePerFile: the findings in a file have one cause, so the gravest stands for them all.
	OncePerFile bool `toml:"once_per_file"`
	// Static: no input flows to it, so it needs no Bit.
	Static bool `toml:"static"`

	Bit         Mask `toml:"-"`
	safeWithout []Tokens
}

// Mask is a set of rules.
type Mask uint64

// The origins of a source.
const (
	Remote      = "remote"
	Local       = "local"
	Environment = "environment"
	Random      = "random"
	// Stored is what a database gives back, which is input only if a request put it there.
	Stored = "stored"
	// Failure is the text of an error, which harms by being shown.
	Failure = "failure"
)

// Source names values that an attacker may choose or predict.
type Source struct {
	Names  []string `toml:"names"`
	Origin string   `toml:"origin"`
	What   string   `toml:"what"`
	// Rules limits the faults that the value can cause.
	Rules []string `toml:"rules"`
	// RouteBound: the value is fixed when the route has no variable part.
	RouteBound bool `toml:"route_bound"`

	Threatens Mask `toml:"-"`
}

// Condition tests one argument of a call.
type Condition struct {
	Arg     []string `toml:"arg"`
	Matches string   `toml:"matches"`

	Pattern *regexp.Regexp `toml:"-"`
}

// Selector picks the calls for which all of When and none of Unless hold.
type Selector struct {
	Calls  []string    `toml:"calls"`
	When   []Condition `toml:"when"`
	Unless []Condition `toml:"unless"`
}

// The forms in which a sink takes its argument.
const (
	FormText  = "text"  // a string, not an object that a library built from the input
	FormBody  = "body"  // a response body, or a tuple that starts with one
	FormShell = "shell" // a command line, or a list that starts with one
	FormArgv  = "argv"  // a program and its arguments
)

// The values of Sink.Uncalled.
const (
	UncalledAny      = "any"
	UncalledComposed = "composed"
)

// Sink names arguments in which input does harm.
type Sink struct {
	Selector
	Rule string   `toml:"rule"`
	Args []string `toml:"args"`
	// Stores names the attributes, and the mappings, for which the harm is done by an assignment.
	Stores   []string `toml:"stores"`
	Form     string   `toml:"form"`
	Severity string   `toml:"severity"`
	Local    string   `toml:"local"`
	// Uncalled asks for a suspicion when a parameter of a function with no known caller arrives.
	Uncalled string `toml:"uncalled"`
	// Doubt is a sentence that says why a flow here is only a suspicion.
	Doubt string `toml:"doubt"`
	// Hardening says that a flow here does little harm, whatever the rule's others do.
	Hardening bool `toml:"hardening"`
	// Prove asks for the input-origin proof.
	Prove bool `toml:"prove"`

	Of *Rule `toml:"-"`
}

// Match names calls that are a fault whatever reaches them.
type Match struct {
	Selector
	Rule string `toml:"rule"`
	// NeedsContext: it is only a suspicion unless the function handles input or secrets.
	NeedsContext bool `toml:"needs_context"`

	Of *Rule `toml:"-"`
}

// The forms in which a setting is given.
const (
	AsVariable  = "variable"  // of a module or a class
	AsAttribute = "attribute" // holder.name = value
	AsItem      = "item"      // holder["name"] = value
	AsEntry     = "entry"     // {"name": value}
	AsKeyword   = "keyword"   // holder(name=value)
	AsHeader    = "header"    // holder("name", value), or ("name", value)
	// AsLocal is a function's variable, which is no setting.
	AsLocal = "local"
)

// Setting names the values with which a setting is a fault.
type Setting struct {
	Rule string `toml:"rule"`
	// Name, Value, Unless and Holder are regular expressions.
	Name   string `toml:"name"`
	Value  string `toml:"value"`
	Unless string `toml:"unless"`
	Holder string `toml:"holder"`
	// Forms limits how it may be given.
	Forms []string `toml:"forms"`
	// Deployed: it is no fault in settings for development, or under a condition.
	Deployed bool `toml:"deployed"`

	Of                                                      *Rule          `toml:"-"`
	NamePattern, ValuePattern, UnlessPattern, HolderPattern *regexp.Regexp `toml:"-"`
}

// Sanitizer names calls whose result is harmless.
type Sanitizer struct {
	Selector
	Rules []string `toml:"rules"`
	// Reversible: a decoder undoes it.
	Reversible bool `toml:"reversible"`
	// Removes lists the characters that the result lacks.
	Removes string `toml:"removes"`

	Clears Mask `toml:"-"`
}

// Guard names calls that show an argument harmless by returning true or, with Raises, by returning at all.
type Guard struct {
	Selector
	Rules  []string `toml:"rules"`
	Args   []string `toml:"args"`
	Raises bool     `toml:"raises"`

	Clears Mask `toml:"-"`
}

// Mark labels a call's result or receiver, for conditions to test later.
type Mark struct {
	Selector
	Mark     string `toml:"mark"`
	Receiver bool   `toml:"receiver"`
}

// Alias gives names a common spelling.
type Alias struct {
	Names []string `toml:"names"`
	To    string   `toml:"to"`
}

// Entry is all that the rules say about one name.
type Entry struct {
	Alias      string
	Source     *Source
	Sinks      []*Sink
	Stores     []*Sink
	Matches    []*Match
	Sanitizers []*Sanitizer
	Guards     []*Guard
	Marks      []*Mark

	Decoder, Exit, Lookup, Normalizer, Transparent, Response, Log bool
}

// Set is the built-in rules together with the operator's.
type Set struct {
	Words    Words
	Settings []*Setting
	// Validated holds the rules that a strict check of the value's form settles.
	Validated Mask
	// InQuotes and AfterHost hold the rules with SafeInQuotes and SafeAfterHost.
	InQuotes, AfterHost Mask

	rules []*Rule
	byID  map[string]*Rule
	// flowing counts the rules that have a Bit.
	flowing int
	// escapable holds the rules with SafeWithout.
	escapable []*Rule
	patterns  map[string][]pattern
	spelled   map[string]bool
}

// Rule returns the rule with that ID, or nil.
func (s *Set) Rule(id string) *Rule { return s.byID[id] }

// Candidate returns a finding of the rule on some lines of a file.
func (r *Rule) Candidate(basis candidate.Basis, file string, line, endLine int) candidate.Candidate {
	return candidate.Candidate{
		Rule: r.ID, CWE: r.CWE, Severity: r.Severity, Message: r.Message, Hardening: r.Hardening,
		Basis: basis, File: file, Line: line, EndLine: max(line, endLine),
	}
}

// SafeWithout returns the rules for which input that lacks those tokens is harmless.
func (s *Set) SafeWithout(absent Tokens) Mask {
	var safe Mask
	if absent == 0 {
		return 0
	}
	for _, rule := range s.escapable {
		for _, needed := range rule.safeWithout {
			if absent&needed == needed {
				safe |= rule.Bit
			}
		}
	}
	return safe
}
