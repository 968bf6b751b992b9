package taint

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/custody/custody/recipes/python/internal/rules"
)

const (
	lowercase = "abcdefghijklmnopqrstuvwxyz"
	uppercase = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits    = "0123456789"
)

// libraryConstants are the strings of the standard library from which checks are built.
var libraryConstants = map[string]string{
	"os.sep": "/", "os.path.sep": "/", "os.pardir": "..", "os.path.pardir": "..",
	"string.ascii_lowercase": lowercase, "string.ascii_uppercase": uppercase, "string.ascii_letters": lowercase + uppercase,
	"string.digits": digits, "string.hexdigits": digits + "abcdefABCDEF",
	"string.punctuation": rules.Punctuation[:len(rules.Punctuation)-2], "string.printable": digits + lowercase + uppercase + rules.Punctuation,
}

// modelled evaluates the calls whose meaning is part of the language or its standard library; nil for all others.
func (f *frame) modelled(name *symbol, c *call) *value {
	if c.receiver != nil {
		if v := f.method(c); v != nil {
			return v
		}
	}
	if function, ok := strings.CutPrefix(name.text, "re."); ok && !strings.Contains(function, ".") {
		pattern := f.flagged(c)
		if function == "compile" {
			return &value{name: name.child("()"), reference: &reference{pattern: pattern}}
		}
		return f.regexCall(function, pattern, c, 1)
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
		first = f.shown(first, c.node)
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
		f.setattr(c)
		return unknown
	case "staticmethod":
		return first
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

func (f *frame) setattr(c *call) {
	if len(c.args) != 3 || c.args[0].node == nil {
		return
	}
	holder, name, v := c.args[0], c.args[1].value, c.args[2].value
	if f.relationOf(holder.value) != nil || f.handler != nil && holder.node.Last() != "self" {
		f.checkAssignedKeys(f.relationOf(holder.value), name, c.node)
	}
	if attribute, ok := name.str(); ok {
		f.storeAttribute(holder.node, attribute, v)
	} else if holder.value.is(object) && v.tainted() && f.hostile(name) {
		filled := *holder.value
		filled.flows = union(filled.flows, v.withStep(f.at(c.node), "is stored", "").allFlows())
		f.mutate(holder.node, &filled)
	}
}

func (f *frame) getattr(holder *value, c *call) *value {
	if attribute, ok := c.value("1").str(); ok && attribute != "" {
		found := f.attribute(holder, attribute, c.node)
		if c.find("2") == nil {
			return found
		}
		return join(found, c.find("2")).loosened()
	}
	if found := cmp.Or(f.methodsNamed(holder, c.value("1"), c.node), f.pluginsNamed(holder, c.value("1")), f.membersNamed(holder.ref().module, c.value("1"))); found != nil {
		return found
	}
	if holder.name != nil && !holder.tainted() && len(holder.name.child(anyObject).Sinks) > 0 {
		return &value{name: holder.name.child(anyObject)}
	}
	return &value{flows: holder.allFlows(), datum: &datum{}}
}

func (f *frame) collection(name string, c *call) *value {
	switch first := c.value("0"); name {
	case "list", "tuple", "set", "frozenset", "iter", "collections.deque":
		if len(c.args) == 0 {
			return sequenceOf()
		}
		elements := boxed(box{tuple: name == "tuple"}.extended(first))
		elements.text, _ = first.str()
		return elements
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
		return f.mapped(c)
	case "filter":
		return f.filtered(c)
	case "queue.Queue", "queue.SimpleQueue", "queue.LifoQueue", "asyncio.Queue", "multiprocessing.Queue":
		return manyOf(unknown)
	case "collections.namedtuple":
		return &value{name: f.symbols.named(namedTuple), text: strings.Join(fieldNames(c.value("1")), " ")}
	case namedTuple:
		return f.filled(boxed(box{shape: object, tuple: true}), "named tuple", strings.Fields(c.callee.text), c)
	case "asyncio.gather":
		return gatherPositional(c.args)
	case "asyncio.create_task", "asyncio.ensure_future", "asyncio.wait_for", "asyncio.shield", "asyncio.run":
		return first.loosened()
	case "dict", "collections.OrderedDict", "collections.defaultdict", "types.SimpleNamespace":
		b := box{shape: mapping}
		if name == "types.SimpleNamespace" {
			b.shape = object
		}
		return boxed(b.updatedBy(c))
	}
	return nil
}

// namedTuple is a class that collections.namedtuple made. Its text lists the fields.
const namedTuple = "collections.namedtuple()"

func fieldNames(fields *value) []string {
	items, several := fields.exact()
	if !several {
		items = []*value{fields}
	}
	var names []string
	for _, item := range items {
		text, _ := item.str()
		names = append(names, strings.Fields(strings.ReplaceAll(text, ",", " "))...)
	}
	return names
}

func (b box) updatedBy(c *call) box {
	for _, arg := range c.args {
		switch {
		case arg.keyword == "":
			b = b.updated(arg.value)
		case arg.spread:
			b = b.stored(arg.keywords(), arg.value)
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
	case "os.path.split":
		return sequenceOf(f.derived(first, "(folder)"), f.derived(first, "(file)").withSafety(safety{escaped: f.bit("path-traversal")}))
	case "os.path.splitext":
		return sequenceOf(f.derived(first, "(root)"), f.derived(first, "(extension)").withSafety(safety{without: rules.Token("/")}))
	case "marshmallow.Schema().load":
		return f.deserialized(c)
	case "jwt.decode":
		return f.unverifiedClaims(c)
	case "flask.render_template_string":
		f.checkUnescaped(c)
	case "hmac.compare_digest", "secrets.compare_digest", "django.utils.crypto.constant_time_compare":
		return f.signatureCheck(c)
	case "fnmatch.fnmatch", "fnmatch.fnmatchcase":
		return implying(f.passed(first, unexamined), nil)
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
			return first.copied()
		}
		return first
	case "dataclasses.replace":
		if first.is(object) {
			return first.holding(first.box.updatedBy(&call{args: c.args[1:]})).copied()
		}
	case "urllib.parse.urlunparse", "urllib.parse.urlunsplit":
		if parts, _ := first.exact(); len(parts) > 2 {
			return f.concat(append([]*value{parts[0], constantOf("://"), parts[1], constantOf("/")}, parts[2:]...)...)
		}
	case "textwrap.dedent", "contextlib.closing", "django.template.Context":
		return first
	case "importlib.import_module", "__import__":
		if module, fixed := first.str(); fixed && len(c.args) == 1 && !strings.Contains(module, ".") {
			return f.moduleValue(module)
		}
		return f.plugin(first)
	case "str.maketrans":
		return translation(c)
	case "typing.cast":
		return c.value("1")
	case "urllib.request.Request", "urllib2.Request":
		return f.derived(cmp.Or(c.find("0"), c.value("url")), sameKey)
	}
	if isException(name.text) && len(c.flows()) > 0 {
		return withArguments((&value{name: name.child("()")}).holding(box{shape: object}), c)
	}
	return f.scheduled(name, c)
}
