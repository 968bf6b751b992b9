package taint

import (
	"cmp"
	"slices"

	"github.com/custody/custody/recipes/python/internal/program"
)

// Past these sizes a container forgets which part is where, which bounds the cost of every operation on it.
const (
	maxParts = 64
	maxSize  = 192
)

type shape uint8

const (
	sequence shape = iota // list, tuple, set or iterator
	mapping
	object
)

// box is the content of a container or an object.
type box struct {
	shape shape
	tuple bool
	// generated: a generator yields the elements, so a framework streams them rather than sending JSON.
	generated bool
	// filled: something was put in it and nothing taken out.
	filled bool
	// inexact: the object may be of a subclass, and other methods may have run on it.
	inexact bool
	// named: the keys are the fields of a model, so input in the whole is not in them.
	named bool
	class *program.Scope
	// others are further classes that the object may be of.
	others []*program.Scope
	// items are the leading elements of a sequence, or the values of the named fields.
	items []*value
	names []string
	// rest stands for all other elements or values; nil if there are none.
	rest *value
	// keys stands for the keys that are not constant.
	keys *value
	each *quantified

	flows []flow // of all parts
	size  int
}

// quantified is what follows when all, some or none of a comprehension's elements are true.
type quantified struct{ all, some, none []fact }

func boxed(b box) *value { return &value{box: b.sealed(), datum: &datum{}} }

func sequenceOf(items ...*value) *value { return boxed(box{items: items}) }

func manyOf(element *value) *value { return boxed(box{rest: element.loosened()}) }

// holding returns v, the same object, with other content.
func (v *value) holding(b box) *value {
	out := *v
	out.box, out.constant, out.test = b.sealed(), nil, nil
	if out.datum == nil {
		out.datum = &datum{}
	}
	return &out
}

func (v *value) is(s shape) bool { return v.box != nil && v.box.shape == s }

// exact returns the elements of a sequence whose length is known.
func (v *value) exact() ([]*value, bool) {
	if v.is(sequence) && v.box.rest == nil {
		return v.box.items, true
	}
	return nil, false
}

func (b box) sealed() *box {
	if len(b.items) > maxParts {
		for _, item := range b.items[maxParts:] {
			b.rest = join(b.rest, item.collapsed().loosened())
		}
		b.items, b.names = b.items[:maxParts:maxParts], b.names[:min(len(b.names), maxParts)]
	}
	b.flows, b.size = nil, 1
	for _, parts := range [][]*value{b.items, {b.rest, b.keys}} {
		for _, part := range parts {
			if part == nil {
				continue
			}
			b.flows = union(b.flows, part.allFlows())
			if b.size++; part.box != nil {
				b.size += part.box.size
			}
		}
	}
	if b.size > maxSize {
		return b.mapped((*value).collapsed)
	}
	return &b
}

func (b box) mapped(change func(*value) *value) *box {
	b.items = slices.Clone(b.items)
	for i, item := range b.items {
		b.items[i] = change(item)
	}
	if b.rest != nil {
		b.rest = change(b.rest)
	}
	if b.keys != nil {
		b.keys = change(b.keys)
	}
	return b.sealed()
}

// has reports whether some part fits.
func (b *box) has(fits func(*value) bool) bool {
	return slices.ContainsFunc(b.items, fits) || b.rest != nil && fits(b.rest) || b.keys != nil && fits(b.keys)
}

// outdatedBy reports whether an earlier state of the object v is among the parts, at any depth.
func (b *box) outdatedBy(v *value) bool {
	outdated := func(part *value) bool {
		return part != nil && part != v && part.box != nil && (part.datum == v.datum || part.box.outdatedBy(v))
	}
	return v.datum != nil && (outdated(b.rest) || slices.ContainsFunc(b.items, outdated))
}

// refreshed returns v with changed in the place of its earlier states.
func (v *value) refreshed(changed *value) *value {
	switch {
	case v.box != nil && v.datum == changed.datum:
		return changed
	case v.box == nil || !v.box.outdatedBy(changed):
		return v
	}
	b := v.box.mapped(func(part *value) *value { return part.refreshed(changed) })
	b.rest = join(v.box.rest, b.rest) // it stands for other elements too
	return v.holding(*b)
}

// field returns the part with that name, or nil.
func (b *box) field(name string) *value {
	if i := slices.Index(b.names, name); i >= 0 {
		return b.items[i]
	}
	return nil
}

func (b box) withField(name string, v *value) box {
	if i := slices.Index(b.names, name); i >= 0 {
		b.items = slices.Clone(b.items)
		b.items[i] = v
		return b
	}
	b.names, b.items = append(slices.Clip(b.names), name), append(slices.Clip(b.items), v)
	return b
}

// any returns a value that stands for every element or value; nil if there is none.
func (b *box) any() *value {
	all := b.rest
	for _, item := range b.items {
		all = join(all, item)
	}
	return all
}

