package syntax

import (
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// identifier normalises as Python does, so that a full-width "ｅｖａｌ" is eval.
func (l *lowerer) identifier(r ref) string { return norm.NFKC.String(l.text(r)) }

func (l *lowerer) child(r ref, field string) *Node { return l.expr(l.field(r, field)) }

func (l *lowerer) optional(r ref) *Node {
	if r == none {
		return nil
	}
	return l.expr(r)
}

func (l *lowerer) collection(kind Kind, r ref) *Node {
	n := l.node(kind, r, "")
	for kid := range l.kids(r) {
		n.Kids = append(n.Kids, l.expr(kid))
	}
	return n
}

func (l *lowerer) expr(r ref) *Node {
	switch l.kind(r) {
	case "identifier":
		return l.node(Name, r, l.identifier(r))
	case "string", "concatenated_string":
		return l.str(r)
	case "integer", "float":
		return l.node(Num, r, l.text(r))
	case "true", "false", "none":
		return l.node(Const, r, l.text(r))
	case "attribute":
		return l.node(Attr, r, l.identifier(l.field(r, "attribute")), l.child(r, "object"))
	case "dotted_name", "member_type":
		n := l.expr(l.nth(r, 0))
		for kid := range l.kids(r) {
			if kid != r+1 {
				n = l.node(Attr, r, l.identifier(kid), n)
			}
		}
		return n
	case "call":
		return l.call(r)
	case "subscript":
		parts := l.collection(Tuple, r)
		if len(parts.Kids) < 2 {
			return parts
		}
		object := parts.Kids[0]
		parts.Kids = parts.Kids[1:]
		return l.node(Index, r, "", object, unwrap(parts))
	case "generic_type":
		return l.node(Index, r, "", l.expr(l.nth(r, 0)), unwrap(l.collection(Tuple, l.nth(r, 1))))
	case "slice":
		return l.slice(r)
	case "keyword_argument":
		return l.node(Keyword, r, l.identifier(l.field(r, "name")), l.child(r, "value"))
	case "parenthesized_expression", "await", "type", "as_pattern_target", "if_clause":
		if first := l.nth(r, 0); first != none {
			return l.expr(first)
		}
		return l.node(Name, r, l.identifier(r))
	}
	return l.operation(r)
}

func (l *lowerer) operation(r ref) *Node {
	switch l.kind(r) {
	case "binary_operator":
		return l.node(Binary, r, l.text(l.field(r, "operator")), l.child(r, "left"), l.child(r, "right"))
	case "union_type":
		return l.node(Binary, r, "|", l.expr(l.nth(r, 0)), l.expr(l.nth(r, 1)))
	case "boolean_operator":
		return l.node(Logical, r, l.text(l.field(r, "operator")), l.child(r, "left"), l.child(r, "right"))
	case "comparison_operator":
		return l.comparison(r)
	case "not_operator":
		return l.node(Unary, r, "not", l.child(r, "argument"))
	case "unary_operator":
		return l.node(Unary, r, l.text(l.field(r, "operator")), l.child(r, "argument"))
	case "conditional_expression":
		then, condition, otherwise := l.expr(l.nth(r, 0)), l.expr(l.nth(r, 1)), l.expr(l.nth(r, 2))
		if then.Kind == Walrus && then.Start == l.flat.nodes[r].start && l.kind(r+1) == "named_expression" {
			// The grammar binds := tighter than Python does.
			return l.node(Walrus, r, "", then.Kids[0], l.node(IfExpr, r, "", condition, then.Kids[1], otherwise))
		}
		return l.node(IfExpr, r, "", condition, then, otherwise)
	case "named_expression":
		return l.node(Walrus, r, "", l.child(r, "name"), l.child(r, "value"))
	case "as_pattern":
		return l.node(Walrus, r, "", l.child(r, "alias"), l.expr(l.nth(r, 0)))
	case "lambda":
		body := l.field(r, "body")
		return l.node(Func, r, Lambda, l.parameters(l.field(r, "parameters")), l.node(Return, body, "", l.expr(body)))
	case "yield":
		value, from := l.optional(l.nth(r, 0)), ""
		if value != nil && strings.Contains(l.source[l.flat.nodes[r].start:l.flat.nodes[r+1].start], "from") {
			from = "from"
		}
		return l.node(Yield, r, from, value)
	}
	return l.container(r)
}

func (l *lowerer) container(r ref) *Node {
	switch l.kind(r) {
	case "list", "list_pattern":
		return l.collection(List, r)
	case "tuple", "expression_list", "pattern_list":
		return l.collection(Tuple, r)
	case "tuple_pattern":
		if strings.Contains(l.text(r), ",") {
			return l.collection(Tuple, r)
		}
		return unwrap(l.collection(Tuple, r))
	case "set":
		return l.collection(Set, r)
	case "dictionary":
		return l.collection(Dict, r)
	case "pair":
		return l.node(Pair, r, "", l.child(r, "key"), l.child(r, "value"))
	case "list_splat", "list_splat_pattern":
		return l.node(Star, r, "", l.expr(l.nth(r, 0)))
	case "dictionary_splat":
		return l.node(StarStar, r, "", l.expr(l.nth(r, 0)))
	case "list_comprehension", "set_comprehension", "dictionary_comprehension", "generator_expression":
		return l.collection(Comp, r)
	case "for_in_clause":
		return l.node(For, r, "", l.child(r, "left"), l.child(r, "right"), nil, nil)
	}
	return l.collection(Unknown, r)
}

func (l *lowerer) call(r ref) *Node {
	n := l.node(Call, r, "", l.child(r, "function"))
	arguments := l.field(r, "arguments")
	if l.kind(arguments) == "generator_expression" {
		n.Kids = append(n.Kids, l.expr(arguments))
		return n
	}
	for kid := range l.kids(arguments) {
		n.Kids = append(n.Kids, l.expr(kid))
	}
	// The grammar may read *f(x) as (*f)(x).
	for head := n; head.Kind == Call || head.Kind == Attr; head = head.Kids[0] {
		if star := head.Kids[0]; star.Kind == Star {
			head.Kids[0] = star.Kids[0]
			return l.node(Star, r, "", n)
		}
	}
	return n
}

// slice tells its parts apart by the colons before them.
func (l *lowerer) slice(r ref) *Node {
	n := l.node(Slice, r, "", nil, nil, nil)
	position, from := 0, n.Start
	for kid := range l.kids(r) {
		position += strings.Count(l.source[from:l.flat.nodes[kid].start], ":")
		n.Kids[min(position, 2)] = l.expr(kid)
		from = l.flat.nodes[kid].end
	}
	return n
}

// comparison turns a < b < c into a < b and b < c. The middle is repeated only if it is a leaf, so that the tree stays a tree.
func (l *lowerer) comparison(r ref) *Node {
	var result, left *Node
	operator := ""
	for kid := range l.kids(r) {
		if l.fieldName(kid) == "operators" {
			operator = l.kind(kid)
			continue
		}
		right := l.expr(kid)
		switch {
		case left == nil:
			left = right
			continue
		case result == nil:
			result = l.node(Compare, r, operator, left, right)
		default:
			result = l.node(Logical, r, "and", result, l.node(Compare, r, operator, left, right))
		}
		if left = right; len(right.Kids) > 0 {
			left = l.node(Unknown, kid, "")
		}
	}
	if result == nil {
		return l.node(Unknown, r, "", left)
	}
	return result
}

func (l *lowerer) str(r ref) *Node {
	n := l.node(FString, r, "")
	var text strings.Builder
	flush := func() {
		if text.Len() > 0 {
			n.Kids = append(n.Kids, l.node(Str, r, text.String()))
			text.Reset()
		}
	}
	add := func(literal ref) {
		prefix := strings.ToLower(l.text(l.nth(literal, 0)))
		for kid := range l.kids(literal) {
			switch l.kind(kid) {
			case "string_content":
				text.WriteString(decode(l.text(kid), prefix))
			case "interpolation":
				flush()
				n.Kids = append(n.Kids, l.interpolation(kid))
			}
		}
	}
	if l.kind(r) == "string" {
		add(r)
	} else {
		for kid := range l.kids(r) {
			add(kid)
		}
	}
	if len(n.Kids) == 0 {
		n.Kind, n.Text = Str, text.String()
		return n
	}
	flush()
	// A template string keeps its values apart from its text, for whoever receives it to escape or bind.
	if prefix, _, _ := strings.Cut(strings.ReplaceAll(l.source[n.Start:min(n.Start+3, n.End)], "'", `"`), `"`); strings.ContainsAny(prefix, "tT") {
		return l.node(Call, r, "", l.node(Name, r, Template), n)
	}
	return n
}

// interpolation turns {x!r} and {x:d} into the calls that they stand for.
func (l *lowerer) interpolation(r ref) *Node {
	value := l.child(r, "expression")
	format := l.text(l.field(r, "format_specifier"))
	switch {
	case l.text(l.field(r, "type_conversion")) == "!r":
		return l.node(Call, r, "", l.node(Name, r, "repr"), value)
	case strings.HasSuffix(format, "d"), strings.HasSuffix(format, "f"):
		return l.node(Call, r, "", l.node(Name, r, "float"), value)
	}
	return value
}

var braces = strings.NewReplacer("{{", "{", "}}", "}")

func decode(content, prefix string) string {
	if strings.ContainsAny(prefix, "ft") {
		content = braces.Replace(content)
	}
	if strings.Contains(prefix, "r") || !strings.Contains(content, `\`) {
		return content
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(content, `\`)
		out.WriteString(before)
		if !found || after == "" {
			return out.String()
		}
		if r, _, tail, err := strconv.UnquoteChar(content[len(before):], 0); err == nil {
			out.WriteRune(r)
			content = tail
			continue
		}
		switch after[0] {
		case '\'', '"':
			out.WriteByte(after[0])
		case '0':
			out.WriteByte(0)
		case '\r':
			after = after[:1] + strings.TrimPrefix(after[1:], "\n")
		case '\n':
		default:
			out.WriteString(`\` + after[:1])
		}
		content = after[1:]
	}
}
