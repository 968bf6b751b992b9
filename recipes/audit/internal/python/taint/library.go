package taint

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/custody/custody/recipes/audit/internal/python/rules"
	"github.com/custody/custody/recipes/audit/internal/python/syntax"
)

// library evaluates a call of something that the snapshot does not define.
func (f *frame) library(c *call) *value {
	name := cmp.Or(c.callee.name, f.nameless)
	consumed := f.checkCall(name.Entry, c)
	if name.Exit {
		f.state.dead = true
		return unknown
	}
	if verdict := f.guarded(name.Entry, c); verdict != nil {
		return verdict
	}
	if v := f.modelled(name, c); v != nil {
		return f.sanitized(name.Entry, c, v)
	}
	if !consumed && !name.Lookup && len(name.Sanitizers) == 0 {
		if methods := f.implementations(c); len(methods) > 0 {
			return f.applyEach(methods, c)
		}
	}
	out := &value{}
	if !consumed {
		*out = *f.propagated(name, c)
		f.validator(c, out)
	}
	out.name = name.child("()")
	out.reference = &reference{site: f.at(c.node)}
	f.mark(name.Entry, c, out)
	return f.sanitized(name.Entry, c, f.sourced(out, c.node))
}

// validator treats a library function that is named like a check as one whose strictness is unknown.
func (f *frame) validator(c *call, result *value) {
	subject := c.value("0")
	if !subject.tainted() || !f.rules.Words.Validator.MatchString(c.node.Last()) {
		return
	}
	if result.test = (&test{ifTrue: f.examined(subject)}); f.statement == c.node {
		f.assume(result.test.ifTrue) // its result is not used, so it raises
	}
}

// propagated returns the input that a call's result holds.
func (f *frame) propagated(name *symbol, c *call) *value {
	carriers := make([]*value, 0, 4)
	if c.receiver != nil && len(c.receiver.flows) > 0 {
		carriers = append(carriers, &value{flows: c.receiver.flows, datum: c.receiver.datum})
	}
	understood := name.Transparent || name.Decoder || len(name.Sanitizers) > 0 && !name.Lookup || name.child("()").Source != nil
	var key strings.Builder
	key.WriteString("(" + c.node.Last())
	for _, arg := range c.args {
		text, _ := arg.value.printed()
		key.WriteString(" " + text[:min(len(text), 32)])
		if understood && arg.value.tainted() {
			carriers = append(carriers, arg.value)
		}
	}
	out := unknown
	for _, carrier := range carriers {
		out = join(out, f.derived(carrier, key.String()+")"))
	}
	if !understood && !name.Lookup {
		out = join(out, f.opaque(c))
	}
	switch {
	case name.Decoder:
		return out.withFlows(func(fl *flow) {
			if fl.escaped = 0; fl.without&rules.Token("%") == 0 || !strings.Contains(name.text, "unquote") {
				fl.without = 0
			}
		})
	case name.Normalizer:
		return out.withFlows(func(fl *flow) { fl.normalized = true })
	}
	return out
}

func (f *frame) mark(entry *rules.Entry, c *call, result *value) {
	for _, mark := range entry.Marks {
		switch {
		case !f.selects(&mark.Selector, c):
		case !mark.Receiver:
			result.mark = mark.Mark
		case c.receiver != nil:
			marked, ref := *c.receiver, c.receiver.ref()
			ref.mark = mark.Mark
			marked.reference = &ref
			f.mutate(c.receiverNode, &marked)
		}
	}
}

// modelled evaluates the calls whose meaning is part of the language or its standard library; nil for all others.
func (f *frame) modelled(name *symbol, c *call) *value {
	if c.receiver != nil {
		if v := f.method(c); v != nil {
			return v
		}
	}
	if function, ok := strings.CutPrefix(name.text, "re."); ok && !strings.Contains(function, ".") {
		pattern, _ := c.value("0").str()
		if function == "compile" {
			if strings.Contains(c.value("1").name.String()+c.value("flags").name.String(), ".M") {
				pattern = "(?m)" + pattern
			}
			return &value{name: name.child("()"), reference: &reference{pattern: pattern}}
		}
		if args := c.positional(); len(args) > 0 {
			return f.regexCall(function, pattern, args[1:])
		}
	}
	if v := f.builtin(name, c); v != nil {
		return v
	}
	return f.standard(name, c)
}

