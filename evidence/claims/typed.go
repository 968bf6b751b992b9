package claims

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"

	"github.com/custody/custody/transports/lazy"
)

// A number that the author typed stays as it is whatever the evidence says, so it
// supports nothing. Marked as {=1.3}, it is known to be no result, and the ledger lists it.

var (
	// numberOrName matches a number, or a whole name, so that the digits of CWE-190 and uint32
	// are passed over. What a per cent sign follows is a number, whatever is joined to it, as is the factor in x3.5.
	numberOrName = lazy.Regexp(`\pL[\pL_-]*(\d+(?:\.\d+)*) ?%|x(\d+\.\d+)|\pL[\pL\pN_-]*(?:\.\d+)*|((?:\B\.)?\pN+(?:[.,]\pN+)*)`)
	markedNumber = lazy.Regexp(`\{=([^{}]*)\}`)
)

// typedNumbers returns the numbers in text that are not marked.
func typedNumbers(text string) (numbers []string) {
	if !strings.ContainsFunc(text, unicode.IsNumber) {
		return nil
	}
	for _, match := range numberOrName().FindAllStringSubmatch(markedNumber().ReplaceAllString(text, " "), -1) {
		if number := match[1] + match[2] + match[3]; number != "" {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// markedNumbers returns what text marks.
func markedNumbers(text string) (numbers []string) {
	for _, match := range markedNumber().FindAllStringSubmatch(text, -1) {
		numbers = append(numbers, match[1])
	}
	return numbers
}

func unmark(text string) string { return markedNumber().ReplaceAllString(text, "$1") }

// typedError says where numbers were typed, and how each would be marked there.
func typedError(place string, numbers []string, marking string) error {
	return fmt.Errorf("%s has a typed number (%s), which no evidence backs; take it from the evidence, or write "+marking+" if it is no result",
		place, abridge(numbers, ", "), numbers[0])
}

// checkResultColumns refuses a query that gives, in any column, a number which is typed into it.
func checkResultColumns(sql string) error {
	for _, column := range resultColumns(sql) {
		if !column.expression.isConstant() {
			continue
		}
		literals := slices.DeleteFunc(slices.Clone(column.expression), func(token string) bool { return !isLiteral(token) })
		// A label such as '8 threads' is no result, and '99.7%' is.
		literals = slices.DeleteFunc(literals, func(token string) bool { return token[0] == '\'' && wordInText().MatchString(token) })
		if numbers := typedNumbers(strings.Join(literals, " ")); len(numbers) > 0 {
			return typedError("its query", numbers, "'{=%s}'")
		}
	}
	return nil
}

var wordInText = lazy.Regexp(`\pL{3}`)

// follows reports whether what node gives follows from the evidence, rather than
// being typed. A condition that only chooses between typed numbers does not.
func follows(node ast.NavigableExpr, measured func(variable string) bool) bool {
	children := node.Children()
	switch node.Kind() {
	case ast.IdentKind:
		return measured(node.AsIdent())
	case ast.CallKind:
		switch node.AsCall().FunctionName() {
		case operators.Conditional:
			children = children[1:]
		case operators.Multiply:
			if slices.ContainsFunc(children, func(factor ast.NavigableExpr) bool { return isZero(factor.AsLiteral()) }) {
				return false
			}
		}
	}
	return slices.ContainsFunc(children, func(child ast.NavigableExpr) bool { return follows(child, measured) })
}

// preciseLiteral matches a fraction of three or more significant digits.
var preciseLiteral = lazy.Regexp(`\b(?:[1-9]\d+\.\d*[1-9]|[1-9]\.\d+[1-9]|0\.0*[1-9]\d+[1-9])0*\b`)

// echoes reports whether a result is the very fraction that is typed into its source,
// however that got there: 97.5 + 0 * count(*) reads the evidence, and owes it nothing.
func echoes(source string, result any) bool {
	return slices.ContainsFunc(preciseLiteral().FindAllString(source, -1), func(literal string) bool {
		number, _ := strconv.ParseFloat(literal, 64) // the pattern matched
		return result == number
	})
}
