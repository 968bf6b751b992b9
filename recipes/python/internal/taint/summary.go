package taint

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"slices"

	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/rules"
	"github.com/custody/custody/recipes/python/internal/syntax"
)

// A function is run once for each distinct picture of its arguments. The work
// spent on it decides how coarse those pictures are, which keeps the total linear.
const (
	exactWork     = 3000  // until then, constants and the layout of containers count
	taintedWork   = 30000 // the same, for calls that carry a request's input
	slightWork    = 40    // a run that costs less is cheaper to repeat than to keep
	coarseFactor  = 20    // times those, after which no new picture is tried
	maxInnerSteps = 8     // of a trail, kept from inside a summarised call
)

// function is what has been learnt about a function or class of the snapshot.
type function struct {
	entry  *rules.Entry
	result *symbol
	// wrapper is what its decorators make of it, once that has been asked.
	wrapper *value
	// abstract: the body is a placeholder for a subclass's.
	abstract   bool
	vetsPlaces bool
	running    bool
	work       int
	summaries  map[pictureKey]*summary
}

// outcome is what a call does for its caller.
type outcome struct {
	// result is nil if the call never returns.
	result *value
	// mutated holds, by parameter, the arguments that were changed in place.
	mutated []*value
	facts   []fact
	thrown  []*value
	relays  []relay
}

// summary is an outcome in terms of the inputs of the call that gave it.
type summary struct {
	outcome
	inputs
}

// inputs lists the identities and trails in a call's arguments, in the order of its picture.
type inputs struct {
	data   []*datum
	trails []*step
}

func (a *Analysis) function(def *program.Scope) *function {
	info := a.functions[def]
	if info == nil {
		info = &function{abstract: def.IsMethod() && isPlaceholder(def), vetsPlaces: a.vetsPlaces(def), summaries: map[pictureKey]*summary{}}
		a.functions[def] = info
	}
	return info
}

func isPlaceholder(def *program.Scope) bool {
	body := def.Body().Kids
	return def.Decorated("abstractmethod") || len(body) > 0 && string(def.Module.File.Source(body[len(body)-1])) == "..." || slices.ContainsFunc(body, func(n *syntax.Node) bool {
		return n.Kind == syntax.Raise && n.Kids[0].Last() == "NotImplementedError"
	})
}

// summarized returns the outcome of a call, or nil if the function has had its share of work.
func (f *frame) summarized(callee callable, args []argument, site *syntax.Node) *outcome {
	info, allowed := f.function(callee.def), exactWork
	values := make([]*value, len(args))
	for i, arg := range args {
		values[i] = arg.value.leavingFunction().withStep(f.at(site), "is passed to ", callee.def.Node.Text)
		if values[i].has(isRemote) {
			allowed = taintedWork
		}
	}
	picture := f.picture(callee.def, values)
	found := info.summaries[picture.digest()]
	coarse := found == nil && info.work > allowed
	if coarse {
		for i, v := range values {
			values[i] = v.coarse()
		}
		picture = f.picture(callee.def, values)
		found = info.summaries[picture.digest()]
	}
	var out *outcome
	switch {
	case found != nil:
		out = found.applied(picture.inputs)
	case info.work > allowed*coarseFactor || callee.def.IsClosure() && info.work > allowed*4:
		return nil
	default:
		key, before := picture.digest(), info.work
		out = f.runCall(callee, values, site)
		switch {
		case callee.def.IsClosure(), f.work > entryWork: // a closure also reads variables that are not in the picture
		case info.work-before <= slightWork && !coarse:
			info.work = before
		default:
			info.summaries[key] = summaryOf(out, picture.inputs)
		}
	}
	if !coarse {
		return out
	}
	// The callee saw only an outline of each argument, so its changes add to what the caller knows.
	merged := *out
	merged.mutated = slices.Clone(out.mutated)
	for i, v := range out.mutated {
		if v != nil {
			merged.mutated[i] = join(args[i].value, v)
		}
	}
	return &merged
}

// coarse keeps of v only what most often decides a finding.
func (v *value) coarse() *value {
	if _, isFlag := v.constant.(bool); isFlag || v.def() != nil {
		return v
	}
	out := &value{flows: v.collapsed().flows, datum: v.datum}
	if v.name != nil && !v.name.anonymous() && len(v.name.text) < 40 {
		out.name = v.name
	}
	if v.is(object) {
		kept := box{shape: object, class: v.box.class, inexact: true}
		for i, field := range v.box.items {
			if field.tainted() || field.name.String() == "request" {
				kept = kept.withField(v.box.names[i], field.collapsed())
			}
		}
		out.flows, out.box = v.flows, kept.sealed()
	} else if v.tainted() && v.box != nil && (v.box.tuple || v.is(mapping)) { // *args and **kwargs, whose parts go separate ways
		out.flows, out.box = v.flows, v.box.mapped(func(part *value) *value { return &value{flows: part.collapsed().flows, datum: part.datum} })
	}
	return out
}

