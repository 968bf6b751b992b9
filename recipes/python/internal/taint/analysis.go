// Package taint follows untrusted input through a Python program by abstract
// interpretation. It runs on one goroutine and in a fixed order, so the same
// program always gives the same findings.
package taint

import (
	"context"
	"fmt"

	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/recipes/python/internal/pages"
	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/rules"
	"github.com/custody/custody/recipes/python/internal/syntax"
)

// entryWork bounds the steps spent on one function or module together with all that it calls.
const entryWork = 3_000_000

// Analysis is one run over a program.
type Analysis struct {
	program          *program.Program
	templates        *pages.Index
	rules            *rules.Set
	trustEnvironment bool
	handlers         map[*program.Scope]*program.Handler

	routeParameter, commandParameter, unknownParameter, probe, failure rules.Source

	symbols   *symbolTable
	nameless  *symbol
	frames    map[*program.Scope]*frame
	classes   map[*program.Scope]*class
	functions map[*program.Scope]*function
	regexes   map[string]*regex
	ids       map[any]int
	scratch   []byte

	mentioned, convertedOptions, cleanedFields           map[string]bool
	typedResponses, identityAware, secretive, registrars map[*program.Scope]bool

	// written holds the modules' variables in which functions leave input; stale says that one had been read before.
	written map[globalName]*value
	read    map[globalName]bool
	stale   bool

	database
	// unescaping holds the folders whose application switches the escaping of templates off.
	unescaping []string
	// shownBy holds the names that a function uses, for conditions on <function>.
	shownBy map[*program.Scope]string

	services    map[string][]*service
	tables      map[globalName]*table
	intercepted *interception

	work, depth int
	// registering: a decorator is running on import, so what it stores in a module's variable is there for all later code.
	registering bool
	// quiet: an expression is being evaluated out of order, so nothing is reported.
	quiet      bool
	findings   map[place]*finding
	callers    map[place]caller
	attempted  map[*syntax.Node]bool
	unfinished map[*program.Module]string
}

// New prepares an analysis and runs the program's module-level code.
func New(ctx context.Context, p *program.Program, templates *pages.Index, set *rules.Set, trustEnvironment bool) (*Analysis, error) {
	injections := set.Injections()
	a := &Analysis{
		program: p, templates: templates, rules: set, trustEnvironment: trustEnvironment,
		routeParameter:   rules.Source{Origin: rules.Remote, What: "a request parameter", Threatens: injections},
		commandParameter: rules.Source{Origin: rules.Local, What: "a command-line argument", Threatens: injections},
		unknownParameter: rules.Source{Origin: parameterOrigin, What: "a value from an unknown caller", Threatens: injections},
		probe:            rules.Source{Origin: probeOrigin, Threatens: injections},
		failure:          rules.Source{Origin: rules.Failure, What: "the text of an error", Threatens: set.Rule("error-exposure").Bit},

		database: newDatabase(), shownBy: map[*program.Scope]string{},
		symbols: &symbolTable{set, map[string]*symbol{}},
		frames:  map[*program.Scope]*frame{}, classes: map[*program.Scope]*class{}, functions: map[*program.Scope]*function{},
		regexes: map[string]*regex{}, ids: map[any]int{}, mentioned: map[string]bool{}, convertedOptions: map[string]bool{}, cleanedFields: map[string]bool{},
		typedResponses: map[*program.Scope]bool{}, identityAware: map[*program.Scope]bool{}, secretive: map[*program.Scope]bool{},
		registrars: map[*program.Scope]bool{}, services: map[string][]*service{},
		written: map[globalName]*value{}, read: map[globalName]bool{}, tables: map[globalName]*table{},
		findings: map[place]*finding{}, callers: map[place]caller{},
		attempted: map[*syntax.Node]bool{}, unfinished: map[*program.Module]string{},
	}
	a.nameless = a.symbols.named(anyObject)
	for _, m := range p.Modules {
		if !m.Test {
			a.survey(m)
		}
	}
	for _, m := range p.Modules {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		a.moduleFrame(m)
	}
	return a, nil
}

