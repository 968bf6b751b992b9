package taint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/syntax"
)

const maxAncestors = 32

// class is a class statement that has run.
type class struct {
	body *frame
	// order is the class and its ancestors in the snapshot, as attributes are looked up.
	order []*program.Scope
	// library is the first ancestor that the snapshot does not define.
	library *symbol
	// typical is an instance as its methods may find it.
	typical *value
	// fields is filled by fieldSafety.
	fields map[string]safety
}

func (f *frame) defineClass(n *syntax.Node) *value {
	scope := f.scope.Module.ScopeOf(n)
	c := &class{body: f.newFrame(scope, f), order: []*program.Scope{scope}}
	for _, expression := range scope.Params() {
		base := f.eval(expression)
		if parent := f.classes[base.def()]; parent != nil {
			// A shared ancestor comes after all that derive from it.
			c.order = slices.DeleteFunc(c.order, func(s *program.Scope) bool { return s != scope && slices.Contains(parent.order, s) })
			c.order = append(c.order, parent.order...)
			c.library = cmp.Or(c.library, parent.library)
		} else if expression.Kind != syntax.Keyword && base.name.String() != "object" {
			c.library = cmp.Or(c.library, base.name)
		}
	}
	c.order = c.order[:min(len(c.order), maxAncestors)]
	f.classes[scope] = c
	c.body.run()
	return referring(reference{callables: []callable{{def: scope, env: f}}})
}

// inherited looks a name up in a class and its ancestors, beginning behind after if that is set.
func (a *Analysis) inherited(scope *program.Scope, name string, after *program.Scope) *value {
	c := a.classes[scope]
	if c == nil {
		return nil
	}
	for _, ancestor := range c.order[slices.Index(c.order, after)+1:] {
		if variable := ancestor.Variables[name]; variable != nil {
			if v := a.classes[ancestor].body.state.vars[variable.Slot]; v != nil {
				return v
			}
		}
	}
	return nil
}

// class returns the class of which v is an instance, or that v is.
func (v *value) class() *program.Scope {
	if v.is(object) {
		return v.box.class
	}
	if def := v.def(); def.IsClass() {
		return def
	}
	return nil
}

// attribute evaluates v.name.
func (f *frame) attribute(v *value, name string, n *syntax.Node) *value {
	if v.reference != nil && v.module != nil {
		if member := f.moduleMember(v, name); member != nil {
			return member
		}
	}
	if v.is(object) && v.box.field(name) != nil {
		if name == "data" && strings.HasPrefix(v.name.String(), "rest_framework.serializers.") {
			return f.attribute(v, "validated_data", n)
		}
		return v.box.field(name)
	}
	if v.is(object) && len(v.box.others) > 0 {
		return f.attributeOfEach(v, name, n)
	}
	if method := f.recordMethod(v, name, n); method != nil {
		return method
	}
	scope := v.class()
	member := f.inherited(scope, name, nil)
	if member != nil && member.def() == nil && f.program.Stored(name) {
		key := classVariable(scope, name)
		f.read[key], member = true, join(member, f.written[key])
	}
	if member != nil && (len(v.flows) == 0 || member.def() != nil) {
		return f.bound(member, v, n)
	}
	if c := f.classes[scope]; member == nil && c != nil && c.library == nil && v.is(object) && !v.box.inexact {
		if computed := f.callMethod(v, "__getattr__", n, argument{value: constantOf(name)}); computed != nil {
			return computed
		}
	}
	out := f.field(f.part(v, "."+name), name)
	out.name = f.member(v, name)
	if text, fixed := libraryConstants[out.name.text]; fixed {
		return constantOf(text)
	}
	if c := f.classes[scope]; c != nil && c.library != nil && v.name == nil {
		out.name = c.library.child(name)
	}
	if out.tainted() {
		out.test = f.addressTest(out, name)
	}
	if v.perRequest() {
		return f.leftBehind(out.name.text, out)
	}
	if v.isRequest() && out.name.Source == nil {
		out = f.leftBehind("request."+name, out)
	}
	entry := out.name.Entry
	if out = f.sourced(out, n); out.tainted() {
		out = f.constrained(out, v, name, n)
	}
	return f.sanitized(entry, &call{}, out)
}

