package taint

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/custody/custody/recipes/python/internal/rules"
	"github.com/custody/custody/transports/lazy"
)

// An outline is a string's fixed text with a marker for each part that is not fixed.
const (
	otherPart = "\x00" // text that no attacker chooses
	inputPart = "\x01"
	anyEnding = "\x02" // nothing is known from here on

	maxOutline = 2000
)

var (
	percentField = lazy.Regexp(`%(?:\(([^)]*)\))?[-#0 +]*[\d*]*(?:\.[\d*]+)?([a-zA-Z%])`)
	braceField   = lazy.Regexp(`\{\{|\}\}|\{(\w*)((?:\.\w+|\[[^\]]*\])*)(![a-z])?(:[^{}]*)?\}`)
	fieldAccess  = lazy.Regexp(`\w+`)
)

func (a *Analysis) outline(v *value) string {
	if s, ok := v.printed(); ok {
		return s
	}
	switch hostile := a.hostile(v); {
	case hostile && !strings.ContainsAny(v.text, inputPart+anyEnding):
		return inputPart
	case v.text == "" && len(v.options) == 2 && slices.Contains(v.options, "?") && slices.Contains(v.options, "&"):
		return "?" // either way, a query follows
	case v.text == "":
		return otherPart
	case !hostile:
		return strings.ReplaceAll(v.text, inputPart, otherPart)
	}
	return v.text
}

func joinOutlines(v, w *value) string {
	if v.text == "" && w.text == "" {
		return ""
	}
	s, t := v.text, w.text
	if fixed, ok := v.str(); ok {
		s = fixed
	}
	if fixed, ok := w.str(); ok {
		t = fixed
	}
	// Beside a value that holds no input, the other's outline is the one that matters.
	switch {
	case s == t, v.tainted() && !w.tainted():
		return s
	case w.tainted() && !v.tainted():
		return t
	}
	shared := sharedPrefix(s, t)
	if shared == 0 {
		return ""
	}
	return strings.TrimSuffix(s[:shared], anyEnding) + anyEnding
}

func sharedPrefix(s, t string) int {
	shared := 0
	for shared < min(len(s), len(t)) && s[shared] == t[shared] {
		shared++
	}
	return shared
}

// concat joins the text of values, and notes where in it each piece of input lands.
func (a *Analysis) concat(parts ...*value) *value {
	out := &value{}
	// In seen, only a client's input is marked: an address from the environment is not the client's to change.
	var text, seen strings.Builder
	fixed, inputs := true, 0
	for _, part := range parts {
		outline := a.outline(part)
		fixed = fixed && part.constant != nil
		if part.tainted() {
			placed := a.placed(seen.String(), outline)
			out.flows = union(out.flows, changed(part.allFlows(), func(fl *flow) {
				fl.safety = placed(fl.safety)
				fl.composed, fl.vague, fl.normalized = fl.composed || len(parts) > 1, false, fl.normalized && text.Len() == 0
			}))
			out.datum = part.datum.child(composedKey)
			inputs++
		}
		if text.Len() <= maxOutline {
			outline = outline[:min(len(outline), maxOutline+1)]
			if text.WriteString(outline); !slices.ContainsFunc(part.allFlows(), isRemote) {
				outline = strings.ReplaceAll(outline, inputPart, otherPart)
			}
			seen.WriteString(outline)
		}
	}
	if inputs > 1 {
		out.datum = &datum{}
	}
	if _, authority, isURL := strings.Cut(text.String(), "://"); isURL && inputs > 0 && !strings.Contains(authority, "/") {
		out.datum = cmp.Or(originOf(parts), out.datum)
	}
	switch out.text = text.String(); {
	case len(out.text) > maxOutline:
		out.text = out.text[:maxOutline] + anyEnding
	case fixed:
		return constantOf(out.text)
	}
	return out
}

// fill replaces each field of a template by the value that pick gives for its submatches.
func (a *Analysis) fill(template string, field *regexp.Regexp, pick func(groups []string) *value) *value {
	var parts []*value
	from := 0
	for _, at := range field.FindAllStringIndex(template, -1) {
		parts = append(parts, constantOf(template[from:at[0]]), pick(field.FindStringSubmatch(template[at[0]:at[1]])))
		from = at[1]
	}
	return a.concat(append(parts, constantOf(template[from:]))...)
}

