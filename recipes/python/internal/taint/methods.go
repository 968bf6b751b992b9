package taint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/custody/custody/recipes/python/internal/rules"
	"github.com/custody/custody/recipes/python/internal/syntax"
)

const configParser = "configparser.ConfigParser()"

// method evaluates the methods of the built-in types; nil for all others.
func (f *frame) method(c *call) *value {
	self := c.receiver
	if len(c.args) == 1 && self.class() == nil {
		if v := f.setOperation(c.method, self, c.args[0].value); v != nil {
			return v
		}
	}
	switch name := self.name.String(); {
	case name == configParser && self.is(mapping):
		return f.configMethod(self, c)
	case name == "io.StringIO()" || name == "io.BytesIO()":
		return f.bufferMethod(self, c)
	case (name == jinjaTemplate || name == djangoTemplate) && c.method == "render":
		return f.rendered(self, c)
	case c.method == "group" && self.ref().pattern != "" && len(c.args) > 0:
		return f.groups(self, c)
	case self.isSession() && (c.method == "get" || c.method == "pop"):
		return f.fromSession(c.value("0"), cmp.Or(c.find("1"), unknown).loosened())
	case c.method == "create" && c.receiverNode.Is(syntax.Attr) && c.receiverNode.Text == "objects":
		return f.created(c)
	case name == "re.compile()":
		return f.regexCall(c.method, self.ref().pattern, c, 0)
	case self.is(sequence):
		return f.sequenceMethod(self, c)
	case self.is(mapping), self.isDictionary() && c.method == "get":
		return f.mappingMethod(self, c)
	case self.class() != nil:
		return f.modelMethod(self, c)
	case !self.tainted() && self.name != nil && !self.name.anonymous() && !strings.ContainsAny(name, "([") && !isConstantName(c.receiverNode.Last()):
		return nil // a module
	}
	if self.tainted() {
		if verdict := f.check(self, c); verdict != nil {
			return verdict
		}
	}
	if v := foldString(self, c); v != nil {
		return v
	}
	if v := f.stringMethod(self, c); v != nil {
		return v
	}
	return f.untypedMethod(self, c)
}

func isConstantName(name string) bool { return name != "" && name == strings.ToUpper(name) }

// foldString evaluates methods of a constant string.
func foldString(self *value, c *call) *value {
	text, ok := self.str()
	if !ok {
		return nil
	}
	arg, hasArg := c.value("0").str()
	switch plain := len(c.args) == 0; {
	case plain && c.method == "lower":
		return constantOf(strings.ToLower(text))
	case plain && c.method == "upper":
		return constantOf(strings.ToUpper(text))
	case plain && c.method == "strip":
		return constantOf(strings.TrimSpace(text))
	case c.method == "encode", c.method == "decode":
		return self
	case !hasArg || len(c.args) > 1:
		return nil
	case c.method == "strip":
		return constantOf(strings.Trim(text, arg))
	case c.method == "startswith":
		return constantOf(strings.HasPrefix(text, arg))
	case c.method == "endswith":
		return constantOf(strings.HasSuffix(text, arg))
	case c.method == "split" && arg != "":
		var parts []*value
		for part := range strings.SplitSeq(text, arg) {
			parts = append(parts, constantOf(part))
		}
		return sequenceOf(parts...)
	}
	return nil
}

func (f *frame) stringMethod(self *value, c *call) *value {
	switch c.method {
	case "format":
		return f.format(self, c)
	case "format_map":
		spread := &call{args: []argument{{keyword: "**", value: c.value("0").flat()}}}
		return f.format(self, spread)
	case "join":
		if len(c.args) == 1 {
			return f.joined(self, c.value("0"))
		}
	case "lower", "upper", "casefold", "strip", "lstrip", "rstrip", "encode", "decode":
		out := *f.derived(self, sameKey)
		out.text = cmp.Or(self.text, strings.Join(self.strings(), ""))
		if len(self.strings()) > 1 {
			out.text = self.text
		}
		if stripped, _ := c.value("0").str(); strings.Contains(stripped, "/") && c.method != "rstrip" {
			return out.withSafety(safety{without: rules.LeadingSlash | rules.LeadingSlashes})
		}
		return &out
	case "replace":
		return f.replace(self, c)
	case "translate":
		return f.translated(self, c.value("0"))
	case "split":
		if separator, _ := c.value("0").str(); self.text != "" && (len(c.args) == 0 || separator == " ") {
			return f.words(self)
		} else if len(c.args) == 1 && len(separator) == 1 && self.tainted() {
			return f.derived(self, "(split "+separator+")").withFlows(func(fl *flow) {
				if separator == "/" && fl.without&rules.LeadingSlash != 0 && fl.without&rules.Token("/") != rules.Token("/") {
					fl.without |= rules.Relative
				}
				fl.without |= rules.Token(separator)
			})
		}
	}
	return nil
}

