package taint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/custody/custody/recipes/python/internal/sql"
	"github.com/custody/custody/recipes/python/internal/syntax"
)

// This file reads the calls with which ORMs, SQL drivers and MongoDB read and write records.

var (
	// These give records of the same table: several, or one.
	manyMethods = strings.Fields(`all filter filter_by exclude where order_by limit offset join outerjoin options distinct select select_related
		prefetch_related annotate using paginate scalars mappings unique fetchall fetchmany fetch fetch_all find sort to_list iterator select_for_update
		values values_list only with_entities dicts query exec execute raw get_list_or_404`)
	oneMethods = strings.Fields(`get first last one one_or_none get_or_404 first_or_404 get_or_none get_by_id scalar scalar_one scalar_one_or_none
		fetchone fetchrow fetch_one find_one latest get_object_or_404 _asdict to_dict dict model_dump`)
	// These take a model as their first argument.
	modelTakers  = strings.Fields("query get select get_or_404 get_object_or_404 get_list_or_404 update insert delete")
	writeMethods = strings.Fields("create create_user update get_or_create update_or_create insert insert_one update_one update_many replace_one values")
	sqlMethods   = strings.Fields("execute executemany executescript fetch fetchrow fetchval fetch_all fetch_one exec_driver_sql raw text query")
	// These wrap records without changing them.
	recordWrappers = strings.Fields("execute exec scalars scalar first_or_404 one_or_404 paginate model_to_dict jsonable_encoder asdict serialize")
)

// query evaluates a call that reads or writes records; nil for any other, and for one that gives none.
func (f *frame) query(name *symbol, c *call) *value {
	method := name.text[strings.LastIndexByte(name.text, '.')+1:]
	if f.scope.Module.Test || c.node.Kind != syntax.Call {
		return nil
	}
	flows := f.statementResult(method, c)
	if flows == nil {
		flows = f.mappedResult(name, method, c)
	}
	if flows == nil {
		return nil
	}
	if slices.Contains(oneMethods, method) {
		flows = asRow(flows)
	}
	return &value{flows: flows, datum: &datum{}, name: name.child("()"), reference: &reference{site: f.at(c.node)}}
}

// mappedResult is query for a call that holds no SQL.
func (f *frame) mappedResult(name *symbol, method string, c *call) []flow {
	if slices.Contains(recordWrappers, method) {
		for _, arg := range c.positional() {
			if fl, isRecord := f.whole(arg); isRecord {
				return []flow{fl}
			}
		}
	}
	writes := slices.Contains(writeMethods, method)
	if !writes && !slices.Contains(manyMethods, method) && !slices.Contains(oneMethods, method) && !slices.Contains(modelTakers, method) {
		return nil
	}
	fl, queried := f.queried(name, method, c)
	if !queried {
		return nil
	}
	at := f.cell(fl)
	if _, named := c.value("0").str(); fl.row && method == "get" && named {
		return nil // a key of one record
	}
	if at.of != nil {
		f.checkFilter(at.of, method, c)
		if writes {
			f.writeAll(at.of, c)
		}
	}
	if picked := pickedColumns(method, c); picked != "" {
		fl.source = f.source(cell{of: at.of, picked: picked})
	}
	if writes && method != "values" && c.receiver != nil {
		return nil
	}
	return []flow{fl}
}

// queried returns the records that a call is about, if it is about any.
func (f *frame) queried(name *symbol, method string, c *call) (flow, bool) {
	var of *relation
	if slices.Contains(modelTakers, method) {
		if fl, isRecord := f.whole(c.value("0")); isRecord && strings.HasSuffix(method, "_404") {
			return fl, true
		}
		of = f.tableOf(c.value("0"))
	}
	if of == nil && c.receiver != nil {
		if fl, isRecord := f.whole(c.receiver); isRecord {
			return fl, true
		}
		switch manager := c.receiverNode; {
		case c.receiver.tainted():
			of = f.relationOf(&value{flows: c.receiver.flows}) // a related manager, as in post.comments.all()
		case manager.Is(syntax.Attr) && (manager.Text == "objects" || manager.Text == "query") && (isPlace(manager) || manager.Kids[0].Last() == "get_user_model"):
			of = f.tableOf(f.eval(manager.Kids[0]))
		case c.receiver.def() != nil:
			of = f.tableOf(c.receiver)
		case isDocumentStore(name.text, method):
			of = f.relation(cmp.Or(manager.Last(), manager.Kid(1).Vocabulary(), "documents"))
		}
	}
	if of == nil {
		return flow{}, false
	}
	return f.records(cell{of: of}, f.at(c.node), false)[0], true
}

func isDocumentStore(callee, method string) bool {
	return strings.HasSuffix(method, "_one") && method != "fetch_one" && method != "scalar_one" ||
		(method == "find" || method == "update_many") && (strings.Contains(callee, "mongo") || strings.HasPrefix(callee, "motor"))
}

