package syntax

import (
	"iter"
	"strings"
)

type flatNode struct {
	symbol, field    uint16
	start, end, next int32
}

type flatTree struct {
	nodes         []flatNode
	kinds, fields []string
}

// ref is an index in a flatTree.
type ref = int32

const none ref = -1

// lowerer turns the grammar's concrete tree into Nodes. Every method accepts none,
// because a tree with syntax errors may lack any child.
type lowerer struct {
	source string
	flat   flatTree
	spare  []Node
}

func (l *lowerer) kind(r ref) string {
	if r == none {
		return ""
	}
	if symbol := int(l.flat.nodes[r].symbol); symbol < len(l.flat.kinds) {
		return l.flat.kinds[symbol]
	}
	return "ERROR"
}

func (l *lowerer) fieldName(r ref) string { return l.flat.fields[l.flat.nodes[r].field] }

func (l *lowerer) text(r ref) string {
	if r == none {
		return ""
	}
	return l.source[l.flat.nodes[r].start:l.flat.nodes[r].end]
}

func (l *lowerer) kids(r ref) iter.Seq[ref] {
	return func(yield func(ref) bool) {
		if r == none {
			return
		}
		for kid := r + 1; kid < l.flat.nodes[r].next && yield(kid); {
			kid = l.flat.nodes[kid].next
		}
	}
}

func (l *lowerer) nth(r ref, n int) ref {
	for kid := range l.kids(r) {
		if n == 0 {
			return kid
		}
		n--
	}
	return none
}

func (l *lowerer) field(r ref, name string) ref {
	for kid := range l.kids(r) {
		if l.fieldName(kid) == name {
			return kid
		}
	}
	return none
}

func (l *lowerer) ofKind(r ref, kind string) ref {
	for kid := range l.kids(r) {
		if l.kind(kid) == kind {
			return kid
		}
	}
	return none
}

func (l *lowerer) node(kind Kind, r ref, text string, kids ...*Node) *Node {
	if len(l.spare) == 0 {
		l.spare = make([]Node, min(256, len(l.flat.nodes)/4+1))
	}
	n := &l.spare[0]
	l.spare = l.spare[1:]
	n.Kind, n.Text, n.Kids = kind, text, kids
	if r != none {
		n.Start, n.End = l.flat.nodes[r].start, l.flat.nodes[r].end
	}
	return n
}

func (l *lowerer) block(r ref) *Node {
	block := l.node(Block, r, "")
	for kid := range l.kids(r) {
		block.Kids = append(block.Kids, l.statement(kid))
	}
	return block
}

// clause lowers the block of an else or finally clause, if there is one.
func (l *lowerer) clause(r ref) *Node {
	if r == none {
		return nil
	}
	return l.block(l.ofKind(r, "block"))
}

func (l *lowerer) statement(r ref) *Node {
	switch l.kind(r) {
	case "expression_statement", "ERROR", "block":
		if first := l.nth(r, 0); first != none && l.nth(r, 1) == none {
			return l.statement(first)
		}
		return l.block(r)
	case "assignment":
		return l.assignment(r)
	case "augmented_assignment":
		operator := strings.TrimSuffix(l.text(l.field(r, "operator")), "=")
		return l.node(Augmented, r, operator, l.child(r, "left"), l.child(r, "right"))
	case "return_statement":
		return l.node(Return, r, "", l.optional(l.nth(r, 0)))
	case "raise_statement":
		return l.node(Raise, r, "", l.optional(l.nth(r, 0)))
	case "assert_statement":
		return l.node(Assert, r, "", l.expr(l.nth(r, 0)))
	case "delete_statement":
		return l.collection(Delete, r)
	case "global_statement":
		return l.collection(Global, r)
	case "nonlocal_statement":
		return l.collection(Nonlocal, r)
	case "break_statement":
		return l.node(Break, r, "")
	case "continue_statement":
		return l.node(Continue, r, "")
	case "pass_statement", "future_import_statement", "type_alias_statement":
		return l.node(Block, r, "")
	case "import_statement", "import_from_statement":
		return l.imports(r)
	case "exec_statement":
		return l.node(Call, r, "", l.node(Name, r, "exec"), l.child(r, "code"))
	}
	return l.compound(r)
}

