// Package syntax turns Python source into a compact tree. It is the only
// package that uses cgo, and it knows nothing of faults or frameworks.
package syntax

import (
	"iter"
	"strings"
)

// Kind says what a node is. The comments give each kind's children; "?" marks one that may be nil.
type Kind uint8

// The kinds of expression, then of statement.
const (
	Unknown  Kind = iota // any children, to be evaluated for their effects
	Name                 // Text is the identifier
	Str                  // Text is the decoded string or bytes
	Num                  // Text is as written
	Const                // Text is True, False or None
	FString              // pieces
	Attr                 // object; Text is the attribute
	Index                // object, index
	Slice                // low?, high?, step?
	Call                 // callee, arguments...
	Keyword              // value; Text is the keyword
	Star                 // value
	StarStar             // value
	Binary               // left, right; Text is the operator
	Logical              // left, right; Text is "and" or "or"
	Compare              // left, right; Text is the operator
	Unary                // operand; Text is the operator, "not" included
	IfExpr               // condition, then, else
	List                 // items
	Tuple                // items
	Set                  // items
	Dict                 // Pair and StarStar items
	Pair                 // key, value
	Comp                 // element, then clauses: For (target, iterable) or a condition
	Walrus               // target, value; also "value as target"
	Yield                // value?; Text is "from" for a delegation

	Block      // statements
	Assign     // value, targets...
	Annotated  // target, annotation, value?
	Augmented  // target, value; Text is the operator without "="
	Return     // value?
	Raise      // exception?
	Assert     // condition
	Delete     // targets
	Break      //
	Continue   //
	Global     // Names
	Nonlocal   // Names
	Import     // alias?; Text is the dotted module
	ImportFrom // Name or "*", alias?; Text is the module with its leading dots
	If         // condition, then, else?
	For        // target, iterable, body?, else?
	While      // condition, body, else?
	Try        // body, else?, finally?, handler Blocks...
	Match      // subject, Cases...
	Case       // pattern, guard?, body; alternatives are a Set, captures are Names, a class is an Unknown's Text
	Func       // Params in a Block, body, decorators...; Text is the name
	Param      // annotation?, default?, marker?: Star, StarStar, or Keyword when keyword-only; Text is the name
	Class      // bases in a Tuple, body, decorators...; Text is the name
)

// Lambda is the name of a Func that was written as a lambda.
const Lambda = "<lambda>"

// Template is the name of the call that stands for a template string.
const Template = "<template>"

// Node is an expression or a statement. Start and End are byte offsets in the file.
type Node struct {
	Kind       Kind
	Start, End int32
	Text       string
	Kids       []*Node
}

// Is reports whether n is not nil and of that kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// Kid returns child i, or nil.
func (n *Node) Kid(i int) *Node {
	if n == nil || i >= len(n.Kids) {
		return nil
	}
	return n.Kids[i]
}

// Walk visits n and its descendants in order, and enters a node only if visit returns true.
func (n *Node) Walk(visit func(*Node) bool) {
	if n == nil || !visit(n) {
		return
	}
	for _, kid := range n.Kids {
		kid.Walk(visit)
	}
}

// All yields n and all its descendants in order.
func (n *Node) All() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		more := true
		n.Walk(func(kid *Node) bool {
			more = more && yield(kid)
			return more
		})
	}
}

// Holds reports whether n or any of its descendants passes the test.
func (n *Node) Holds(test func(*Node) bool) bool {
	for kid := range n.All() {
		if test(kid) {
			return true
		}
	}
	return false
}

// Vocabulary returns the names in n and its strings of one word, each after a space. Comments and prose are left out.
func (n *Node) Vocabulary() string {
	var words strings.Builder
	for kid := range n.All() {
		if kid.Text != "" && kid.Kind != Binary && kid.Kind != Compare && len(kid.Text) < 80 && !strings.Contains(kid.Text, " ") {
			words.WriteString(" " + kid.Text)
		}
	}
	return words.String()
}

// Callee returns what a decorator names: the function that it calls, or itself.
func (n *Node) Callee() *Node {
	if n.Kind == Call {
		return n.Kids[0]
	}
	return n
}

// Last returns the final identifier of a name, an attribute or a call of either.
func (n *Node) Last() string {
	switch {
	case n.Is(Name), n.Is(Attr):
		return n.Text
	case n.Is(Call):
		return n.Kids[0].Last()
	}
	return ""
}

// Arg returns a call's argument by position (-1 for none) or keyword, or nil.
func (n *Node) Arg(position int, keyword string) *Node {
	if !n.Is(Call) {
		return nil
	}
	for i, arg := range n.Kids[1:] {
		if arg.Kind == Keyword && arg.Text == keyword {
			return arg.Kids[0]
		}
		if i == position && arg.Kind != Keyword && arg.Kind != StarStar {
			return arg
		}
	}
	return nil
}
