package taint

import (
	"slices"
	"strings"

	"github.com/custody/custody/internal/lazy"
	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/recipes/python/internal/rules"
	"github.com/custody/custody/recipes/python/internal/syntax"
)

// This file finds what a response or a log shows and should not.

var (
	// unforeseen fits the exceptions whose text was not written for the client.
	unforeseen = lazy.Regexp(`^(Exception|BaseException|Error|(OS|IO|Database|Operational|Programming|Integrity|SQLAlchemy|DBAPI|PyMongo|CalledProcess)Error)$`)
	// wholeSettings fits an expression that holds all of a program's secrets, or its signing key.
	wholeSettings   = lazy.Regexp(`^(os\.environ|(current_)?app\.(config|secret_key)|settings\.(DATABASES|__dict__))$|^((current_)?app\.config\[.|settings\.)\w*(SECRET|PASSWORD)(_KEY)?\b`)
	makesCredential = lazy.Regexp(`^(encode|get|hexdigest|token_\w+|(create|generate|issue|make)\w*)$`)
	// showsAll names the calls whose result shows what they are given.
	showsAll = strings.Fields("str repr dict list format dumps pformat items copy join vars")
)

func isUnforeseen(n *syntax.Node) bool { return unforeseen().MatchString(n.Last()) }

// receivesFailure reports whether a framework passes this parameter any exception that a handler did not catch.
func (f *frame) receivesFailure(param *syntax.Node) bool {
	params := f.scope.Params()
	return param == params[len(params)-1] && slices.ContainsFunc(f.scope.Decorators(), func(n *syntax.Node) bool {
		kind := n.Kid(1)
		return kind != nil && (strings.HasSuffix(n.Last(), "errorhandler") || n.Last() == "exception_handler") && (kind.Text == "500" || isUnforeseen(kind))
	})
}

// checkDisclosure checks the arguments of a call that makes a response or writes a log.
func (f *frame) checkDisclosure(name *symbol, c *call) {
	if !name.Response && !name.Log || f.scope.Module.Test || c.node.Kind != syntax.Call {
		return
	}
	for _, arg := range c.args {
		switch {
		case name.Response:
			f.disclose(arg.value, c.node, true)
			f.checkRevealed(arg.node, c.node)
		// A script that prints a password was asked for it.
		case name.text != "print" || f.handler != nil || f.serving.near || slices.ContainsFunc(arg.value.allFlows(), isRemote):
			f.checkLogged(arg.node, c.node)
		}
	}
}

// disclose checks a value that is sent to the client. Whole says that a record is sent with all its columns.
func (f *frame) disclose(v *value, n *syntax.Node, whole bool) {
	for _, fl := range v.flows {
		if !f.isWhole(fl) || (whole || f.cell(fl).of != nil && f.cell(fl).of.model == nil && !f.cell(fl).of.builtIn) && !v.is(object) {
			f.discloseFlow(fl, n, nil)
		}
	}
	if v.box == nil || !v.tainted() {
		return
	}
	for i, part := range v.box.items {
		f.disclose(part, n, whole)
		// The column is unknown, and the key says what it is.
		if v.is(mapping) && f.rules.Words.Confidential.In(v.box.names[i]) && slices.ContainsFunc(part.flows, f.isAnyColumn) {
			f.reportTrace("data-exposure", part.flows[0], n, "the response, as "+v.box.names[i])
		}
	}
	if v.box.rest != nil {
		f.disclose(v.box.rest, n, whole)
	}
}

func (a *Analysis) isAnyColumn(fl flow) bool {
	return fl.source.Origin == rules.Stored && a.cell(fl).column == anyColumn
}

// disclosePrinted checks a value that a template prints.
func (f *frame) disclosePrinted(v *value, n *syntax.Node, printed *candidate.Step) {
	for _, fl := range v.flows {
		if fl.source.Origin == rules.Failure {
			f.discloseFlow(fl, n, nil)
		} else if !f.isWhole(fl) {
			f.discloseFlow(fl, n, printed)
		}
	}
}

