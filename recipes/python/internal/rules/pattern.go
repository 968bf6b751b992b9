package rules

import (
	"fmt"
	"strings"
)

const maxExpansions = 4096

// pattern is a dotted name in which * stands for any text.
type pattern struct {
	glob  string
	apply func(*Entry)
}

// unmentioned is the entry of most names, which they share.
var unmentioned = &Entry{}

// Lookup returns what the rules say about a dotted name. For code that the snapshot
// itself defines, patterns that fit any receiver are left out: its body knows better.
func (s *Set) Lookup(name string, defined bool) *Entry {
	entry := unmentioned
	for _, bucket := range []string{"*", lastPart(name)} {
		for _, p := range s.patterns[bucket] {
			if (!defined || p.glob[0] != '*' && bucket != "*") && fits(p.glob, name) {
				if entry == unmentioned {
					entry = &Entry{}
				}
				p.apply(entry)
			}
		}
	}
	return entry
}

func (s *Set) register(names []string, apply func(*Entry)) error {
	for _, name := range names {
		globs, err := expand(name)
		if err != nil {
			return err
		}
		for _, glob := range globs {
			if glob == "" || strings.ContainsAny(glob, " \t,}") {
				return fmt.Errorf("%q is not a dotted name such as \"package.function\"", name)
			}
			s.spell(glob)
			bucket := lastPart(glob)
			if strings.Contains(bucket, "*") {
				bucket = "*"
			}
			s.patterns[bucket] = append(s.patterns[bucket], pattern{glob, apply})
		}
	}
	return nil
}

func lastPart(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

// expand turns a.{b,c} into a.b and a.c.
func expand(name string) ([]string, error) {
	before, rest, found := strings.Cut(name, "{")
	if !found {
		return []string{name}, nil
	}
	choices, after, closed := strings.Cut(rest, "}")
	if !closed || strings.Contains(choices, "{") {
		return nil, fmt.Errorf("%q has a brace that is nested or not closed", name)
	}
	tails, err := expand(after)
	if err != nil {
		return nil, err
	}
	var all []string
	for choice := range strings.SplitSeq(choices, ",") {
		for _, tail := range tails {
			all = append(all, before+strings.TrimSpace(choice)+tail)
		}
		if len(all) > maxExpansions {
			return nil, fmt.Errorf("%q stands for more than %d names; split it", name, maxExpansions)
		}
	}
	return all, nil
}

func fits(glob, name string) bool {
	head, glob, wild := strings.Cut(glob, "*")
	name, ok := strings.CutPrefix(name, head)
	if !ok || !wild {
		return ok && name == ""
	}
	for {
		if head, glob, wild = strings.Cut(glob, "*"); !wild {
			return strings.HasSuffix(name, head)
		}
		if _, name, ok = strings.Cut(name, head); !ok {
			return false
		}
	}
}

// Names reports whether some rule spells out this dotted name, or one that continues it.
func (s *Set) Names(name string) bool { return s.spelled[name] }

func (s *Set) spell(glob string) {
	for i, c := range glob + "." {
		if c == '*' {
			return
		}
		if c == '.' || c == '(' {
			s.spelled[glob[:i]] = true
		}
	}
}
