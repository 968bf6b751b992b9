// Package origin proves that an argument is built only from literals and from
// names that are bound once. The proof reads the text alone, so it holds for
// every caller; where it is unsure, it fails.
package origin

import (
	"slices"
	"strings"

	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/syntax"
	"github.com/custody/custody/transports/lazy"
)

const maxNames = 32

var (
	// A CGI server fills these from the request.
	cgiVariable = lazy.Regexp(`(?i)^(HTTP_|REMOTE_|REQUEST_|CONTENT_|SERVER_|SCRIPT_|REDIRECT_|AUTH_TYPE$|QUERY_STRING$|PATH_(INFO|TRANSLATED)$)`)

	stringMethods = []string{"format", "join", "strip", "lstrip", "rstrip", "lower", "upper", "replace", "encode", "removeprefix", "removesuffix"}
	pureFunctions = []string{
		"os.path.join", "shlex.quote", "urllib.parse.urljoin", "urllib.parse.urlencode", "urllib.parse.quote", "urllib.request.Request",
	}
	// These cannot steer a request or a command.
	inertKeywords = []string{"timeout", "context", "verify", "stream", "check", "text", "encoding", "capture_output", "stdout", "stderr"}
)

type prover struct {
	program          *program.Program
	trustEnvironment bool
	proven           map[*syntax.Node]bool
	steps            []candidate.Step
}

// Prove returns the bindings that a library call's arguments are built from. It returns
// nothing if the proof fails, or if the arguments are inline literals and need none.
func Prove(p *program.Program, call program.Site, trustEnvironment bool) []candidate.Step {
	pr := &prover{program: p, trustEnvironment: trustEnvironment, proven: map[*syntax.Node]bool{}}
	callee := call.Node.Kids[0]
	if pr.library(call.Scope, callee) == "" && !pr.builtin(call.Scope, callee) {
		return nil
	}
	for _, arg := range call.Node.Kids[1:] {
		if arg.Kind == syntax.Keyword && slices.Contains(inertKeywords, arg.Text) {
			continue
		}
		if !pr.fixed(call.Scope, arg, true) {
			return nil
		}
	}
	return pr.steps
}

// fixed reports whether n has a value that no input can change. A mutable
// object counts only inline, where nothing else can hold it.
func (pr *prover) fixed(s *program.Scope, n *syntax.Node, inline bool) bool {
	switch n.Kind {
	case syntax.Str, syntax.Num, syntax.Const:
		return true
	case syntax.FString, syntax.Binary, syntax.Tuple, syntax.Keyword, syntax.Pair, syntax.Logical:
		return pr.all(s, n.Kids, inline)
	case syntax.IfExpr:
		return pr.all(s, n.Kids[1:], inline)
	case syntax.List, syntax.Dict:
		return inline && pr.all(s, n.Kids, true)
	case syntax.Name:
		return pr.variable(s.Owner(n.Text), n.Text)
	case syntax.Attr:
		m := pr.module(s, n.Kids[0])
		return m != nil && pr.variable(m.Scope, n.Text)
	case syntax.Index:
		return pr.library(s, n.Kids[0]) == "os.environ" && pr.environment(s, n, n.Kids[1])
	case syntax.Call:
		return pr.call(s, n, inline)
	default:
		return false
	}
}

func (pr *prover) all(s *program.Scope, nodes []*syntax.Node, inline bool) bool {
	return !slices.ContainsFunc(nodes, func(n *syntax.Node) bool { return !pr.fixed(s, n, inline) })
}

func (pr *prover) call(s *program.Scope, n *syntax.Node, inline bool) bool {
	callee, args := n.Kids[0], n.Kids[1:]
	switch name := pr.library(s, callee); {
	case name == "os.getenv", name == "os.environ.get":
		return pr.environment(s, n, n.Kid(1)) && pr.all(s, args, inline)
	case slices.Contains(pureFunctions, name):
		return (inline || !strings.HasSuffix(name, ".Request")) && pr.all(s, args, true)
	}
	return callee.Kind == syntax.Attr && slices.Contains(stringMethods, callee.Text) && pr.fixed(s, callee.Kids[0], false) && pr.all(s, args, true)
}

