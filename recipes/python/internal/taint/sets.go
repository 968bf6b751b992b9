package taint

import (
	"cmp"

	"github.com/custody/custody/recipes/python/internal/rules"
)

// This file reads allow-lists that are applied to a whole collection at once.

// admitted returns the safety of an element of allowed. A set that was made of a string holds its characters, and has it as its text.
func (f *frame) admitted(allowed *value) safety {
	characters, _ := allowed.str()
	switch characters = cmp.Or(characters, allowed.text); {
	case f.hostile(allowed):
		return safety{}
	case characters != "":
		return f.lacking(rules.TokensOutside(characters))
	}
	return f.validated()
}

// subset returns the facts that hold when every element of v is in allowed.
func (f *frame) subset(v, allowed *value) []fact {
	s := f.admitted(allowed)
	return both(about(v, s), lifted(about(v.element(), s)))
}

// setOperation evaluates v & allowed and v - allowed, and the methods that compare sets; nil for all else.
func (f *frame) setOperation(operation string, v, other *value) *value {
	if operation == "issuperset" || !v.tainted() && (operation == "&" || operation == "intersection") {
		v, other = other, v
	}
	if !v.tainted() {
		return nil
	}
	switch operation {
	case "issubset", "issuperset":
		return implying(f.subset(v, other), nil)
	case "&", "intersection":
		return manyOf(v.element().withSafety(f.admitted(other)))
	case "-", "difference":
		rest := manyOf(v.element())
		rest.test = &test{ifFalse: f.subset(v, other)}
		return rest
	}
	return nil
}