// pickedColumns returns the columns to which a call limits its records, or "".
func pickedColumns(method string, c *call) string {
	var names []string
	switch method {
	case "values", "values_list", "only", "with_entities":
		for _, arg := range c.args {
			if text, _ := arg.value.str(); arg.keyword == "" {
				names = append(names, cmp.Or(text, arg.node.Last(), sql.Unknown))
			}
		}
	case "find", "find_one":
		if c.find("1") != nil || c.find("projection") != nil {
			return sql.Unknown
		}
	}
	return strings.Join(names, ",")
}

// statementResult is query for a call that runs SQL. The cursor then stands for the rows too.
func (f *frame) statementResult(method string, c *call) []flow {
	if len(c.args) == 0 || !slices.Contains(sqlMethods, method) {
		return nil
	}
	text := c.args[0].value
	if made := text.ref().site; text.constant == nil && made.Node.Last() == "text" && made.Node.Kid(1).Is(syntax.Str) { // SQLAlchemy's
		text = constantOf(made.Node.Kids[1].Text)
	}
	var flows []flow
	for _, statement := range sql.Read(f.outline(text)) {
		of := f.relation(statement.Table)
		f.applyStatement(of, statement, text, c)
		if statement.Verb == sql.Select {
			flows = f.records(cell{of: of, picked: strings.Join(statement.Columns, ",")}, f.at(c.node), false)
		}
	}
	if method == "text" {
		return nil
	}
	if flows != nil && method == "execute" && c.receiverNode.Is(syntax.Name) && strings.HasPrefix(strings.ToLower(c.receiverNode.Text), "c") &&
		!strings.HasPrefix(c.receiverNode.Text, "con") {
		cursor := *c.receiver
		cursor.flows = flows
		f.bind(c.receiverNode.Text, &cursor)
	}
	return flows
}

// applyStatement notes a statement's columns, and checks the values that it stores and looks for.
func (f *frame) applyStatement(of *relation, s sql.Statement, text *value, c *call) {
	if s.Verb == sql.Create && of.model == nil {
		of.columns = nil
	}
	if s.Verb != sql.Select {
		of.note(s.Columns...)
	}
	author, n := f.authorOf(c.args[0].node, c.node)
	for i, given := range s.Stores {
		column := given.Column
		if column == "" && i < len(of.columns) {
			column = of.columns[i]
		}
		author.write(of, cmp.Or(column, anyColumn), f.argumentFor(given, text, c), n)
	}
	for _, given := range s.Tests {
		author.checkSought(of, given.Column, f.argumentFor(given, text, c), n)
	}
}

// authorOf returns the frame and the call in which a statement is written: its caller's, if a helper runs whatever it is given.
func (f *frame) authorOf(statement, call *syntax.Node) (*frame, *syntax.Node) {
	isStatement := func(param *syntax.Node) bool { return statement.Is(syntax.Name) && param.Text == statement.Text }
	if f.caller == nil || !f.calledAt.Is(syntax.Call) || !slices.ContainsFunc(f.scope.Params(), isStatement) {
		return f, call
	}
	return f.caller.authorOf(f.calledAt.Kid(1), f.calledAt)
}

// argumentFor returns the value that a statement gives a column: a parameter of the call, or what was formatted into the text.
func (f *frame) argumentFor(given sql.Value, text *value, c *call) *value {
	params := cmp.Or(c.find("1"), c.find("params"), c.find("parameters"), c.find("values"), unknown)
	if c.method == "executemany" {
		params = params.element()
	}
	switch {
	case strings.Contains(given.Text, inputPart):
		return &value{flows: text.allFlows()}
	case given.Name != "":
		return cmp.Or(c.find(given.Name), f.item(params, constantOf(given.Name)))
	case given.Position < 0:
		return unknown
	case params.is(sequence):
		return f.item(params, constantOf(int64(given.Position)))
	}
	return cmp.Or(element(c.positional(), given.Position+1), unknown)
}

func element(values []*value, i int) *value {
	if i < len(values) {
		return values[i]
	}
	return nil
}

// checkFilter checks the values by which a call looks for records.
func (f *frame) checkFilter(of *relation, method string, c *call) {
	if slices.Contains(writeMethods, method) && !strings.HasSuffix(method, "_one") {
		return
	}
	byKey := strings.HasPrefix(method, "get")
	for i, arg := range c.args {
		switch column, _, _ := strings.Cut(arg.keyword, "__"); {
		case column != "":
			f.checkSought(of, column, arg.value, c.node)
		case arg.value.is(mapping) && i == 0:
			for j, name := range arg.value.box.names {
				f.checkSought(of, name, arg.value.box.items[j], c.node)
			}
		case byKey && arg.value.box == nil:
			f.checkSought(of, "id", arg.value, c.node)
		}
	}
}