func (f *frame) builtin(name *symbol, c *call) *value {
	switch first := c.value("0"); name.text {
	case "str", "os.fspath":
		if text, ok := first.printed(); ok {
			return constantOf(text)
		}
		out := *f.derived(first, sameKey)
		out.text = first.text
		return &out
	case "len":
		if text, ok := first.str(); ok && isASCII(text) {
			return constantOf(int64(len(text)))
		}
		return unknown
	case "bool":
		return f.negated(f.negated(first))
	case "all", "any":
		if first.box == nil || first.box.each == nil {
			return unknown
		}
		if name.text == "all" {
			return implying(first.box.each.all, nil)
		}
		return implying(first.box.each.some, first.box.each.none)
	case "getattr":
		return f.getattr(first, c)
	case "setattr":
		if attribute, ok := c.value("1").str(); ok && c.args[0].node != nil {
			f.storeAttribute(c.args[0].node, attribute, c.value("2"))
		}
		return unknown
	case "locals":
		return f.locals()
	case "next":
		return join(first.element(), c.find("1"))
	}
	return f.collection(name.text, c)
}

func (f *frame) locals() *value {
	b := box{shape: mapping, rest: unknown}
	for _, name := range slices.Sorted(maps.Keys(f.scope.Variables)) {
		if v := f.state.vars[f.scope.Variables[name].Slot]; v != nil && v.tainted() && len(b.items) < maxParts {
			b = b.withField(name, v)
		}
	}
	f.work += len(f.scope.Variables)
	return boxed(b)
}

// filtered evaluates filter(predicate, iterable).
func (f *frame) filtered(c *call) *value {
	element := c.value("1").element()
	test := &call{node: c.node, callee: c.value("0"), args: []argument{{value: element}}}
	if test.callee.def() == nil {
		test.receiver, test.args = element, nil // a method such as str.isalnum
	}
	return manyOf(checked(element, f.implied(f.aside(test), true)))
}

func (f *frame) getattr(holder *value, c *call) *value {
	if attribute, ok := c.value("1").str(); ok && attribute != "" {
		found := f.attribute(holder, attribute, c.node)
		if c.find("2") == nil {
			return found
		}
		return join(found, c.find("2")).loosened()
	}
	return &value{flows: holder.allFlows(), datum: &datum{}}
}

func (f *frame) collection(name string, c *call) *value {
	switch first := c.value("0"); name {
	case "list", "tuple", "set", "frozenset", "iter", "collections.deque":
		if len(c.args) == 0 {
			return sequenceOf()
		}
		return boxed(box{tuple: name == "tuple"}.extended(first))
	case "sorted", "reversed":
		return manyOf(first.element())
	case "enumerate":
		return manyOf(sequenceOf(unknown, first.element()))
	case "zip":
		var elements []*value
		for _, iterable := range c.positional() {
			elements = append(elements, iterable.element())
		}
		return manyOf(sequenceOf(elements...))
	case "map":
		each := &call{node: c.node, callee: first, args: []argument{{value: c.value("1").element()}}}
		return manyOf(f.apply(each))
	case "filter":
		return f.filtered(c)
	case "dict", "collections.OrderedDict", "collections.defaultdict", "types.SimpleNamespace":
		b := box{shape: mapping}
		if name == "types.SimpleNamespace" {
			b.shape = object
		}
		return boxed(b.updatedBy(c))
	}
	return nil
}

func (b box) updatedBy(c *call) box {
	for _, arg := range c.args {
		switch {
		case arg.keyword == "":
			b = b.updated(arg.value)
		case arg.spread:
			b = b.stored(arg.value, arg.value)
		default:
			b = b.withField(arg.keyword, arg.value)
		}
	}
	return b
}