func (pr *prover) environment(s *program.Scope, read, name *syntax.Node) bool {
	if !pr.trustEnvironment || !name.Is(syntax.Str) || cgiVariable().MatchString(name.Text) {
		return false
	}
	pr.steps = append(pr.steps, program.Site{Scope: s, Node: read}.Step("reads the environment, which the operator trusts"))
	return true
}

// binding returns the only thing that binds name in s, or nil.
func (pr *prover) binding(s *program.Scope, name string) *syntax.Node {
	if s == nil || s.IsClass() {
		return nil
	}
	v := s.Variables[name]
	if v == nil || v.Shared || s.Parent == nil && (len(s.Module.Stars) > 0 || pr.program.Rebound(s.Module, name)) {
		return nil
	}
	first := v.Bindings[0]
	for _, other := range v.Bindings[1:] {
		// "import a.b" and "import a.c" bind a alike.
		if first.Kind != syntax.Import || other.Kind != syntax.Import || first.Kids[0] != nil || other.Kids[0] != nil {
			return nil
		}
	}
	return first
}

func (pr *prover) variable(s *program.Scope, name string) bool {
	binding := pr.binding(s, name)
	if binding == nil || s.Module.File.ErrorLine > 0 {
		return false
	}
	if done, seen := pr.proven[binding]; seen || len(pr.proven) == maxNames {
		return done
	}
	pr.proven[binding] = false
	var ok bool
	if value := s.Assigned(name); value != nil {
		ok = pr.fixed(s, value, false)
	} else if binding.Kind == syntax.ImportFrom {
		from := pr.program.Import(s.Module, binding.Text)
		ok = from != nil && pr.variable(from.Scope, binding.Kids[0].Text)
	}
	pr.proven[binding] = ok
	pr.steps = append(pr.steps, program.Site{Scope: s, Node: binding}.Step(name+" is bound only here"))
	return ok
}

// imported returns the dotted name that n has by way of an import that nothing replaces, or "".
func (pr *prover) imported(s *program.Scope, n *syntax.Node) string {
	if n.Kind == syntax.Attr {
		if object := pr.imported(s, n.Kids[0]); object != "" && !pr.program.Stored(n.Text) {
			return object + "." + n.Text
		}
	}
	if n.Kind != syntax.Name {
		return ""
	}
	switch binding := pr.binding(s.Owner(n.Text), n.Text); {
	case binding.Is(syntax.ImportFrom) && strings.HasSuffix(binding.Text, "."):
		return binding.Text + binding.Kids[0].Text
	case binding.Is(syntax.ImportFrom):
		return binding.Text + "." + binding.Kids[0].Text
	case binding.Is(syntax.Import) && binding.Kids[0] != nil:
		return binding.Text
	case binding.Is(syntax.Import):
		return n.Text
	}
	return ""
}

func (pr *prover) module(s *program.Scope, n *syntax.Node) *program.Module {
	if name := pr.imported(s, n); name != "" {
		return pr.program.Import(s.Module, name)
	}
	return nil
}

// library is imported, for names that no file of the snapshot could shadow.
func (pr *prover) library(s *program.Scope, n *syntax.Node) string {
	name := pr.imported(s, n)
	first, _, _ := strings.Cut(name, ".")
	if first == "" || pr.program.Import(s.Module, first) != nil {
		return ""
	}
	return name
}

func (pr *prover) builtin(s *program.Scope, n *syntax.Node) bool {
	return n.Kind == syntax.Name && s.Owner(n.Text) == nil && len(s.Module.Stars) == 0 && !pr.program.Stored(n.Text)
}
