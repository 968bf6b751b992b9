package taint

import (
	"cmp"
	"slices"

	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/syntax"
)

// frame is one run through a scope.
type frame struct {
	*Analysis
	scope *program.Scope
	// parent is the frame in which the scope was defined.
	parent *frame
	state  *state
	// handler is set when the framework itself made the call.
	handler *program.Handler
	serving serving

	// The states that leave by each way out.
	returns, raises, breaks, continues *state
	catching                           bool
	loopDepth                          int

	// given are the arguments, if a function of the snapshot made the call; relays are those that reach a sink.
	given  []*value
	relays []relay
	// caller made that call at calledAt, and is set only until it returns.
	caller   *frame
	calledAt *syntax.Node

	// thrown holds the exceptions with input in them that nothing has caught yet.
	thrown []*value

	// uploads holds the input that was saved to files, by the source text of their paths.
	uploads map[string]*value

	// statement is the expression statement that is being evaluated.
	statement *syntax.Node

	result *value
	// ifTrue and ifFalse stand for the returns whose value may be true, or false.
	ifTrue, ifFalse *state
	// mutated holds the slots of the variables whose objects were changed in place.
	mutated []int
}

// serving is what callees need to know of the route on whose behalf they run.
type serving struct {
	fixedPath, unowned bool
	program.Access
	// near: the handler called this function, or did so through helpers in the same file.
	near bool
}

func (f *frame) servedBy(callee *program.Scope) serving {
	route := f.serving
	route.near = f.handler != nil || route.near && callee.Module == f.scope.Module
	return route
}

// state is what holds at one point of a frame.
type state struct {
	// vars is indexed by slot; nil is unbound.
	vars  []*value
	facts []fact
	// dead: no run gets here.
	dead bool
}

func (a *Analysis) newFrame(scope *program.Scope, parent *frame) *frame {
	return &frame{Analysis: a, scope: scope, parent: parent, state: &state{vars: make([]*value, len(scope.Variables))}}
}

func (f *frame) at(n *syntax.Node) program.Site { return program.Site{Scope: f.scope, Node: n} }

// fork returns a copy of the current state.
func (f *frame) fork() *state { return f.clone(f.state) }

func (a *Analysis) clone(s *state) *state {
	a.work += len(s.vars) / 64
	return &state{slices.Clone(s.vars), s.facts, s.dead}
}

// merge makes into stand for other too, and returns it. Either may be nil; other is not kept.
func (a *Analysis) merge(into, other *state) *state {
	switch {
	case other == nil || other.dead && into != nil:
		return into
	case into == nil || into.dead:
		return a.clone(other)
	}
	a.work += len(into.vars) / 64
	for i, v := range other.vars {
		if into.vars[i] != v {
			into.vars[i] = a.correlated(join(into.vars[i], v), onPath{into.vars[i], into.facts}, onPath{v, other.facts})
			a.work++
		}
	}
	into.facts = a.either(into.facts, other.facts)
	return into
}

func (s *state) assume(facts []fact) {
	if len(facts) == 0 {
		return
	}
	s.facts = both(s.facts, facts)
	for i, v := range s.vars {
		s.vars[i] = checked(v, facts)
	}
}

func (f *frame) assume(facts []fact) { f.state.assume(facts) }

// split narrows the current state to the runs in which condition is true, and returns the state of the others.
func (f *frame) split(condition *value) *state {
	otherwise := f.fork()
	if truth, known := condition.truth(); known {
		f.state.dead, otherwise.dead = f.state.dead || !truth, otherwise.dead || truth
		return otherwise
	}
	f.assume(f.implied(condition, true))
	otherwise.assume(f.implied(condition, false))
	return otherwise
}

// owner returns the frame that holds a name which is read here, and its variable; nil for a builtin or an unbound name.
func (f *frame) owner(name string) (*frame, *program.Variable) {
	for at := f; at != nil; at = at.parent {
		if at.scope.Global(name) {
			at = f.moduleFrame(f.scope.Module)
		}
		v := at.scope.Variables[name]
		if v != nil && (at == f || !at.scope.IsClass()) && (at.state.vars[v.Slot] != nil || at.scope.Parent == nil && at != f) {
			return at, v
		}
	}
	return nil, nil
}

func (f *frame) load(n *syntax.Node) *value {
	switch owner, variable := f.owner(n.Text); {
	case owner == f:
		if variable.Shared {
			return f.state.vars[variable.Slot].loosened()
		}
		return f.state.vars[variable.Slot]
	case owner == nil:
		return f.unbound(n)
	case owner.scope.Parent == nil:
		return f.global(owner.scope.Module, n.Text)
	case len(variable.Bindings) > 1 || f.program.Mutated(n.Text):
		return owner.state.vars[variable.Slot].loosened()
	default:
		return owner.state.vars[variable.Slot]
	}
}

func (f *frame) bind(name string, v *value) {
	if len(v.flows) > 0 && v.datum == nil { // a check needs an identity to attach to
		v = v.copied()
	}
	if variable := f.scope.Variables[name]; variable != nil {
		f.state.vars[variable.Slot] = v
		return
	}
	switch owner, variable := f.owner(name); {
	case owner == nil:
	case owner.scope.Parent == nil:
		f.storeGlobal(owner.scope.Module, name, v)
	default:
		owner.state.vars[variable.Slot] = join(owner.state.vars[variable.Slot], v)
	}
}

// assign binds a target to a value.
func (f *frame) assign(target *syntax.Node, v *value) {
	switch target.Kind {
	case syntax.Name:
		f.bind(target.Text, v)
	case syntax.Attr:
		f.storeAttribute(target.Kids[0], target.Text, v)
	case syntax.Index:
		f.storeItem(target, v)
	case syntax.Tuple, syntax.List:
		f.unpack(target.Kids, v)
	case syntax.Star:
		f.assign(target.Kids[0], v)
	}
}