// attributeOfEach evaluates v.name for every class that v may be of.
func (f *frame) attributeOfEach(v *value, name string, n *syntax.Node) *value {
	var all *value
	for _, class := range append([]*program.Scope{v.box.class}, v.box.others...) {
		b := *v.box
		b.class, b.others = class, nil
		one := *v
		one.box = &b
		all = join(all, f.attribute(&one, name, n))
	}
	return all
}

// setter returns the method that a property runs on assignment, bound to v; nil if there is none.
func (f *frame) setter(v *value, name string) *callable {
	property := f.inherited(v.class(), name, nil)
	if property == nil || !property.def().IsMethod() {
		return nil
	}
	getter := property.callables[0]
	for _, n := range cmp.Or(getter.def.Parent.Variables[name], &program.Variable{}).Bindings {
		if def := getter.def.Module.ScopeOf(n); def.IsFunction() && def.Decorated("setter") {
			return &callable{def: def, env: getter.env, self: v}
		}
	}
	return nil
}

// isDictionary reports whether v's class derives from one. Its items are kept among its fields.
func (v *value) isDictionary() bool {
	name := strings.TrimSuffix(v.name.String(), "()")
	return v.class() != nil && v.is(object) && (name == "dict" || strings.HasSuffix(name, "Dict"))
}

// classVariable names what functions store in an attribute of a class.
func classVariable(class *program.Scope, name string) globalName {
	return globalName{class.Module, class.Name() + "." + name}
}

// bound returns a class's member as it is seen through an instance or the class.
func (f *frame) bound(member, through *value, n *syntax.Node) *value {
	def := member.def()
	if !def.IsFunction() {
		if through.is(object) && through.box.inexact || f.program.Stored(n.Text) || f.program.Mutated(n.Text) {
			return member.loosened()
		}
		return member
	}
	method := member.callables[0]
	switch {
	case def.Decorated("staticmethod"), method.self != nil:
		return member
	case def.Decorated("classmethod"):
		method.self = f.classValue(through.class())
	case through.is(object):
		method.self = through
	}
	if method.self != nil && (def.Decorated("property") || def.Decorated("cached_property")) {
		return f.invoke(method, &call{node: n})
	}
	return referring(reference{callables: []callable{method}})
}

// shown returns str(v) if v's class says what that is, and otherwise v.
func (f *frame) shown(v *value, n *syntax.Node) *value {
	if !v.tainted() {
		return v
	}
	return cmp.Or(f.callMethod(v, "__str__", n), v)
}

func (a *Analysis) classValue(scope *program.Scope) *value {
	c := a.classes[scope]
	if c == nil {
		return unknown
	}
	return referring(reference{callables: []callable{{def: scope, env: c.body.parent}}})
}

// specialMethod returns a method that Python itself calls, bound to v; nil if v's class lacks it.
func (f *frame) specialMethod(v *value, name string) *callable {
	if !v.is(object) {
		return nil
	}
	member := f.inherited(v.box.class, name, nil)
	if member == nil || !member.def().IsFunction() {
		return nil
	}
	return &callable{def: member.def(), env: member.callables[0].env, self: v}
}

// callMethod calls a special method if v's class defines it, and returns nil otherwise.
func (f *frame) callMethod(v *value, name string, n *syntax.Node, args ...argument) *value {
	method := f.specialMethod(v, name)
	if method == nil {
		return nil
	}
	return f.invoke(*method, &call{node: n, args: args})
}

// iterable evaluates what a loop runs over.
func (f *frame) iterable(n *syntax.Node) *value {
	v := f.eval(n)
	return cmp.Or(f.callMethod(v, "__iter__", n), v)
}

// blank returns an instance with no fields.
func (a *Analysis) blank(scope *program.Scope, inexact bool) *value {
	v := boxed(box{shape: object, class: scope, inexact: inexact})
	if c := a.classes[scope]; c != nil && c.library != nil {
		v.name = c.library.child("()")
	}
	return v
}