// unplaced returns input that is put somewhere in a template whose text is unknown.
func unplaced(v *value) *value { return v.withSafety(safety{without: rules.Placed}) }

// markup is a string that escapes what is formatted into it.
const markup = "markupsafe.Markup()"

// percent evaluates template % arguments.
func (f *frame) percent(template, arguments *value) *value {
	text, ok := template.str()
	if !ok {
		return f.concat(template, unplaced(arguments))
	}
	next := int64(-1)
	return f.fill(text, percentField(), func(groups []string) *value {
		v := arguments
		switch {
		case groups[2] == "%":
			return constantOf("%")
		case groups[1] != "":
			v = f.item(arguments, constantOf(groups[1]))
		case arguments.is(sequence) && arguments.box.tuple:
			next++
			v = f.item(arguments, constantOf(next))
		}
		if !strings.ContainsAny(groups[2], "srabc") {
			return v.withSafety(f.validated()).loosened()
		}
		return v
	})
}

// format evaluates template.format(...).
func (f *frame) format(template *value, c *call) *value {
	text, ok := template.str()
	if !ok {
		return f.concat(template, unplaced(&value{flows: c.flows()}))
	}
	next := -1
	return f.fill(text, braceField(), func(groups []string) *value {
		if groups[0] == "{{" || groups[0] == "}}" {
			return constantOf(groups[0][:1])
		}
		name := groups[1]
		if name == "" {
			next++
			name = strconv.Itoa(next)
		}
		v := c.value(name)
		for _, key := range fieldAccess().FindAllString(groups[2], -1) {
			if n, err := strconv.ParseInt(key, 10, 32); err == nil {
				v = f.item(v, constantOf(n))
			} else if v.box != nil && v.box.field(key) != nil {
				v = v.box.field(key)
			} else {
				v = f.item(v, constantOf(key))
			}
		}
		if strings.HasSuffix(groups[4], "d") || strings.HasSuffix(groups[4], "f") {
			v = v.withSafety(f.validated())
		}
		if groups[3]+groups[4] != "" && v.constant != nil {
			return unknown
		}
		return v
	})
}

// joined evaluates separator.join(parts).
func (a *Analysis) joined(separator, parts *value) *value {
	items, ok := parts.exact()
	if !ok {
		var lead []*value
		if parts.is(sequence) && len(parts.box.items) > 0 {
			lead = []*value{parts.box.items[0], separator}
			remainder := *parts.box
			remainder.items = remainder.items[1:]
			parts = parts.holding(remainder)
		}
		element := parts.element()
		if strings.Contains(a.outline(separator), "/") { // the pieces of a path, put together again
			allPieces := parts.datum != nil && parts.datum.key == splitPathKey
			element = element.withFlows(func(fl *flow) {
				if fl.without &^= rules.Token("/"); allPieces && fl.without&rules.Relative != 0 {
					fl.without |= rules.LeadingSlash | rules.LeadingSlashes
				}
				fl.without &^= rules.Relative
			})
		}
		return a.concat(append(lead, element, separator.loosened())...)
	}
	var pieces []*value
	for i, item := range items {
		if i > 0 {
			pieces = append(pieces, separator)
		}
		pieces = append(pieces, item)
	}
	return a.concat(pieces...)
}

// pathJoin evaluates os.path.join and pathlib's "/". Unlike concatenation, it lets an absolute part replace all before it.
func (a *Analysis) pathJoin(parts ...*value) *value {
	out := &value{}
	for _, part := range parts {
		if !part.tainted() {
			continue
		}
		out.datum = part.datum.child(composedKey)
		if len(out.flows) > 0 {
			out.datum = &datum{}
		}
		out.flows = union(out.flows, changed(part.allFlows(), func(fl *flow) { fl.normalized = false }))
	}
	if len(parts) > 1 && out.tainted() && !a.hostile(parts[0]) {
		out.text = otherPart + inputPart
	} else if len(parts) > 1 && !out.active() { // its ending says what kind of file it is
		out.text = otherPart + "/" + a.outline(parts[len(parts)-1])
	}
	return out
}
