package taint

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/custody/custody/recipes/python/internal/program"
)

const (
	maxOptions   = 8
	maxCallables = 16
)

// value is what is known of a Python object. Values are never changed once shared:
// a mutation makes a new value and rebinds the variables that held the old one.
type value struct {
	flows []flow
	datum *datum
	// constant is a string, an int64, a bool or none, if the value is certain.
	constant any
	// options are strings that an uncertain value may be.
	options []string
	// text is the outline of a string that is not constant; see outline.
	text string
	name *symbol
	box  *box
	test *test
	*reference
}

// reference is the rarely present part of a value.
type reference struct {
	callables []callable
	// partial is the function and the arguments that functools.partial was given.
	partial *call
	module  *program.Module
	// site is the call that made the value.
	site program.Site
	mark string
	// pattern is the source of a compiled regular expression, of the one that gave a match, or of a template.
	pattern string
	// file is the name under which a template was loaded.
	file string
}

// callable is a function or class of the snapshot.
type callable struct {
	def *program.Scope
	// env is the frame in which it was defined.
	env  *frame
	self *value
	// bare: it is the function as its decorators were given it.
	bare bool
}

// class returns the class of the object to which a method is bound, or nil.
func (c callable) class() *program.Scope { return cmp.Or(c.self, unknown).class() }

type none struct{}

var unknown = &value{}

func constantOf(c any) *value { return &value{constant: c} }

func referring(r reference) *value { return &value{reference: &r} }

func (v *value) ref() reference {
	if v.reference == nil {
		return reference{}
	}
	return *v.reference
}

// def returns the one function or class that v is, or nil.
func (v *value) def() *program.Scope {
	if v.reference == nil || len(v.callables) != 1 {
		return nil
	}
	return v.callables[0].def
}

func (v *value) tainted() bool { return len(v.flows) > 0 || v.box != nil && len(v.box.flows) > 0 }

func (v *value) allFlows() []flow {
	if v.box == nil {
		return v.flows
	}
	return union(v.flows, v.box.flows)
}

func (v *value) str() (string, bool) {
	s, ok := v.constant.(string)
	return s, ok
}

func (v *value) integer() (int, bool) {
	n, ok := v.constant.(int64)
	return int(n), ok
}

// truth returns bool(v), if it is certain.
func (v *value) truth() (truth, known bool) {
	switch c := v.constant.(type) {
	case bool:
		return c, true
	case string:
		return c != "", true
	case int64:
		return c != 0, true
	case none:
		return false, true
	}
	return false, false
}

// printed returns str(v) for a constant.
func (v *value) printed() (string, bool) {
	switch c := v.constant.(type) {
	case string:
		return c, true
	case int64:
		return strconv.FormatInt(c, 10), true
	case bool:
		if c {
			return "True", true
		}
		return "False", true
	case none:
		return "None", true
	}
	return "", false
}

// strings returns the strings that v is known to be able to be.
func (v *value) strings() []string {
	if s, ok := v.str(); ok {
		return []string{s}
	}
	return v.options
}

// copied returns another object with v's content.
func (v *value) copied() *value {
	out := *v
	out.datum = &datum{}
	return &out
}

// flat forgets v's structure.
func (v *value) flat() *value {
	if v.box == nil {
		return v
	}
	return &value{flows: v.allFlows(), datum: v.datum, name: v.name}
}

// collapsed is flat for a value that is too large to keep. Any field of such an object may be the one with input in it, or not.
func (v *value) collapsed() *value {
	if v.box == nil || len(v.box.flows) == 0 {
		return v.flat()
	}
	inner := v.box.flows
	if v.is(object) {
		inner = changed(inner, func(fl *flow) { fl.guessed = true })
		inner = slices.DeleteFunc(inner, func(fl flow) bool { return !isRemote(fl) && fl.source.Origin != probeOrigin })
	} else {
		inner = v.box.mapped((*value).collapsed).flows
	}
	return &value{flows: union(v.flows, inner), datum: v.datum, name: v.name}
}

// loosened returns v for a place that other code may have changed: nothing in it is certain any more.
func (v *value) loosened() *value {
	if !v.certain() {
		return v
	}
	out := *v
	out.constant, out.options = nil, v.strings()
	if s, ok := v.str(); ok && s != "" {
		out.text = s
	}
	if v.box != nil {
		out.box = v.box.mapped((*value).loosened)
		if out.box.shape != object {
			out.box.rest = cmp.Or(out.box.rest, unknown)
		}
	}
	return &out
}

// certain reports whether v holds a constant, or a container whose size is known.
func (v *value) certain() bool {
	return v.constant != nil || v.box != nil && (v.box.shape != object && v.box.rest == nil || v.box.has((*value).certain))
}

// join returns a value that stands for either; nil stands for no value at all.
func join(v, w *value) *value {
	if v == nil || w == nil || v == w {
		return cmp.Or(v, w)
	}
	if v.constant != nil && v.constant == w.constant {
		return v
	}
	out := &value{
		flows: union(v.flows, w.flows), datum: joinData(v, w), options: joinOptions(v.strings(), w.strings()),
		text: joinOutlines(v, w), name: v.name, reference: joinReferences(v.reference, w.reference),
	}
	if v.name == nil || w.name != nil && (v.name.anonymous() || len(w.name.Sinks) > len(v.name.Sinks)) {
		out.name = w.name
	}
	switch {
	case v.box != nil && w.box != nil && v.box.shape == w.box.shape:
		out.box = joinBoxes(v.box, w.box)
	case v.box != nil:
		out.box, out.flows = boxBeside(v, w), union(v.flows, w.allFlows())
	case w.box != nil:
		out.box = boxBeside(w, v)
	}
	return out
}

func boxBeside(boxed, other *value) *box {
	if other.constant != nil {
		return boxed.box
	}
	return boxed.loosened().box
}

func joinData(v, w *value) *datum {
	switch {
	case v.datum == w.datum, w.datum == nil:
		return v.datum
	case v.datum == nil:
		return w.datum
	}
	return &datum{}
}

func joinOptions(options, more []string) []string {
	for _, s := range more {
		if len(options) < maxOptions && !slices.Contains(options, s) {
			options = append(slices.Clip(options), s)
		}
	}
	return options
}

func joinReferences(r, s *reference) *reference {
	if r == nil || s == nil || r == s {
		return cmp.Or(r, s)
	}
	out := *r
	out.mark, out.module = cmp.Or(r.mark, s.mark), cmp.Or(r.module, s.module)
	out.partial = cmp.Or(r.partial, s.partial)
	if r.pattern != s.pattern {
		out.pattern = ""
	}
	for _, c := range s.callables {
		if len(out.callables) < maxCallables && !slices.ContainsFunc(out.callables, func(have callable) bool { return have.def == c.def && have.class() == c.class() }) {
			out.callables = append(slices.Clip(out.callables), c)
		}
	}
	return &out
}