func (f *frame) discloseFlow(fl flow, n *syntax.Node, printed *candidate.Step) {
	switch {
	case fl.guessed || !fl.passive():
	case fl.source.Origin == rules.Stored:
		if column := f.cell(fl).column; f.threats(fl) != 0 && (column == "" || f.rules.Words.Confidential.In(column)) {
			f.awaitWriter(arrival{&rules.Sink{Of: f.rules.Rule("data-exposure")}, fl, f.at(n), "the response", printed})
		}
	case f.threats(fl)&f.bit("stack-trace-exposure") != 0:
		f.reportTrace("stack-trace-exposure", fl, n, "the response")
	case f.threats(fl)&f.bit("error-exposure") != 0:
		f.reportTrace("error-exposure", fl, n, "the response")
	}
}

// reportExposed reports records in a response, if they have a column that is confidential.
func (a *Analysis) reportExposed(to arrival) {
	columns := a.cell(to.flow).columns()
	if i := slices.IndexFunc(columns, a.rules.Words.Confidential.In); i >= 0 {
		if c := a.claimArrival(to, certain); c != nil {
			c.Message += " It holds " + columns[i] + "."
		}
	}
}

// checkRevealed reports the program's own settings in an expression that is sent to the client.
func (f *frame) checkRevealed(shown, n *syntax.Node) {
	f.eachShown(shown, 0, func(leaf *syntax.Node) {
		if leaf.Kind != syntax.Name && wholeSettings().MatchString(f.at(leaf).Text()) && !f.scope.Module.Test {
			f.reportMatch(f.rules.Rule("data-exposure"), f.at(n), " It holds "+wholeSettings().FindString(f.at(leaf).Text())+".")
		}
	})
}

// checkLogged reports an expression in a line of a log whose name says that it is a secret.
func (f *frame) checkLogged(shown, n *syntax.Node) {
	f.eachShown(shown, 0, func(leaf *syntax.Node) {
		name := leaf.Last()
		if key := leaf.Kid(1); key.Is(syntax.Str) && (leaf.Kind == syntax.Index || name == "get") {
			name = key.Text
		} else if leaf.Kind == syntax.Call {
			return
		}
		if leaf.Kind == syntax.Name && isConstantName(name) { // such as the path of a route
			return
		}
		// A variable named token is as often a record about one, unless it was just made or received.
		serving := (f.handler != nil || f.serving.near) && (leaf.Kind != syntax.Name || makesCredential().MatchString(f.scope.Assigned(name).Last()))
		if f.rules.Words.Confidential.In(name) || serving && f.rules.Words.Credential.In(name) {
			f.reportMatch(f.rules.Rule("secret-in-log"), f.at(n), " It is "+name[:min(len(name), 60)]+".")
		}
	})
}

// eachShown visits the variables, items and calls whose whole value is in the text of an expression.
func (f *frame) eachShown(n *syntax.Node, depth int, visit func(*syntax.Node)) {
	if f.work++; n == nil || depth > 8 {
		return
	}
	parts := n.Kids
	switch n.Kind {
	case syntax.FString, syntax.Binary, syntax.Tuple, syntax.List, syntax.Dict, syntax.Keyword:
	case syntax.Pair:
		parts = n.Kids[1:]
	case syntax.Call:
		if !slices.Contains(showsAll, n.Last()) {
			visit(n)
			return
		}
		parts = append([]*syntax.Node{n.Kids[0].Kid(0)}, n.Kids[1:]...)
	case syntax.Name:
		visit(n)
		parts = nil
		if built := f.scope.Assigned(n.Text); f.scope.IsFunction() && built != nil && built.Kind != syntax.Call {
			parts = []*syntax.Node{built}
		}
	case syntax.Attr, syntax.Index:
		visit(n)
		return
	default:
		return
	}
	for _, part := range parts {
		f.eachShown(part, depth+1, visit)
	}
}