func (f *frame) instantiate(scope *program.Scope, c *call) *value {
	self := f.blank(scope, false)
	self.reference = &reference{site: f.at(c.node)}
	if isEnum(scope) {
		f.assume(f.settled(c.value("0"))) // any value but a member's raises
		return self
	}
	if base := cmp.Or(f.classes[scope], &class{}).library; base != nil && f.inherited(scope, "__init__", nil) == nil && f.inherited(scope, "find_class", nil) == nil {
		f.checkCall(base.Entry, c) // an unpickler that chooses its own classes is no longer the library's
	}
	if made := f.initialized(self, "__init__", c); made != nil {
		return made
	}
	if of := f.model(scope); of != nil {
		f.writeAll(of, c)
	}
	if isException(strings.TrimSuffix(self.name.String(), "()")) {
		self = withArguments(self, c)
	}
	self.box.tuple = self.name.String() == "typing.NamedTuple()"
	self = f.filled(self, scope.Node.Text, f.declaredFields(scope), c)
	return cmp.Or(f.initialized(self, "__post_init__", &call{node: c.node}), self)
}

// initialized returns self as one of its methods leaves it; nil if it has no such method.
func (f *frame) initialized(self *value, name string, c *call) *value {
	method := f.specialMethod(self, name)
	if method == nil {
		return nil
	}
	inner := *c
	inner.receiverNode = nil
	f.invoke(*method, &inner)
	return cmp.Or(inner.receiverAfter, self)
}

// filled returns a data class, a model or a named tuple, which take their fields as arguments.
func (f *frame) filled(self *value, class string, declared []string, c *call) *value {
	fields := *self.box
	if fields.tuple && !slices.ContainsFunc(c.args, func(arg argument) bool { return arg.spread }) {
		for _, name := range declared {
			fields = fields.withField(name, unknown) // fixes the order
		}
	}
	for i, arg := range c.args {
		v := arg.value.withStep(f.at(c.node), "is stored in a ", class)
		switch {
		case arg.spread && len(declared) > 0:
			self.flows = union(self.flows, v.allFlows())
		case arg.keyword != "":
			fields = fields.withField(arg.keyword, v)
		case i < len(declared):
			fields = fields.withField(declared[i], v)
		}
	}
	return self.holding(fields)
}

// declaredFields returns the annotated names of a class, those of its ancestors first.
func (a *Analysis) declaredFields(scope *program.Scope) []string {
	var names []string
	for _, ancestor := range slices.Backward(cmp.Or(a.classes[scope], &class{}).order) {
		for _, n := range ancestor.Body().Kids {
			if n.Kind == syntax.Annotated && len(names) < maxParts && !slices.Contains(names, n.Kids[0].Text) {
				names = append(names, n.Kids[0].Text)
			}
		}
	}
	return names
}

// typical returns an instance as code that did not make it may find it: initialised, and perhaps changed since.
func (a *Analysis) typical(scope *program.Scope) *value {
	c := a.classes[scope]
	if c == nil {
		return unknown
	}
	if c.typical == nil {
		c.typical = a.blank(scope, true)
		a.prepare(c, "__init__")
		if base := c.library.String(); strings.Contains(base, "View") || strings.HasPrefix(base, "tornado.") {
			for _, name := range preparers {
				a.prepare(c, name)
			}
		}
	}
	return c.typical.copied()
}

// prepare runs a method, if the class has it, on its typical instance.
func (a *Analysis) prepare(c *class, name string) {
	method := a.inherited(c.order[0], name, nil)
	if method == nil || !method.def().IsFunction() || len(method.def().Params()) == 0 {
		return
	}
	f := a.newFrame(method.def(), method.callables[0].env)
	f.handler = a.handlers[f.scope]
	f.bindParameters()
	f.state.vars[0] = c.typical
	if a.budgeted(f); f.state.vars[0].is(object) {
		c.typical = f.state.vars[0].leavingFunction().loosened()
	}
}

// superCall evaluates the callee of super().name(...), and makes self the receiver of c.
func (f *frame) superCall(callee *syntax.Node, c *call) *value {
	if !f.scope.IsMethod() || len(f.scope.Params()) == 0 {
		return unknown
	}
	first := *f.scope.Params()[0]
	first.Kind, first.Kids = syntax.Name, nil
	self := f.load(&first)
	if member := f.inherited(cmp.Or(self.class(), f.scope.Parent), callee.Text, f.scope.Parent); member != nil {
		c.receiver, c.receiverNode = self, &first
		return f.bound(member, self, callee)
	}
	c.method = ""
	return &value{name: f.member(self, callee.Text)}
}
