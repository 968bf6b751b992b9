package taint

import (
	"cmp"
	"slices"
	"strings"
)

// This file lets a variable such as valid or errors stand for the checks on the paths that set it.

// onPath is a value on some of the paths that meet, and what holds on them.
type onPath struct {
	*value
	facts []fact
}

// flag returns v's truth where it is set in plain sight. Unlike truth, it decides no branch.
func (v *value) flag() (truth, known bool) {
	switch {
	case v.is(sequence), v.is(mapping):
		return v.box.filled, v.box.filled || len(v.box.items) == 0 && v.box.rest == nil
	case v.constant == nil && strings.Trim(v.text, otherPart+inputPart+anyEnding) != "" && v.test == nil && len(v.options) == 0:
		return true, true
	}
	return v.truth()
}

// correlated returns either, which stands for two values, with a test that tells on which paths it is true.
func (a *Analysis) correlated(either *value, first, second onPath) *value {
	if first.value == nil || second.value == nil || either.constant != nil {
		return either
	}
	_, firstKnown := first.flag()
	_, secondKnown := second.flag()
	if first.test == nil && second.test == nil && (!firstKnown && !secondKnown || slices.Equal(first.facts, second.facts)) {
		return either
	}
	when := func(wanted bool) []fact {
		var possible *state
		for _, path := range []onPath{first, second} {
			if truth, known := path.flag(); !known || truth == wanted {
				possible = a.merge(possible, &state{facts: both(path.facts, a.implied(path.value, wanted))})
			}
		}
		return cmp.Or(possible, &state{}).facts
	}
	tested := *either
	tested.test = &test{when(true), both(when(false), a.implied(either, false))}
	return &tested
}

// correlatedItems is correlated for each item of two tuples, as in "return False, reason".
func (a *Analysis) correlatedItems(either *value, first, second onPath) *value {
	items, exact := either.exact()
	if !exact || !either.box.tuple || !first.is(sequence) || !second.is(sequence) || len(first.box.items) != len(items) || len(second.box.items) != len(items) {
		return either
	}
	b := *either.box
	b.items = slices.Clone(items)
	for i, item := range items {
		b.items[i] = a.correlated(item, onPath{first.box.items[i], first.facts}, onPath{second.box.items[i], second.facts})
	}
	return either.holding(b)
}
