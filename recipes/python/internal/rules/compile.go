package rules

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/custody/custody/transports/lazy"
)

const maxRules = 64 // the bits of a Mask

var (
	severities = []string{"critical", "high", "medium", "low"}
	localModes = []string{"trace", "suspicion", "ignore"}
	validID    = lazy.Regexp(`^[a-z][a-z0-9-]*$`)
	validArg   = lazy.Regexp(`^(\d{1,2}|\*|[\pL_][\pL\d_]*|<(receiver|callee|context|call|function|file)>)$`)
)

// oneOf accepts a listed value, or none.
func oneOf(key, value string, allowed ...string) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s is %q; use one of %s", key, value, strings.Join(allowed, ", "))
}

func required(key string, length int) error {
	if length <= 0 {
		return fmt.Errorf("the key %q is required", key)
	}
	return nil
}

func checkArgs(key string, args []string) error {
	for _, arg := range args {
		if !validArg().MatchString(arg) {
			return fmt.Errorf("%s holds %q; use a position, a keyword, *, <receiver>, <callee>, <context>, <call>, <function> or <file>", key, arg)
		}
	}
	return required(key, len(args))
}

func (s *Set) addRule(rule *Rule) error {
	switch {
	case !validID().MatchString(rule.ID):
		return fmt.Errorf("id is %q; use lower-case letters, digits and hyphens", rule.ID)
	case s.Rule(rule.ID) != nil:
		return fmt.Errorf("%q is already defined; a sink can use it as it is", rule.ID)
	case s.flowing == maxRules && !rule.Static:
		return fmt.Errorf("at most %d rules that are not static can be defined, the built-in ones included", maxRules)
	}
	for _, names := range rule.SafeWithout {
		var needed Tokens
		for _, name := range names {
			if namedToken(name) == 0 {
				return fmt.Errorf("safe_without holds %q; use one punctuation character or \"..\"", name)
			}
			needed |= namedToken(name)
		}
		if needed == 0 {
			return errors.New("safe_without holds an empty list")
		}
		rule.safeWithout = append(rule.safeWithout, needed)
	}
	if !rule.Static {
		rule.Bit = 1 << s.flowing
		s.flowing++
	}
	s.rules, s.byID[rule.ID] = append(s.rules, rule), rule
	if rule.safeWithout != nil {
		s.escapable = append(s.escapable, rule)
	}
	if !rule.SurvivesValidation {
		s.Validated |= rule.Bit
	}
	if rule.SafeInQuotes {
		s.InQuotes |= rule.Bit
	}
	if rule.SafeAfterHost {
		s.AfterHost |= rule.Bit
	}
	return cmp.Or(required("cwe", rule.CWE), required("message", len(rule.Message)), required("severity", len(rule.Severity)),
		oneOf("severity", rule.Severity, severities...), oneOf("local", rule.Local, localModes...))
}

func (s *Set) find(id string) (*Rule, error) {
	if rule := s.Rule(id); rule != nil {
		return rule, nil
	}
	var known []string
	for _, rule := range s.rules {
		known = append(known, rule.ID)
	}
	return nil, fmt.Errorf("no rule is named %q; define it in a [[rule]] table or use one of %s", id, strings.Join(known, ", "))
}

// mask returns the named rules, or otherwise when there are none.
func (s *Set) mask(ids []string, otherwise Mask) (Mask, error) {
	var mask Mask
	for _, id := range ids {
		rule, err := s.find(id)
		if err != nil {
			return 0, err
		}
		mask |= rule.Bit
	}
	return cmp.Or(mask, otherwise), nil
}

func (s *Set) addSelector(selector *Selector, apply func(*Entry)) error {
	for _, conditions := range [][]Condition{selector.When, selector.Unless} {
		for i := range conditions {
			c := &conditions[i]
			var err error
			c.Pattern, err = regexp.Compile(c.Matches)
			if err := cmp.Or(err, required("matches", len(c.Matches)), checkArgs("arg", c.Arg)); err != nil {
				return err
			}
		}
	}
	for _, name := range selector.Calls {
		if strings.HasSuffix(name, "()") && !strings.Contains(name, ".") {
			return fmt.Errorf("calls holds %q; leave out the final parentheses", name)
		}
	}
	return cmp.Or(required("calls", len(selector.Calls)), s.register(selector.Calls, apply))
}

func (s *Set) addSource(source *Source) (err error) {
	source.Origin = cmp.Or(source.Origin, Remote)
	source.What = cmp.Or(source.What, "untrusted input")
	source.Threatens, err = s.mask(source.Rules, s.Injections())
	return cmp.Or(err, required("names", len(source.Names)), oneOf("origin", source.Origin, Remote, Local, Environment, Random, Stored, Failure),
		s.register(source.Names, func(e *Entry) { e.Source = source }))
}

