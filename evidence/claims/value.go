package claims

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/ast"
)

// maxValueBytes keeps values that double each other, or are often quoted, from growing without bound.
const maxValueBytes = 200

// value is a line of [values].
type value struct {
	Expr string `toml:"expr"`
	selection
	Format string `toml:"format"`

	name string
	// expression is nil for a value that a query gives.
	expression *expression
}

func (f *File) readValues() error {
	if len(f.doc.Values) > maxValues {
		return f.toml.Errorf("values", "more than the limit of %d values; split the file", maxValues)
	}
	names := slices.Sorted(maps.Keys(f.doc.Values))
	uses := make(graph, len(names))
	for i, name := range names {
		v := f.doc.Values[name]
		v.name = name
		if err := f.readValue(v); err != nil {
			return f.toml.Errorf("values."+name, "value %.100s: %w", name, err)
		}
		if v.expression == nil {
			continue
		}
		for _, r := range v.expression.references() {
			if used, isValue := slices.BinarySearch(names, r.name); isValue {
				uses[i] = append(uses[i], used)
			}
		}
		slices.Sort(uses[i])
	}
	for _, component := range uses.components() {
		first := names[component[0]]
		if uses.isCyclic(component) {
			return f.toml.Errorf("values."+first, "value %s is defined by itself, through %s", first, abridge(pick(names, component), ", "))
		}
		f.values = append(f.values, f.doc.Values[first])
	}
	return nil
}

func (f *File) readValue(v *value) (err error) {
	v.Expr = strings.TrimSpace(v.Expr)
	_, taken := f.doc.Evidence[v.name]
	queried := v.selection != selection{}
	switch {
	case taken:
		return errors.New("[evidence] has that name too; rename one")
	case v.Expr == "" && !queried:
		return errors.New("it has no expr and no sql")
	case v.Expr != "" && queried:
		return errors.New("it has an expr, so it takes no sql or where")
	}
	if err := checkFormat(v.Format); err != nil {
		return err
	}
	if err := checkIdentifier(v.name); err != nil {
		return err
	}
	if queried {
		return f.readSelection(v.selection)
	}
	v.expression, err = f.cel.compile(unmark(v.Expr))
	return err
}

// workOut needs the values that v uses to be worked out.
func (j *judgement) workOut(v *value) Value {
	shown := Value{Name: v.name, Expr: v.Expr}
	var worked *fact
	if v.expression == nil {
		worked, shown.Origin = j.selectCell(v)
	} else {
		worked = j.calculate(v)
	}
	if worked.err == nil {
		worked.err = v.write(worked)
	}
	j.facts[reference{name: v.name}] = worked
	for _, cited := range worked.cites {
		shown.Evidence = append(shown.Evidence, cited.Name)
	}
	if worked.err != nil {
		shown.Problem = worked.err.Error()
		if _, inherited := errors.AsType[*valueError](worked.err); !inherited {
			worked.err = &valueError{v.name, worked.err}
		}
		return shown
	}
	shown.Text, shown.Note, shown.Typed, shown.Constant = worked.text, worked.note(), worked.marked, worked.unquotable != nil
	j.keep(v.name, worked.text)
	return shown
}

// write gives a fact its text, and decides whether a claim may quote that.
func (v *value) write(f *fact) (err error) {
	if numbers := typedInFormat(v.Format); len(numbers) > 0 {
		return typedError("its format", numbers, "{=%s}")
	}
	if f.text, err = v.text(f.value); err != nil {
		return err
	}
	f.typed = f.typed || echoes(v.Expr+v.SQL, f.value)
	if numbers := typedNumbers(f.text); f.typed && len(f.marked) == 0 && len(numbers) > 0 {
		if v.SQL != "" {
			return typedError("its query", numbers, "'{=%s}'")
		}
		f.unquotable = typedError("value "+v.name, numbers, `expr = "{=%s}"`)
	}
	f.marked = addRemarks(f.marked, markedNumbers(v.Format)...)
	return nil
}

func (j *judgement) selectCell(v *value) (*fact, Origin) {
	a := j.ask(v.selection)
	selected := &fact{cites: a.cites, marked: a.marked, result: result{partial: a.partial}}
	selected.value, selected.err = a.cell()
	selected.typed = !slices.ContainsFunc(resultColumns(a.SQL), func(c resultColumn) bool { return !c.expression.isConstant() })
	return selected, a.Origin
}

func (j *judgement) calculate(v *value) *fact {
	worked := &fact{result: j.evaluate(v.expression), cites: j.cites(v.expression.references()), marked: markedNumbers(v.Expr)}
	constants := map[string]bool{}
	for _, r := range v.expression.uses {
		used := j.lookUp(r)
		constants[r.variable()] = used.typed
		worked.marked = addRemarks(worked.marked, used.marked...)
	}
	worked.typed = !follows(ast.NavigateAST(v.expression.tree.NativeRep()), func(variable string) bool {
		return isReference(variable) && !constants[variable]
	})
	return worked
}

// valueError names the value in which a claim's trouble began.
type valueError struct {
	name string
	err  error
}

func (e *valueError) Error() string { return "value " + e.name + ": " + e.err.Error() }

// text writes what the value's expression gave.
func (v *value) text(got any) (text string, err error) {
	number, isFraction := got.(float64)
	switch {
	case isFraction && (math.IsNaN(number) || math.IsInf(number, 0)):
		return "", fmt.Errorf("it gives %v, as a division by zero does", number)
	case v.Format != "":
		text, err = format(v.Format, got)
	case isFraction:
		text = strconv.FormatFloat(number, 'f', -1, 64)
	default:
		text = fmt.Sprint(got)
	}
	if raw, _ := got.(string); max(len(text), len(raw)) > maxValueBytes {
		return "", fmt.Errorf("it is longer than the limit of %d bytes", maxValueBytes)
	}
	return text, err
}

// Shown is the value's text, or why it has none.
func (v Value) Shown() string {
	if v.Problem != "" {
		return "unknown (" + v.Problem + ")"
	}
	if v.Constant {
		return v.Text + " (typed, so no claim may quote it)"
	}
	return withNote(v.Text, v.Note)
}