// shuffled forgets the positions and keys of the parts.
func (b box) shuffled() box {
	b.rest = cmp.Or(b.any(), unknown).loosened()
	b.items, b.names, b.filled = nil, nil, false
	return b
}

func (b box) appended(v *value) box {
	if b.filled = true; b.rest != nil {
		b.rest = join(b.rest, v)
	} else {
		b.items = append(slices.Clip(b.items), v)
	}
	return b
}

// stored returns the content after self[key] = v.
func (b box) stored(key, v *value) box {
	if b.filled = true; b.shape == sequence {
		if i, ok := b.position(key); ok {
			b.items = slices.Clone(b.items)
			b.items[i] = v
			return b
		}
		b = b.shuffled()
		return b.appended(v)
	}
	if name, ok := key.printed(); ok {
		return b.withField(name, v)
	}
	b = *b.mapped(func(old *value) *value { return join(old, v) })
	b.rest, b.keys = join(b.rest, v.loosened()), join(b.keys, key)
	return b
}

// position returns the place among the items that a constant index means.
func (b *box) position(index *value) (int, bool) {
	i, ok := index.integer()
	if index.constant == true {
		i = 1
	}
	ok = ok || index.constant == true || index.constant == false
	if i < 0 && b.rest == nil {
		i += len(b.items)
	}
	return i, ok && i >= 0 && i < len(b.items)
}

// loaded returns self[key], or nil if nothing is known to be there.
func (b *box) loaded(key *value) *value {
	if b.shape == sequence {
		if i, ok := b.position(key); ok {
			return b.items[i]
		}
		if i, ok := key.integer(); ok && i >= 0 {
			return b.rest
		}
		return b.any()
	}
	if name, ok := key.printed(); ok {
		return cmp.Or(b.field(name), b.rest)
	}
	if all := b.any(); all != nil {
		return all.loosened()
	}
	return nil
}

func joinBoxes(b, c *box) *box {
	if b == c {
		return b
	}
	out := box{
		shape: b.shape, tuple: b.tuple || c.tuple, class: cmp.Or(b.class, c.class), inexact: b.inexact || c.inexact || b.class != c.class,
		named: b.named && c.named, rest: join(b.rest, c.rest), keys: join(b.keys, c.keys),
	}
	for _, class := range slices.Concat(b.others, []*program.Scope{c.class}, c.others) {
		if class != nil && class != out.class && len(out.others) < maxCallables && !slices.Contains(out.others, class) {
			out.others = append(out.others, class)
		}
	}
	if b.shape == sequence {
		shared := min(len(b.items), len(c.items))
		for i := range shared {
			out.items = append(out.items, join(b.items[i], c.items[i]))
		}
		for _, item := range slices.Concat(b.items[shared:], c.items[shared:]) {
			out.rest = join(out.rest, item.loosened())
		}
		return out.sealed()
	}
	for i, name := range b.names {
		out.names, out.items = append(out.names, name), append(out.items, join(b.items[i], cmp.Or(c.field(name), c.rest, unknown)))
	}
	for i, name := range c.names {
		if b.field(name) == nil {
			out.names, out.items = append(out.names, name), append(out.items, join(c.items[i], cmp.Or(b.rest, unknown)))
		}
	}
	return out.sealed()
}

// element returns what iterating over v yields.
func (v *value) element() *value {
	var part *value
	if len(v.flows) > 0 && (v.box == nil || !v.box.named) {
		part = &value{flows: asRow(v.flows), datum: &datum{parent: v.datum, key: eachKey}}
	}
	switch {
	case v.is(sequence):
		part = join(part, v.box.any())
	case v.is(mapping):
		part = join(part, v.box.keys)
	case v.name != nil:
		part = &value{flows: asRow(v.flows), datum: cmp.Or(part, unknown).datum, name: v.name.child("[]")}
	}
	return cmp.Or(part, unknown).loosened()
}

// extended returns a sequence's content followed by the elements of more.
func (b box) extended(more *value) box {
	if !more.is(sequence) || len(more.flows) > 0 {
		b.rest = join(b.rest, more.element())
		return b
	}
	for _, item := range more.box.items {
		b = b.appended(item)
	}
	b.rest = join(b.rest, more.box.rest)
	return b
}

// updated returns a mapping's content after update(more).
func (b box) updated(more *value) box {
	if more.is(mapping) {
		for i, name := range more.box.names {
			b = b.withField(name, more.box.items[i])
		}
		if more.box.rest == nil && len(more.flows) == 0 {
			return b
		}
		return b.stored(more.element(), join(more.box.rest, &value{flows: more.flows}))
	}
	rest := &value{flows: more.allFlows(), datum: &datum{}}
	return b.stored(rest, rest)
}