func (s *Set) addSink(sink *Sink) (err error) {
	if sink.Of, err = s.find(sink.Rule); err == nil && sink.Of.Static {
		return fmt.Errorf("%q is static, so no input can reach it; use a [[match]] table", sink.Rule)
	}
	err = cmp.Or(err, oneOf("form", sink.Form, FormText, FormBody, FormShell, FormArgv), oneOf("severity", sink.Severity, severities...),
		oneOf("local", sink.Local, localModes...), oneOf("uncalled", sink.Uncalled, UncalledAny, UncalledComposed),
		s.register(sink.Stores, func(e *Entry) { e.Stores = append(e.Stores, sink) }))
	if err != nil || len(sink.Stores) > 0 && len(sink.Calls) == 0 {
		return err
	}
	return cmp.Or(s.addSelector(&sink.Selector, func(e *Entry) { e.Sinks = append(e.Sinks, sink) }), checkArgs("args", sink.Args))
}

func (s *Set) addMatch(match *Match) (err error) {
	match.Of, err = s.find(match.Rule)
	return cmp.Or(err, s.addSelector(&match.Selector, func(e *Entry) { e.Matches = append(e.Matches, match) }))
}

func (s *Set) addSetting(setting *Setting) (err error) {
	setting.Of, err = s.find(setting.Rule)
	compile := func(expression string) *regexp.Regexp {
		pattern, fault := regexp.Compile(expression)
		err = cmp.Or(err, fault)
		return pattern
	}
	setting.NamePattern, setting.ValuePattern = compile("^(?:"+setting.Name+")$"), compile(setting.Value)
	setting.HolderPattern, setting.UnlessPattern = compile(setting.Holder), compile(cmp.Or(setting.Unless, `$.`))
	for _, form := range setting.Forms {
		err = cmp.Or(err, oneOf("forms", form, AsVariable, AsAttribute, AsItem, AsEntry, AsKeyword, AsHeader))
	}
	s.Settings = append(s.Settings, setting)
	return cmp.Or(err, required("name", len(setting.Name)), required("value", len(setting.Value)))
}

// Injections returns the rules that input can break.
func (s *Set) Injections() Mask {
	return ^(s.Rule("weak-random").Bit | s.Rule("error-exposure").Bit | s.Rule("stack-trace-exposure").Bit)
}

func (s *Set) addSanitizer(sanitizer *Sanitizer) (err error) {
	if other := strings.Trim(sanitizer.Removes, Punctuation); other != "" {
		return fmt.Errorf("removes holds %q; use punctuation only", other)
	}
	sanitizer.Clears, err = s.mask(sanitizer.Rules, s.Validated)
	return cmp.Or(err, s.addSelector(&sanitizer.Selector, func(e *Entry) { e.Sanitizers = append(e.Sanitizers, sanitizer) }))
}

func (s *Set) addGuard(guard *Guard) (err error) {
	guard.Clears, err = s.mask(guard.Rules, s.Validated)
	return cmp.Or(err, s.addSelector(&guard.Selector, func(e *Entry) { e.Guards = append(e.Guards, guard) }), checkArgs("args", guard.Args))
}

func (s *Set) addMark(mark *Mark) error {
	return s.addSelector(&mark.Selector, func(e *Entry) { e.Marks = append(e.Marks, mark) })
}

func (s *Set) addAlias(alias *Alias) error {
	return cmp.Or(required("names", len(alias.Names)), required("to", len(alias.To)),
		s.register(alias.Names, func(e *Entry) { e.Alias = alias.To }))
}

func (s *Set) addCalls(doc *document) error {
	return cmp.Or(
		s.register(doc.Calls.Decoders, func(e *Entry) { e.Decoder = true }),
		s.register(doc.Calls.Exits, func(e *Entry) { e.Exit = true }),
		s.register(doc.Calls.Lookups, func(e *Entry) { e.Lookup = true }),
		s.register(doc.Calls.Normalizers, func(e *Entry) { e.Normalizer = true }),
		s.register(doc.Calls.Transparent, func(e *Entry) { e.Transparent = true }),
		s.register(doc.Calls.Responses, func(e *Entry) { e.Response = true }),
		s.register(doc.Calls.Logs, func(e *Entry) { e.Log = true }),
	)
}

func (s *Set) addWords(doc *document) error {
	lists := s.Words.byKey()
	for _, key := range slices.Sorted(maps.Keys(doc.Words)) {
		if lists[key] == nil {
			return fmt.Errorf("unknown key %q; use one of %s", key, strings.Join(slices.Sorted(maps.Keys(lists)), ", "))
		}
		if err := lists[key].extend(doc.Words[key]); err != nil {
			return err
		}
	}
	return nil
}
