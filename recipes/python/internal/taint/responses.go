package taint

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/rules"
	"github.com/custody/custody/recipes/python/internal/syntax"
	"github.com/custody/custody/transports/lazy"
)

// This file finds the parts of a response that a browser acts on.

var (
	// Tornado runs these for every response of a class.
	finishers = []string{"set_default_headers", "prepare", "finish"}

	// A framework sends these as JSON.
	structured  = lazy.Regexp(`^(request\.(json|args|form|get_json\(\))|json\.loads\(\)|.*\.(to_)?dict\(\))$`)
	contentType = lazy.Regexp(`(?i)^(content.type|mimetype)$`)
)

// body returns the part of a response that a browser will read as HTML.
func (f *frame) body(v *value) *value {
	if v.is(sequence) && v.box.tuple {
		if slices.ContainsFunc(v.box.items, declaresOtherType) {
			return unknown
		}
		v = v.firstItem()
	}
	if f.scope.Variables["start_response"] != nil { // WSGI has no default type, and sends any iterable
		if !bytes.Contains(f.scope.Module.File.Source(f.scope.Node), []byte("text/html")) {
			return unknown
		}
		return v.flat()
	}
	if v.is(sequence) && v.box.generated {
		v = v.element()
	}
	if v.box != nil || structured().MatchString(v.name.String()) || f.setsOtherType() {
		return unknown
	}
	return v
}

func declaresOtherType(headers *value) bool {
	if !headers.is(mapping) {
		return false
	}
	i := slices.IndexFunc(headers.box.names, contentType().MatchString)
	if i < 0 {
		return false
	}
	declared, _ := headers.box.items[i].str()
	return !strings.Contains(declared, "html")
}

// setsOtherType reports whether the function, or its class for all its methods, chooses a content type other than HTML.
func (f *frame) setsOtherType() bool {
	return f.scope.IsFunction() && remembered(f.typedResponses, f.scope, func() bool {
		return choosesOtherType(f.scope) || slices.ContainsFunc(finishers, func(name string) bool {
			method := f.inherited(f.scope.Parent, name, nil)
			return method != nil && method.def().IsFunction() && choosesOtherType(method.def())
		})
	})
}

func choosesOtherType(function *program.Scope) bool {
	return function.Body().Holds(func(n *syntax.Node) bool {
		var header, chosen *syntax.Node
		switch {
		case n.Kind == syntax.Assign && n.Kids[1].Kind == syntax.Index:
			header, chosen = n.Kids[1].Kids[1], n.Kids[0]
		case n.Kind == syntax.Assign:
			header, chosen = n.Kids[1], n.Kids[0]
		case n.Kind == syntax.Call && len(n.Kids) == 3 && strings.HasSuffix(n.Last(), "_header"):
			header, chosen = n.Kids[1], n.Kids[2]
		default:
			return false
		}
		return header.Kind != syntax.Name && contentType().MatchString(header.Text) && !bytes.Contains(function.Module.File.Source(chosen), []byte("html"))
	})
}

// checkHeader treats an assignment to a response's header as the call that would set it.
func (f *frame) checkHeader(target *syntax.Node, holder, key, v *value) {
	if key.constant != nil && (target.Kids[0].Last() == "headers" || strings.Contains(holder.name.String(), "Response")) {
		f.checkCall(f.nameless.child("send_header").Entry, &call{node: target, callee: unknown, args: []argument{{value: key}, {value: v}}})
	}
}

// checkLocation reports input in the Location among the headers that a response is made with.
func (f *frame) checkLocation(headers *value, n *syntax.Node) {
	if headers.is(mapping) {
		f.redirects(cmp.Or(headers.box.field("Location"), headers.box.field("location"), unknown), n)
	}
}

func (f *frame) redirects(v *value, n *syntax.Node) {
	f.reach(&rules.Sink{Of: f.rules.Rule("open-redirect"), Form: rules.FormText}, v, n, "a redirect")
}