func (f *frame) standard(name *symbol, c *call) *value {
	switch first := c.value("0"); name.text {
	case "os.path.join", "posixpath.join":
		return f.pathJoin(c.positional()...)
	case "pathlib.Path", "pathlib.PurePath", "pathlib.PurePosixPath":
		path := f.pathJoin(c.positional()...)
		if len(c.args) == 1 {
			path = f.derived(first, sameKey)
		}
		path.name = f.symbols.named("pathlib.Path()")
		return path
	case "os.path.splitext":
		return sequenceOf(f.derived(first, "(root)"), f.derived(first, "(extension)").withSafety(safety{without: rules.Token("/")}))
	case "marshmallow.Schema().load":
		return f.deserialized(c)
	case "jwt.decode":
		return f.unverifiedClaims(c)
	case "flask.render_template_string":
		f.checkUnescaped(c)
	case "fnmatch.fnmatch", "fnmatch.fnmatchcase":
		return implying(f.examined(first), nil)
	case "os.path.isabs":
		return implying(nil, about(first, safety{without: rules.LeadingSlash}))
	case "os.path.commonpath", "os.path.commonprefix":
		if items, _ := first.exact(); slices.ContainsFunc(items, (*value).tainted) {
			return f.derived(items[slices.IndexFunc(items, (*value).tainted)], commonPathKey)
		}
	case "configparser.ConfigParser", "configparser.RawConfigParser", "configparser.SafeConfigParser":
		config := boxed(box{shape: mapping, rest: unknown})
		config.name = f.symbols.named(configParser)
		return config
	case "io.StringIO", "io.BytesIO":
		buffer := *cmp.Or(c.find("0"), constantOf("")).flat()
		if text, ok := buffer.str(); ok {
			buffer.constant, buffer.text = nil, text
		}
		buffer.name = name.child("()")
		return &buffer
	case "shlex.split":
		return f.words(first)
	case "copy.copy", "copy.deepcopy":
		if first.box != nil {
			copied := *first
			copied.datum = &datum{}
			return &copied
		}
		return first
	case "textwrap.dedent":
		return first
	case "typing.cast":
		return c.value("1")
	case "urllib.request.Request", "urllib2.Request":
		return f.derived(cmp.Or(c.find("0"), c.value("url")), sameKey)
	case "asyncio.to_thread", "fastapi.concurrency.run_in_threadpool", "starlette.concurrency.run_in_threadpool", "functools.partial":
		return f.deferred(name, first, c)
	case "threading.Thread", "multiprocessing.Process":
		items, _ := c.value("args").exact()
		started := &call{node: c.node, callee: c.value("target")}
		for _, item := range items {
			started.args = append(started.args, argument{value: item})
		}
		f.aside(started)
		return unknown
	}
	return f.scheduled(name, c)
}

// scheduled evaluates the methods that take a function and its arguments to run later; nil for all others.
func (f *frame) scheduled(name *symbol, c *call) *value {
	task := *c
	switch {
	case c.method == "run_in_executor" && len(c.args) > 0:
		task.args = c.args[1:]
	case c.method != "submit" && c.method != "add_task":
		return nil
	}
	if function := task.value("0"); function.def() != nil || function.name != nil && len(function.name.Sinks) > 0 {
		return f.deferred(name, function, &task)
	}
	return nil
}

// deferred evaluates a call that hands its other arguments to its first.
func (f *frame) deferred(name *symbol, function *value, c *call) *value {
	if len(c.args) == 0 {
		return unknown
	}
	result := f.aside(&call{node: c.node, callee: function, args: c.args[1:]})
	if name.text == "functools.partial" {
		return unknown
	}
	return result
}

// aside makes a call whose failure would not end the caller.
func (f *frame) aside(c *call) *value {
	before := f.fork()
	result := f.apply(c)
	f.state = f.merge(before, f.state)
	return result
}

// words evaluates the splitting of a command line: input after the first word does not choose the program.
func (f *frame) words(line *value) *value {
	fixed, _, _ := strings.Cut(f.outline(line), inputPart)
	b := box{rest: f.derived(line, "(words)")}
	words := strings.Fields(fixed)
	for _, word := range words[:min(len(words), 4)] {
		if strings.ContainsAny(word, otherPart+anyEnding) {
			b.items = append(b.items, unknown)
		} else {
			b.items = append(b.items, constantOf(word))
		}
	}
	if len(b.items) > 0 && !strings.HasSuffix(fixed, " ") && len(words) == len(b.items) {
		b.items = b.items[:len(b.items)-1] // the input continues the last word
	}
	return boxed(b)
}

// isGlobalName reports whether n names a module's variable.
func (f *frame) isGlobalName(n *syntax.Node) bool {
	return n.Is(syntax.Name) && f.scope.Owner(n.Text) == f.scope.Module.Scope
}