// Resolve says what an expression stands for once its scope has run.
func (a *Analysis) Resolve(site program.Site) program.Symbol {
	v := a.evaluate(site)
	symbol := program.Symbol{Name: v.name.String(), Def: v.def(), Module: v.ref().module, Site: v.ref().site}
	if options := v.strings(); len(options) == 1 {
		symbol.Text, symbol.IsText = options[0], true
	}
	if v.is(object) {
		symbol.Def = v.box.class
	}
	return symbol
}

func (a *Analysis) evaluate(site program.Site) *value {
	a.quiet = true
	defer func() { a.quiet = false }()
	v := unknown
	f := a.entered(site.Scope)
	a.within(site.Scope.Module, func() { f.revived(func() { v = f.eval(site.Node) }) })
	return v
}

// Mentioned reports whether code outside tests uses a name other than to define it.
func (a *Analysis) Mentioned(name string) bool { return a.mentioned[name] }

// Run analyses every function, and returns the findings and the files that it could not finish, in no order.
func (a *Analysis) Run(ctx context.Context, handlers map[*program.Scope]*program.Handler) ([]candidate.Candidate, []candidate.Skip, error) {
	a.handlers = handlers
	a.noteModels()
	// A second pass shows readers the input that later functions left in modules' variables.
	for pass := 0; pass == 0 || pass == 1 && a.stale; pass++ {
		a.forget()
		a.startServices()
		for _, m := range a.program.Modules {
			for _, scope := range m.Scopes {
				if err := ctx.Err(); err != nil {
					return nil, nil, err
				}
				a.entered(scope)
			}
			a.release(m)
		}
	}
	a.checkModels()
	a.resolveStored()
	found := a.sharedCallers()
	for _, f := range a.findings {
		found = append(found, f.Candidate)
	}
	var skipped []candidate.Skip
	for m, reason := range a.unfinished {
		skipped = append(skipped, candidate.Skip{File: m.Path, Reason: "analysed in part: " + reason})
	}
	return found, skipped, nil
}

// release drops the frames of a module's functions, which only the functions inside them needed.
func (a *Analysis) release(m *program.Module) {
	for _, scope := range m.Scopes {
		if scope.IsFunction() && a.handlers[scope] == nil {
			delete(a.frames, scope)
		}
	}
}

// forget drops what was learnt about functions, and keeps the modules.
func (a *Analysis) forget() {
	a.stale = false
	clear(a.functions)
	for scope := range a.frames {
		if scope.Parent != nil {
			delete(a.frames, scope)
		}
	}
	for _, c := range a.classes {
		c.typical = nil
	}
}

// within gives run a budget of its own, and notes the module if that is not enough.
func (a *Analysis) within(m *program.Module, run func()) {
	work, depth, registering := a.work, a.depth, a.registering
	a.work, a.depth, a.registering = 0, 0, false
	defer func() {
		// One file that trips a fault here must not cost the findings in all the others.
		if fault := recover(); fault != nil {
			a.unfinished[m] = fmt.Sprint("internal error: ", fault)
			clear(a.functions)
		} else if a.work > entryWork {
			a.unfinished[m] = fmt.Sprintf("one function or the module's own code needed more than %d steps", entryWork)
		}
		a.work, a.depth, a.registering = work, depth, registering
	}()
	run()
}

func (a *Analysis) budgeted(f *frame) { a.within(f.scope.Module, f.run) }

func (a *Analysis) bit(id string) rules.Mask { return a.rules.Rule(id).Bit }

// remembered computes a property of a scope once.
func remembered(known map[*program.Scope]bool, scope *program.Scope, compute func() bool) bool {
	answer, seen := known[scope]
	if !seen {
		answer = compute()
		known[scope] = answer
	}
	return answer
}