func (f *frame) replace(self *value, c *call) *value {
	old, oldFixed := c.value("0").str()
	replacement := c.value("1")
	if text, fixed := replacement.str(); fixed && oldFixed && len(c.args) == 2 {
		out := f.removed(self, rules.Token(old), text)
		if len(old) == 1 {
			out.datum = self.datum.child(withoutKey + old)
		}
		return out
	}
	if template, fixed := self.str(); fixed && oldFixed && old != "" {
		before, after, _ := strings.Cut(template, old)
		return f.concat(constantOf(before), replacement, constantOf(after)).loosened()
	}
	if len(c.positional()) < 2 {
		return nil
	}
	return &value{flows: union(self.allFlows(), unplaced(replacement).allFlows()), datum: &datum{}}
}

// translation evaluates str.maketrans, as far as it removes characters or is given a table.
func translation(c *call) *value {
	removed, ok := c.value("2").str()
	if !ok {
		return c.value("0")
	}
	b := box{shape: mapping}
	for _, character := range removed {
		b = b.withField(string(character), constantOf(""))
	}
	return boxed(b)
}

func (f *frame) translated(text, table *value) *value {
	if !table.is(mapping) {
		return nil
	}
	var replacements strings.Builder
	for _, item := range table.box.items {
		replacement, _ := item.str()
		replacements.WriteString(replacement)
	}
	var tokens rules.Tokens
	for _, character := range table.box.names {
		tokens |= rules.Token(character)
	}
	return f.removed(text, tokens, replacements.String())
}

// untypedMethod treats an object of unknown type as the container that its method suggests.
func (f *frame) untypedMethod(self *value, c *call) *value {
	switch c.method {
	case "get", "getlist", "pop":
		if len(self.flows) == 0 || len(c.args) == 0 {
			return nil
		}
		found := *f.item(self, c.value("0"))
		found.name = f.member(self, c.method).child("()")
		return join(&found, cmp.Or(c.find("1"), c.find("default")))
	case "append", "extend", "insert", "appendleft", "setByteStream", "setCharacterStream":
		if flows := c.flows(); len(flows) > 0 && self.box == nil {
			added := (&value{flows: flows, datum: &datum{}}).withStep(f.at(c.node), "is added", "")
			f.mutate(c.receiverNode, self.holding(box{items: []*value{unknown}, rest: added}))
			return unknown
		}
	case "joinpath":
		path := f.pathJoin(append([]*value{self}, c.positional()...)...)
		path.name = f.symbols.named("pathlib.Path()")
		return path
	case "strftime": // only a date has it, and a date holds no text
		return f.concat(c.value("0")).loosened()
	case "substitute", "safe_substitute":
		return f.concat(self, &value{flows: c.flows()})
	}
	return nil
}