func (l *lowerer) compound(r ref) *Node {
	switch l.kind(r) {
	case "if_statement":
		return l.conditional(r)
	case "for_statement":
		return l.node(For, r, "", l.child(r, "left"), l.child(r, "right"), l.block(l.field(r, "body")), l.clause(l.field(r, "alternative")))
	case "while_statement":
		return l.node(While, r, "", l.child(r, "condition"), l.block(l.field(r, "body")), l.clause(l.field(r, "alternative")))
	case "try_statement":
		return l.try(r)
	case "with_statement":
		return l.with(r)
	case "match_statement":
		return l.match(r)
	case "function_definition":
		return l.node(Func, r, l.identifier(l.field(r, "name")), l.parameters(l.field(r, "parameters")), l.block(l.field(r, "body")))
	case "class_definition":
		return l.node(Class, r, l.identifier(l.field(r, "name")), l.collection(Tuple, l.field(r, "superclasses")), l.block(l.field(r, "body")))
	case "decorated_definition":
		definition := l.statement(l.field(r, "definition"))
		for kid := range l.kids(r) {
			if l.kind(kid) == "decorator" {
				definition.Kids = append(definition.Kids, l.expr(l.nth(kid, 0)))
			}
		}
		return definition
	}
	return l.expr(r)
}

func (l *lowerer) assignment(r ref) *Node {
	if annotation := l.field(r, "type"); annotation != none {
		return l.node(Annotated, r, "", l.child(r, "left"), l.expr(annotation), l.optional(l.field(r, "right")))
	}
	n := l.node(Assign, r, "", nil)
	for ; l.kind(r) == "assignment"; r = l.field(r, "right") {
		n.Kids = append(n.Kids, l.child(r, "left"))
	}
	n.Kids[0] = l.expr(r)
	return n
}

// imports gives one node for each imported name.
func (l *lowerer) imports(r ref) *Node {
	block := l.node(Block, r, "")
	from := l.field(r, "module_name")
	for kid := range l.kids(r) {
		if kid == from {
			continue
		}
		name, alias := kid, (*Node)(nil)
		if l.kind(kid) == "aliased_import" {
			name, alias = l.field(kid, "name"), l.child(kid, "alias")
		}
		if from == none {
			block.Kids = append(block.Kids, l.node(Import, kid, l.dotted(name), alias))
		} else {
			block.Kids = append(block.Kids, l.node(ImportFrom, kid, l.dotted(from), l.node(Name, name, l.dotted(name)), alias))
		}
	}
	return block
}

