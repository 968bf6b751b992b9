package rules

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// Words recognise what a name or a path is about.
type Words struct {
	Secret, Guard, Authority, Identity, Privileged, Debug, Public, Private, Validator Wordlist
	// These are about data.
	Password, SigningKey, Credential, Confidential, Personal, Privilege, Owner Wordlist
	// These are about what a handler does.
	Verifies, Throttles, AntiForgery, Attests, Recovery Wordlist
}

// byKey gives each list under its key in a rule file.
func (w *Words) byKey() map[string]*Wordlist {
	return map[string]*Wordlist{
		"secret": &w.Secret, "guard": &w.Guard, "authority": &w.Authority, "identity": &w.Identity, "privileged": &w.Privileged,
		"debug": &w.Debug, "public": &w.Public, "private": &w.Private, "validator": &w.Validator,
		"password": &w.Password, "signing_key": &w.SigningKey, "credential": &w.Credential, "confidential": &w.Confidential,
		"personal": &w.Personal, "privilege": &w.Privilege, "owner": &w.Owner,
		"verifies": &w.Verifies, "throttles": &w.Throttles, "anti_forgery": &w.AntiForgery, "attests": &w.Attests, "recovery": &w.Recovery,
	}
}

// Wordlist is a list of case-insensitive regular expressions.
type Wordlist []word

type word struct {
	pattern *regexp.Regexp
	// needs holds lower-case texts of which every match contains one. Looking for them costs far less than matching.
	needs []string
}

func (list *Wordlist) extend(more []string) error {
	for _, expression := range more {
		if expression == "" {
			return errors.New("an empty word would match everything")
		}
		tree, err := syntax.Parse(expression, syntax.Perl)
		if err != nil {
			return err
		}
		pattern, err := regexp.Compile("(?i)" + expression)
		if err != nil {
			return err
		}
		*list = append(*list, word{pattern, needed(tree)})
	}
	return nil
}

// needed returns texts of which every match of re contains one. The empty text stands for any.
func needed(re *syntax.Regexp) []string {
	best := []string{""}
	switch re.Op {
	case syntax.OpLiteral:
		if text := string(re.Rune); utf8.RuneCountInString(text) == len(text) {
			best[0] = strings.ToLower(text)
		}
	case syntax.OpAlternate:
		best = nil
		for _, sub := range re.Sub {
			best = append(best, needed(sub)...)
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range re.Sub {
			if texts := needed(sub); shortest(texts) > shortest(best) {
				best = texts
			}
		}
	}
	return best
}

func shortest(texts []string) int {
	return len(slices.MinFunc(texts, func(a, b string) int { return len(a) - len(b) }))
}

// Find returns the start and end of the leftmost match of any word, or nil.
func (list Wordlist) Find(text string) []int {
	var first []int
	lower := strings.ReplaceAll(strings.ToLower(text), "ſ", "s") // which folds to s, and is already lower case
	for _, w := range list {
		if !slices.ContainsFunc(w.needs, func(need string) bool { return strings.Contains(lower, need) }) {
			continue
		}
		if span := w.pattern.FindStringIndex(text); span != nil && (first == nil || span[0] < first[0]) {
			first = span
		}
	}
	return first
}

// In reports whether any word is found in text.
func (list Wordlist) In(text string) bool { return list.Find(text) != nil }