func (f *frame) sequenceMethod(self *value, c *call) *value {
	b := *self.box
	added := func(name string) *value { return c.value(name).withStep(f.at(c.node), "is added", "") }
	result := unknown
	switch c.method {
	case "get", "get_nowait":
		return self.element()
	case "append", "add", "put", "put_nowait":
		b = b.appended(added("0"))
	case "extend", "update":
		b = b.extended(added("0"))
	case "insert":
		if i, ok := c.value("0").integer(); ok && i >= 0 && i <= len(b.items) {
			b.items = slices.Insert(slices.Clone(b.items), i, added("1"))
		} else {
			b = b.shuffled().appended(added("1"))
		}
	case "appendleft":
		b.items = append([]*value{added("0")}, b.items...)
	case "pop", "popleft":
		index := cmp.Or(c.find("0"), constantOf(int64(-1)))
		if c.method == "popleft" {
			index = constantOf(int64(0))
		}
		result, b = f.item(self, index), b.popped(index)
	case "reverse":
		if b.items = slices.Clone(b.items); b.rest != nil {
			b = b.shuffled()
		}
		slices.Reverse(b.items)
	case "remove", "discard", "sort":
		b = b.shuffled()
	case "clear":
		b = box{}
	case "copy":
		return boxed(b)
	default:
		return nil
	}
	f.mutate(c.receiverNode, self.holding(b))
	return result
}

func (b box) popped(key *value) box {
	i, found := b.position(key)
	if b.filled = false; b.shape == mapping {
		name, _ := key.printed()
		if i = slices.Index(b.names, name); i < 0 || key.constant == nil {
			return b
		}
		b.names = slices.Delete(slices.Clone(b.names), i, i+1)
	} else if !found {
		return b.shuffled()
	}
	b.items = slices.Delete(slices.Clone(b.items), i, i+1)
	return b
}

func (f *frame) mappingMethod(self *value, c *call) *value {
	b, key := *self.box, c.value("0")
	values := func() *value { return cmp.Or(join(b.any(), f.part(self, eachKey)), unknown) }
	switch c.method {
	case "get", "pop", "setdefault", "getlist":
		f.recordChosen(c.receiverNode, self, key, c.node)
		found := f.item(self, key)
		if name, fixed := key.printed(); c.method == "setdefault" && fixed && b.field(name) == nil && b.rest == nil {
			found = c.value("1")
		} else if !fixed || b.field(name) == nil || found.constant == nil {
			found = join(found, cmp.Or(c.find("1"), unknown))
		}
		switch c.method {
		case "pop":
			f.mutate(c.receiverNode, self.holding(b.popped(key)))
		case "setdefault":
			f.mutate(c.receiverNode, self.holding(b.stored(key, found)))
		}
		return found
	case "update":
		f.mutate(c.receiverNode, self.holding(b.updatedBy(c)))
		return unknown
	case "clear":
		f.mutate(c.receiverNode, self.holding(box{shape: mapping}))
		return unknown
	case "keys":
		return manyOf(self.element())
	case "values":
		return manyOf(values())
	case "items":
		if b.rest == nil && len(self.flows) == 0 && len(b.items) > 0 {
			pairs := make([]*value, len(b.items))
			for i, item := range b.items {
				pairs[i] = sequenceOf(&value{text: b.names[i], options: b.names[i : i+1 : i+1]}, item) // the key may be a number
			}
			return sequenceOf(pairs...)
		}
		return manyOf(sequenceOf(self.element(), values()))
	case "copy":
		return self.copied()
	}
	return nil
}

// configMethod treats a ConfigParser as a mapping of mappings.
func (f *frame) configMethod(self *value, c *call) *value {
	section := cmp.Or(self.box.loaded(c.value("0")), unknown)
	if !section.is(mapping) {
		section = boxed(box{shape: mapping, rest: section})
	}
	switch c.method {
	case "set":
		stored := c.value("2").withStep(f.at(c.node), "is stored", "")
		f.mutate(c.receiverNode, self.holding(self.box.stored(c.value("0"), section.holding(section.box.stored(c.value("1"), stored)))))
		return unknown
	case "get":
		return join(f.item(section, c.value("1")), c.find("fallback"))
	}
	return nil
}

func (f *frame) bufferMethod(self *value, c *call) *value {
	switch c.method {
	case "write", "writelines":
		parts := []*value{self, c.value("0").withStep(f.at(c.node), "is written to a buffer", "")}
		if self.text == "" && !self.tainted() {
			parts = parts[1:]
		}
		written := *f.concat(parts...).loosened()
		written.name = self.name
		f.mutate(c.receiverNode, &written)
		return unknown
	case "getvalue", "read":
		content := *self
		content.name = nil
		return &content
	}
	return nil
}