func (l *lowerer) dotted(r ref) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(l.identifier(r), `\`, "")), "")
}

func (l *lowerer) conditional(r ref) *Node {
	branch := func(r ref) *Node {
		return l.node(If, r, "", l.child(r, "condition"), l.block(l.field(r, "consequence")), nil)
	}
	first := branch(r)
	last := first
	for kid := range l.kids(r) {
		switch l.kind(kid) {
		case "elif_clause":
			last.Kids[2] = branch(kid)
			last = last.Kids[2]
		case "else_clause":
			last.Kids[2] = l.clause(kid)
		}
	}
	return first
}

func (l *lowerer) try(r ref) *Node {
	n := l.node(Try, r, "", l.block(l.field(r, "body")), l.clause(l.ofKind(r, "else_clause")), l.clause(l.ofKind(r, "finally_clause")))
	for kid := range l.kids(r) {
		if strings.HasPrefix(l.kind(kid), "except_") {
			n.Kids = append(n.Kids, l.block(kid))
		}
	}
	return n
}

// with becomes its items followed by its body, inside a try if an item swallows exceptions.
func (l *lowerer) with(r ref) *Node {
	block := l.node(Block, r, "")
	body := l.block(l.field(r, "body"))
	for item := range l.kids(l.ofKind(r, "with_clause")) {
		value := l.child(item, "value")
		block.Kids = append(block.Kids, value)
		if value.Last() == "suppress" {
			body = l.node(Try, r, "", body, nil, nil, l.node(Block, r, ""))
		}
	}
	block.Kids = append(block.Kids, body)
	return block
}

func (l *lowerer) match(r ref) *Node {
	subjects := l.node(Tuple, r, "")
	for kid := range l.kids(r) {
		if l.fieldName(kid) == "subject" {
			subjects.Kids = append(subjects.Kids, l.expr(kid))
		}
	}
	n := l.node(Match, r, "", unwrap(subjects))
	for clause := range l.kids(l.field(r, "body")) {
		patterns := l.node(Tuple, clause, "")
		for kid := range l.kids(clause) {
			if l.kind(kid) == "case_pattern" {
				patterns.Kids = append(patterns.Kids, l.pattern(kid))
			}
		}
		guard := l.optional(l.nth(l.field(clause, "guard"), 0))
		n.Kids = append(n.Kids, l.node(Case, clause, "", unwrap(patterns), guard, l.block(l.field(clause, "consequence"))))
	}
	return n
}

func unwrap(tuple *Node) *Node {
	if len(tuple.Kids) == 1 {
		return tuple.Kids[0]
	}
	return tuple
}

func (l *lowerer) pattern(r ref) *Node {
	group := func(kind Kind, skip int) *Node {
		n := l.node(kind, r, "")
		for kid := range l.kids(r) {
			if skip--; skip < 0 {
				n.Kids = append(n.Kids, l.pattern(kid))
			}
		}
		return n
	}
	if l.text(r) == "_" {
		return l.node(Name, r, "_")
	}
	switch l.kind(r) {
	case "case_pattern":
		return unwrap(group(Unknown, 0))
	case "union_pattern":
		return group(Set, 0)
	case "list_pattern", "tuple_pattern":
		return group(Tuple, 0)
	case "as_pattern":
		return l.node(Walrus, r, "", l.expr(l.nth(r, 1)), l.pattern(l.nth(r, 0)))
	case "class_pattern", "keyword_pattern":
		n := group(Unknown, 1)
		if l.kind(r) == "class_pattern" {
			n.Text = l.text(l.nth(r, 0))
		}
		return n
	case "dict_pattern", "complex_pattern":
		return group(Unknown, 0)
	case "splat_pattern":
		return l.node(Star, r, "", l.expr(l.nth(r, 0)))
	case "integer":
		if start := l.flat.nodes[r].start; strings.HasSuffix(strings.TrimRight(l.source[:start], " "), "-") {
			return l.node(Unary, r, "-", l.expr(r))
		}
	}
	return l.expr(r)
}

func (l *lowerer) parameters(r ref) *Node {
	list := l.node(Block, r, "")
	var keywordOnly *Node
	for kid := range l.kids(r) {
		name := kid
		switch l.kind(kid) {
		case "positional_separator":
			continue
		case "keyword_separator":
			keywordOnly = l.node(Keyword, kid, "", l.expr(none))
			continue
		case "typed_parameter", "default_parameter", "typed_default_parameter":
			name = l.nth(kid, 0)
		}
		marker := keywordOnly
		switch l.kind(name) {
		case "list_splat_pattern":
			marker, name = l.node(Star, kid, "", l.expr(none)), l.nth(name, 0)
			keywordOnly = l.node(Keyword, kid, "", l.expr(none))
		case "dictionary_splat_pattern":
			marker, name = l.node(StarStar, kid, "", l.expr(none)), l.nth(name, 0)
		}
		list.Kids = append(list.Kids, l.node(Param, kid, l.identifier(name), l.optional(l.field(kid, "type")), l.optional(l.field(kid, "value")), marker))
	}
	return list
}
