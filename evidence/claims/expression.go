package claims

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/interpreter"
)

// Costs are in CEL's units, about one for each operation.
const (
	maxExpressionBytes = 8 << 10
	maxExpressionCost  = 100_000
	maxFileCost        = 10_000_000
	maxElements        = 100_000 // of all the strings and lists that an expression holds
)

var errFileCost = fmt.Errorf("its expressions together cost more than the limit of %d CEL operations; split the file", maxFileCost)

// calculator compiles and evaluates a file's CEL expressions.
type calculator struct {
	file     *File
	env      *cel.Env
	compiled map[string]*expression
	// truncated is the last division of the present evaluation that dropped a remainder.
	truncated string
	// failure and partial are what else the present evaluation met: an error, and statistics of only some runs.
	failure error
	partial []string
}

// expression is CEL in which each reference has become one variable. A metric's
// name may hold dots and be the start of another's, which nested maps cannot express.
type expression struct {
	tree *cel.Ast
	// uses must all resolve. For tests, the arguments of has(), the evidence must be usable.
	uses, tests []reference
	// fault is a call that can never succeed.
	fault error
}

func newCalculator(f *File) (c *calculator, err error) {
	c = &calculator{file: f, compiled: map[string]*expression{}}
	c.env, err = cel.NewEnv(append(c.functions(), cel.EnableIdentifierEscapeSyntax(), cel.ParserExpressionSizeLimit(maxExpressionBytes))...)
	return c, err
}

func (c *calculator) compile(source string) (*expression, error) {
	if e := c.compiled[source]; e != nil {
		return e, nil
	}
	tree, issues := c.env.Parse(source)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("%s, at character %d of %.80q", first.Message, first.Location.Column()+1, source)
	}
	e := &expression{tree: tree}
	e.rewrite(ast.NavigateAST(tree.NativeRep()), nil)
	for _, call := range ast.MatchDescendants(ast.NavigateAST(tree.NativeRep()), ast.KindMatcher(ast.CallKind)) {
		if e.fault == nil {
			e.fault = c.checkCall(call.AsCall().FunctionName(), len(call.AsCall().Args()))
		}
	}
	for _, r := range e.references() {
		if err := c.file.checkReference(r); err != nil {
			return nil, err
		}
	}
	c.compiled[source] = e
	return e, nil
}

func (e *expression) references() []reference { return slices.Concat(e.uses, e.tests) }

// rewrite collects the references under node, and makes a variable of each.
// Bound holds the variables of the macros around node.
func (e *expression) rewrite(node ast.NavigableExpr, bound []string) {
	factory := ast.NewExprFactory()
	if path := pathOf(node); path != nil {
		if slices.Contains(bound, path[0]) || slices.Contains(reserved, path[0]) {
			return
		}
		r := reference{path[0], strings.Join(path[1:], ".")}
		if node.Kind() == ast.SelectKind && node.AsSelect().IsTestOnly() {
			e.tests = append(e.tests, r)
			node.SetKindCase(factory.NewIdent(0, r.testVariable()))
		} else {
			e.uses = append(e.uses, r)
			node.SetKindCase(factory.NewIdent(0, r.variable()))
		}
		return
	}
	for i, child := range node.Children() {
		if node.Kind() == ast.ComprehensionKind && i == 1 { // all but the range see the loop's variables
			loop := node.AsComprehension()
			bound = append(slices.Clip(bound), loop.IterVar(), loop.AccuVar())
		}
		e.rewrite(child, bound)
	}
	if watched := watchedOperators[node.AsCall().FunctionName()]; watched != "" {
		node.SetKindCase(factory.NewCall(0, watched, node.AsCall().Args()...))
	}
}

// No CEL text can spell these names.
func (r reference) variable() string     { return "@metric " + r.String() }
func (r reference) testVariable() string { return "@has " + r.String() }

func isReference(variable string) bool {
	return strings.HasPrefix(variable, "@metric ") || strings.HasPrefix(variable, "@has ")
}

// pathOf returns the parts of a.b["c-d"].e, or nil for any other expression.
func pathOf(node ast.Expr) []string {
	var operand ast.Expr
	var part string
	switch node.Kind() {
	case ast.IdentKind:
		return []string{node.AsIdent()}
	case ast.SelectKind:
		operand, part = node.AsSelect().Operand(), node.AsSelect().FieldName()
	case ast.CallKind:
		call := node.AsCall()
		if call.FunctionName() != operators.Index {
			return nil
		}
		key, isText := call.Args()[1].AsLiteral().(types.String)
		if !isText || key == "" {
			return nil
		}
		operand, part = call.Args()[0], string(key)
	default:
		return nil
	}
	if path := pathOf(operand); path != nil {
		return append(path, part)
	}
	return nil
}

// result is what an expression gave.
type result struct {
	value   any // int64, uint64, float64, bool or string
	warning string
	// partial says, of each statistic behind it that some runs gave no value to, how many did.
	partial []string
	err     error
}

// evaluate returns the expression's result and its cost.
func (c *calculator) evaluate(e *expression, variables map[string]any) (result, uint64) {
	program, err := c.env.Program(e.tree, cel.CostLimit(maxExpressionCost), cel.MemoryLimit(maxElements))
	if err != nil {
		return result{err: err}, 0
	}
	c.truncated, c.failure, c.partial = "", nil, nil
	out, details, err := program.Eval(variables)
	if _, stopped := errors.AsType[interpreter.EvalCancelledError](err); stopped {
		return result{err: fmt.Errorf("it needs more than the limit of %d operations or %d elements", maxExpressionCost, maxElements)}, maxExpressionCost
	}
	var cost uint64
	if spent := details.ActualCost(); spent != nil {
		cost = *spent
	}
	switch {
	case c.failure != nil:
		return result{err: c.failure}, cost
	case err != nil && strings.Contains(err.Error(), "no such overload"):
		return result{err: fmt.Errorf("%w: CEL does not mix types, so write double(x) where a whole number meets a fraction", err)}, cost
	case err != nil:
		return result{err: err}, cost
	}
	switch out.(type) {
	case types.Int, types.Uint, types.Double, types.Bool, types.String:
		return result{value: out.Value(), warning: c.truncated, partial: c.partial}, cost
	}
	return result{err: fmt.Errorf("it gives a %s, not a number, a text or a truth value", out.Type().TypeName())}, cost
}