func (f *frame) runCall(callee callable, values []*value, site *syntax.Node) *outcome {
	inner := f.newFrame(callee.def, callee.env)
	inner.serving, inner.given = f.servedBy(callee.def), values
	params := callee.def.Params()
	for i, param := range params {
		inner.bind(param.Text, inner.annotated(param, f.typed(param, values[i])))
	}
	info, before := f.function(callee.def), f.work
	info.running = true
	f.depth++
	inner.caller, inner.calledAt = f, site
	inner.run()
	inner.caller = nil
	f.depth--
	info.running = false
	info.work += f.work - before

	if inner.returns == nil && !callee.def.Generator {
		return &outcome{thrown: inner.thrown, relays: inner.relays}
	}
	out := &outcome{result: inner.resultValue(), facts: inner.state.facts, thrown: inner.thrown, relays: inner.relays}
	for _, slot := range inner.mutated {
		v := inner.state.vars[slot]
		// A parameter that was rebound no longer names the caller's object.
		if variable := callee.def.Variables[params[slot].Text]; v != nil && (len(variable.Bindings) == 1 || v.datum == values[slot].datum) {
			if out.mutated == nil {
				out.mutated = make([]*value, len(params))
			}
			out.mutated[slot] = v
		}
	}
	return out
}

// resultValue returns what a finished frame gives its caller.
func (f *frame) resultValue() *value {
	result := cmp.Or(f.result, unknown)
	if f.scope.Generator && !f.scope.Decorated("contextmanager") && !f.scope.Decorated("asynccontextmanager") {
		return boxed(box{rest: result.loosened(), generated: true})
	}
	yes, no := cmp.Or(f.ifTrue, &state{}).facts, cmp.Or(f.ifFalse, &state{}).facts
	if len(yes)+len(no) == 0 || result.constant != nil {
		return result
	}
	tested := *result
	tested.test = &test{yes, both(no, f.implied(result, false))}
	return &tested
}

// picture is a description of values that is equal wherever the analysis would treat them alike.
type picture struct {
	inputs
	key []byte
	ids map[any]int
	// loose leaves out what may keep changing in a loop without mattering.
	loose bool
}

// pictureKey is a picture's digest, which is long enough for no two to share it.
type pictureKey [2]uint64

var pictureSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func (p *picture) digest() pictureKey {
	return pictureKey{maphash.Bytes(pictureSeeds[0], p.key), maphash.Bytes(pictureSeeds[1], p.key)}
}

// picture describes a call. Its key holds only until the next picture is made.
func (f *frame) picture(callee *program.Scope, values []*value) *picture {
	p, route := &picture{ids: f.ids, key: f.scratch[:0]}, f.servedBy(callee)
	p.flags(route.fixedPath, route.unowned, route.near, route.Anyone, route.Careless, route.SignedIn, route.Changes)
	for _, v := range values {
		p.value(v)
	}
	f.work, f.scratch = f.work+len(p.key)/64, p.key
	return p
}

// equivalent reports whether another pass over a loop with w in place of v would find nothing new.
func (a *Analysis) equivalent(v, w *value) bool {
	if v == w {
		return true
	}
	p, q := picture{ids: a.ids, loose: true}, picture{ids: a.ids, loose: true}
	p.value(v)
	q.value(w)
	return bytes.Equal(p.key, q.key)
}

func (p *picture) numbers(numbers ...uint64) {
	for _, n := range numbers {
		p.key = binary.AppendUvarint(p.key, n)
	}
}

func (p *picture) flags(flags ...bool) {
	var bits byte
	for _, flag := range flags {
		if bits <<= 1; flag {
			bits++
		}
	}
	p.key = append(p.key, bits)
}

func (p *picture) strings(texts ...string) {
	p.numbers(uint64(len(texts)))
	for _, text := range texts {
		p.numbers(uint64(len(text)))
		p.key = append(p.key, text...)
	}
}

func (p *picture) identity(pointer any) {
	id, seen := p.ids[pointer]
	if !seen {
		id = len(p.ids)
		p.ids[pointer] = id
	}
	p.numbers(uint64(id))
}

func (p *picture) value(v *value) {
	if v == nil {
		p.flags()
		return
	}
	text, fixed := v.printed()
	_, isText := v.str()
	p.flags(true, fixed, isText, v.box != nil, v.reference != nil && !p.loose, v.datum != nil && !p.loose)
	p.numbers(uint64(len(v.flows)))
	for _, fl := range v.flows {
		p.identity(fl.source)
		p.numbers(uint64(fl.safe), uint64(fl.escaped), uint64(fl.without))
		p.flags(fl.vague, fl.guessed, fl.composed, fl.normalized, fl.row)
		p.trails = append(p.trails, fl.trail)
	}
	if v.datum != nil {
		p.data = append(p.data, v.datum)
	}
	if p.strings(text); !p.loose {
		p.details(v)
	}
	if b := v.box; b != nil {
		p.identity(b.class)
		p.numbers(uint64(len(b.others)))
		for _, class := range b.others {
			p.identity(class)
		}
		p.flags(b.tuple, b.inexact, b.generated, b.named)
		p.numbers(uint64(b.shape), uint64(len(b.items)))
		p.strings(b.names...)
		for _, item := range b.items {
			p.value(item)
		}
		p.value(b.rest)
		p.value(b.keys)
	}
}

func (p *picture) details(v *value) {
	p.strings(v.text, v.name.String())
	p.strings(v.options...)
	if v.datum != nil {
		p.flags(v.datum.isHost())
	}
	if v.reference == nil {
		return
	}
	p.strings(v.mark, v.pattern, v.file)
	p.identity(v.module)
	p.identity(v.partial)
	p.numbers(uint64(len(v.callables)))
	for _, c := range v.callables {
		p.identity(c.def)
		if c.def.IsClosure() {
			p.identity(c.env)
		}
		if c.self != nil && c.self.tainted() {
			p.identity(c.self)
		}
	}
}
