package taint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/rules"
	"github.com/custody/custody/recipes/python/internal/syntax"
	"github.com/custody/custody/transports/lazy"
)

// This file finds what a response or a log shows and should not.

var (
	// unforeseen fits the exceptions whose text was not written for the client.
	unforeseen = lazy.Regexp(`^(Exception|BaseException|Error|(OS|IO|Database|Operational|Programming|Integrity|SQLAlchemy|DBAPI|PyMongo|CalledProcess)Error)$`)
	// wholeSettings fits an expression that holds all of a program's secrets, or its signing key.
	wholeSettings = lazy.Regexp(`^(os\.environ|(current_)?app\.(config|secret_key)|settings\.(DATABASES|__dict__))$|^((current_)?app\.config\[.|settings\.)\w*(SECRET|PASSWORD)(_KEY)?\b|^request\.(META|environ)$|^os\.(getenv|environ\.get)\(.\w*(SECRET(_KEY)?|PASSWORD|DATABASE_URL)\b`)
	// secretConstant fits the name of a module's key or password.
	secretConstant  = lazy.Regexp(`^(\w+_)?SECRET(_KEY)?$|^(DB|DATABASE|ADMIN)_PASSWORD$`)
	wholeBody       = lazy.Regexp(`^request\.(form|json|data|POST|body|get_json\(\)|json\(\))$`)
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
	if of := f.model(v.class()); whole && of != nil && len(v.flows) == 0 && n.Kind == syntax.Return { // a record that was just made
		f.discloseFlow(f.records(cell{of: of}, f.at(n), true)[0], n, nil)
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
	case f.threats(fl)&f.bit("error-exposure") != 0 && fl.trail.returns() <= maxErrorReturns:
		f.reportTrace("error-exposure", fl, n, "the response")
	}
}

// maxErrorReturns bounds the functions that hand an error's text back. Beyond it, the error is a result that the program expects.
const maxErrorReturns = 2

func (s *step) returns() (count int) {
	for ; s != nil; s = s.prev {
		if s.verb == returnedBy {
			count++
		}
	}
	return count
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

var (
	sendsRecords = lazy.Regexp(`ModelSerializer$|SQLAlchemyAutoSchema$|ModelSchema$`)
	// onlyReceives fits the words of a serialiser that keeps some fields out of its output, or has none.
	onlyReceives = lazy.Regexp(`(?i)write_only|load_only|to_representation|post_dump|^ \w*(log_?in|passw|creat|regist|sign_?up)`)
)

// checkSentFields reports a serialiser whose output holds a confidential column.
func (a *Analysis) checkSentFields(meta *program.Scope) {
	form := meta.Parent
	of := a.tableOf(a.meta(form, "model"))
	if of == nil || !sendsRecords().MatchString(cmp.Or(a.classes[form], &class{}).library.String()) || onlyReceives().MatchString(form.Node.Vocabulary()) {
		return
	}
	sent, excluded := fieldNames(a.meta(form, "fields")), fieldNames(a.meta(form, "exclude"))
	if slices.Contains(sent, "__all__") || a.meta(form, "fields") == unknown {
		sent = of.columns
	}
	for _, column := range sent {
		if a.rules.Words.Confidential.In(column) && !slices.Contains(excluded, column) && form.Variables[column] == nil {
			site := program.Site{Scope: meta, Node: cmp.Or(meta.Assigned("fields"), meta.Assigned("model"), meta.Node)}
			a.reportMatch(a.rules.Rule("data-exposure"), site, " It holds "+column+".")
		}
	}
}

// isResetProof reports whether a variable holds what a handler has just made for the owner of an account to set a new password with.
func (f *frame) isResetProof(n *syntax.Node) bool {
	if f.handler == nil || n.Kind != syntax.Name || !slices.Contains(resetProofs, n.Text) || !f.rules.Words.Recovery.In(f.scope.Name()) {
		return false
	}
	made := f.scope.Assigned(n.Text)
	return made != nil && made.Kind != syntax.Index && made.Kind != syntax.Attr && !strings.HasPrefix(made.Last(), "get")
}

var resetProofs = strings.Fields("token otp reset_token reset_code reset_link reset_url recovery_token recovery_code recovery_link")

// checkRevealed reports the program's own settings in an expression that is sent to the client.
func (f *frame) checkRevealed(shown, n *syntax.Node) {
	if f.scope.Module.Test || f.quiet {
		return
	}
	f.eachShown(shown, 0, func(leaf *syntax.Node) {
		secret := wholeSettings()
		if leaf.Kind == syntax.Name {
			secret = secretConstant()
		}
		if held := secret.FindString(f.at(leaf).Text()); held != "" {
			f.reportMatch(f.rules.Rule("data-exposure"), f.at(n), " It holds "+held+".")
		}
		if f.isResetProof(leaf) {
			f.reportMatch(f.rules.Rule("data-exposure"), f.at(n), " It holds "+leaf.Text+", which only the account's owner may get.")
		}
	})
}

// checkLogged reports an expression in a line of a log whose name says that it is a secret.
func (f *frame) checkLogged(shown, n *syntax.Node) {
	f.eachShown(shown, 0, func(leaf *syntax.Node) {
		name := leaf.Last()
		if f.handler != nil && wholeBody().MatchString(f.at(leaf).Text()) && strings.Contains(f.vocabulary(f.scope), " password") {
			f.reportMatch(f.rules.Rule("secret-in-log"), f.at(n), " It is the request's body, with its password.")
		}
		if key := leaf.Kid(1); key.Is(syntax.Str) && (leaf.Kind == syntax.Index || name == "get") {
			name = key.Text
		} else if leaf.Kind == syntax.Call {
			return
		}
		if leaf.Kind == syntax.Name && isConstantName(name) { // such as the path of a route
			return
		}
		// A variable named token is as often a record about one, unless it was just made or received.
		serving := (f.handler != nil || f.serving.near) && (leaf.Kind != syntax.Name || f.handler != nil && f.handler.Inputs[name].Kind == program.Raw || makesCredential().MatchString(f.scope.Assigned(name).Last()))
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
	case syntax.Comp:
		if len(n.Kids) != 2 { // it chooses among them
			return
		}
		parts = n.Kids[1].Kids[1:2]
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
		if built := f.scope.Assigned(n.Text); f.scope.IsFunction() && built != nil {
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