func (f *frame) unpack(targets []*syntax.Node, v *value) {
	star := slices.IndexFunc(targets, func(n *syntax.Node) bool { return n.Kind == syntax.Star })
	for i, target := range targets {
		switch {
		case v.is(mapping):
			f.assign(target, v.element())
		case star < 0 || i < star:
			f.assign(target, f.item(v, constantOf(int64(i))))
		case i > star:
			f.assign(target, f.item(v, constantOf(int64(i-len(targets)))))
		default:
			end := constantOf(none{})
			if i+1 < len(targets) {
				end = constantOf(int64(i + 1 - len(targets)))
			}
			f.assign(target, f.slice(v, constantOf(int64(i)), end))
		}
	}
}

func (f *frame) storeAttribute(holder *syntax.Node, name string, v *value) {
	old := f.eval(holder)
	if of := f.relationOf(old); of != nil && v.tainted() {
		f.write(of, name, v, holder)
	}
	if old.name != nil && v.tainted() {
		for _, sink := range old.name.child(name).Stores {
			f.reach(sink, v, holder, name)
		}
	}
	if old.isRequest() && old.name.child(name).Source == nil {
		f.leaveBehind(globalName{name: "request." + name}, plainInput(v))
	} else if old.perRequest() {
		f.leaveBehind(globalName{name: old.name.child(name).text}, v.leavingFunction())
	}
	switch {
	case old.ref().module != nil:
		f.storeGlobal(old.module, name, v)
	case old.def().IsClass():
		f.leaveBehind(classVariable(old.def(), name), v.leavingFunction())
	case old.def() != nil:
	case old.is(object) && f.setter(old, name) != nil:
		f.invoke(*f.setter(old, name), &call{node: holder, receiver: old, receiverNode: holder, args: []argument{{value: v}}})
	case old.is(object):
		f.mutate(holder, old.holding(old.box.withField(name, v)))
	case old.box == nil:
		f.mutate(holder, old.holding(box{shape: object}.withField(name, v)))
	}
}

func (f *frame) storeItem(target *syntax.Node, v *value) {
	holder := target.Kids[0]
	old, key := f.eval(holder), f.eval(target.Kids[1])
	f.checkHeader(target, old, key, v)
	f.checkKept(target, old, key, v)
	if old.name != nil && len(old.name.Stores) > 0 {
		for _, sink := range old.name.Stores {
			f.reach(sink, key, target, old.name.text)
			f.reach(sink, v, target, old.name.text)
		}
		if name, fixed := key.str(); fixed && old.isSession() {
			f.leaveBehind(globalName{name: sessionKey(name)}, plainInput(v))
		}
		return
	}
	switch {
	case old.name.String() == "os.environ" && !slices.ContainsFunc(v.allFlows(), isRemote): // it is a source already
	case target.Kids[1].Kind == syntax.Slice && old.is(sequence):
		f.mutate(holder, old.holding(old.box.shuffled().extended(v)))
	case f.specialMethod(old, "__setitem__") != nil:
		f.invoke(*f.specialMethod(old, "__setitem__"), &call{node: target, receiver: old, receiverNode: holder, args: []argument{{value: key}, {value: v}}})
	case old.is(sequence), old.is(mapping), old.isDictionary():
		f.mutate(holder, old.holding(old.box.stored(key, v)))
	case old.box == nil:
		f.mutate(holder, old.holding(box{shape: mapping, rest: unknown}.stored(key, v)))
	}
}

// mutate records that the object which n names now has the content of v.
func (f *frame) mutate(n *syntax.Node, v *value) {
	if n.Is(syntax.Call) && n.Kids[0].Kind == syntax.Attr && n.Last() == "setdefault" && len(n.Kids) > 1 {
		n = &syntax.Node{Kind: syntax.Index, Start: n.Start, End: n.End, Kids: []*syntax.Node{n.Kids[0].Kids[0], n.Kids[1]}}
	}
	if n == nil || !isPlace(n) {
		return
	}
	switch n.Kind {
	case syntax.Attr:
		f.storeAttribute(n.Kids[0], n.Text, v)
	case syntax.Index:
		f.storeItem(n, v)
	default:
		f.bind(n.Text, v)
		if variable := f.scope.Variables[n.Text]; variable != nil {
			f.markMutated(variable.Slot)
		}
	}
	f.work += len(f.state.vars) / 64
	for slot, alias := range f.state.vars {
		switch {
		case alias == nil || alias == v || alias.box == nil:
			continue
		case alias.datum == v.datum:
			f.state.vars[slot] = v
		case v.tainted() && alias.box.outdatedBy(v):
			f.work += alias.box.size
			f.state.vars[slot] = alias.refreshed(v)
		default:
			continue
		}
		f.markMutated(slot)
	}
}

func (f *frame) markMutated(slot int) {
	if f.scope.IsFunction() && slot < len(f.scope.Params()) && !slices.Contains(f.mutated, slot) {
		f.mutated = append(f.mutated, slot)
	}
}

// isPlace reports whether n is a short chain of attributes and items, which is cheap to evaluate again.
func isPlace(n *syntax.Node) bool {
	for range 5 {
		if n.Kind != syntax.Attr && n.Kind != syntax.Index {
			break
		}
		n = n.Kids[0]
	}
	return n.Kind == syntax.Name
}

// run goes through the scope's body. Afterwards the state is that of all normal exits.
func (f *frame) run() {
	f.exec(f.scope.Body())
	if !f.state.dead {
		f.leave(constantOf(none{}))
	}
	f.state = cmp.Or(f.returns, f.state)
}
