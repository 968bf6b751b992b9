package taint

import (
	"slices"
	"strings"

	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/rules"
	"github.com/custody/custody/recipes/python/internal/syntax"
)

// This file keeps what is known of the database: its tables, whether a model or SQL names them, and the input in their columns.

// anyColumn stands for all columns of a table.
const anyColumn = "*"

// relation is a table or a collection.
type relation struct {
	// builtIn: it is a framework's own model, whose class is not in the snapshot.
	builtIn bool
	name    string
	// model is the class that maps it, if any.
	model *program.Scope
	// columns are those that a model or a statement names, in the order of the table if that is known.
	columns []string
	// writes holds the input that requests put into each column.
	writes map[string][]flow
}

// cell is what a stored flow stands for: whole records, or one of their columns.
type cell struct {
	// of is nil if the table is unknown.
	of     *relation
	column string
	// picked lists the columns of a whole record, with commas, if the query does not give them all.
	picked string
}

type database struct {
	relations map[string]*relation
	// models holds nil for a class that is none.
	models  map[*program.Scope]*relation
	sources map[cell]*rules.Source
	cells   map[*rules.Source]cell
	// waiting holds the stored flows that reached a sink. They are faults once a writer is known, which may be analysed later.
	waiting []arrival
	awaited map[awaited]bool
}

type awaited struct {
	place
	source *rules.Source
}

func newDatabase() database {
	return database{
		relations: map[string]*relation{}, models: map[*program.Scope]*relation{},
		sources: map[cell]*rules.Source{}, cells: map[*rules.Source]cell{}, awaited: map[awaited]bool{},
	}
}

// relationKey is the same for the names that a model, its table and a foreign key give one thing: Review, shop_reviews and review_set.
func relationKey(name string) string {
	name = strings.TrimSuffix(strings.ToLower(name), "_set")
	name = name[strings.LastIndexByte(name, '.')+1:]
	if stem, plural := strings.CutSuffix(name, "ies"); plural {
		name = stem + "y"
	}
	return strings.ReplaceAll(strings.TrimSuffix(name, "s"), "_", "")
}

// relation returns the table of that name. Django puts its application's name before a model's.
func (d *database) relation(name string) *relation {
	key := relationKey(name)
	if _, own, prefixed := strings.Cut(name, "_"); prefixed && d.relations[key] == nil {
		if known := d.relations[relationKey(own)]; known != nil && known.model != nil {
			return known
		}
	}
	if d.relations[key] == nil {
		d.relations[key] = &relation{name: name[:min(len(name), 60)], writes: map[string][]flow{}}
	}
	return d.relations[key]
}

func (r *relation) note(columns ...string) {
	for _, column := range columns {
		if column != anyColumn && len(r.columns) < maxParts && !slices.Contains(r.columns, column) {
			r.columns = append(r.columns, column)
		}
	}
}

// model returns the table that a class maps, or nil.
func (a *Analysis) model(scope *program.Scope) *relation {
	c := a.classes[scope]
	if of, seen := a.models[scope]; seen || c == nil {
		return of
	}
	base := c.library.String()
	mapped := strings.HasSuffix(base, ".Model") || strings.Contains(base, ".models.Abstract") || strings.HasSuffix(base, "Document") ||
		scope.Variables["__tablename__"] != nil || slices.ContainsFunc(scope.Params(), func(n *syntax.Node) bool { return n.Kind == syntax.Keyword && n.Text == "table" })
	if a.models[scope] = nil; !mapped {
		return nil
	}
	of := a.relation(scope.Node.Text)
	if table := scope.Assigned("__tablename__"); table.Is(syntax.Str) {
		a.relations[relationKey(table.Text)] = of
	}
	of.model, a.models[scope] = scope, of
	for _, ancestor := range slices.Backward(c.order) {
		for _, n := range ancestor.Body().Kids {
			if name := columnName(n); name != "" {
				of.note(name)
			}
		}
	}
	if strings.Contains(base, ".auth.") {
		of.note("password", "is_superuser")
	}
	return of
}

// noteModels makes the table of each model known, so that a foreign key finds it.
func (a *Analysis) noteModels() {
	for _, m := range a.program.Modules {
		for _, scope := range m.Scopes {
			if scope.IsClass() && !m.Test {
				a.model(scope)
			}
		}
	}
}

// columnName returns the name that a statement of a model's body gives a column, or "".
func columnName(n *syntax.Node) string {
	switch {
	case n.Kind == syntax.Annotated:
		return n.Kids[0].Text
	case n.Kind == syntax.Assign && n.Kids[0].Kind == syntax.Call:
		return n.Kids[1].Text
	}
	return ""
}

// tableOf returns the table of a class of the snapshot, or of a library's model of users; nil for any other value.
func (a *Analysis) tableOf(class *value) *relation {
	if def := class.def(); def.IsClass() {
		return a.model(def)
	}
	if name := class.name.String(); name == "django.contrib.auth.models.User" || name == "django.contrib.auth.get_user_model()" {
		users := a.relation("User")
		users.builtIn = true
		users.note("password", "is_superuser")
		return users
	}
	return nil
}

// source returns the source of the flows that stand for a cell.
func (a *Analysis) source(c cell) *rules.Source {
	if a.sources[c] == nil {
		a.sources[c] = &rules.Source{Origin: rules.Stored, What: "a record", Threatens: a.rules.Lookup("request.user", false).Source.Threatens}
		a.cells[a.sources[c]] = c
	}
	return a.sources[c]
}

// cell returns what a stored flow stands for. A source of the rules is the caller's own record.
func (a *Analysis) cell(fl flow) cell {
	c, known := a.cells[fl.source]
	if !known {
		return cell{of: a.relation("User")}
	}
	return c
}

func (a *Analysis) isWhole(fl flow) bool {
	return fl.source.Origin == rules.Stored && a.cell(fl).column == ""
}

// whole returns v's flow that stands for whole records, if it has one.
func (a *Analysis) whole(v *value) (flow, bool) {
	for _, fl := range v.flows {
		if a.isWhole(fl) && !fl.guessed {
			return fl, true
		}
	}
	return flow{}, false
}

// relationOf returns the table of which v is a record, or nil.
func (a *Analysis) relationOf(v *value) *relation {
	if fl, isRecord := a.whole(v); isRecord {
		return a.cell(fl).of
	}
	if i := slices.IndexFunc(v.flows, func(fl flow) bool { return fl.source.Origin == rules.Stored && !fl.guessed }); i >= 0 {
		return a.relations[relationKey(a.cell(v.flows[i]).column)] // a foreign key, as in user.profile
	}
	if v.is(object) {
		return a.model(v.box.class)
	}
	return nil
}

// records returns records of a table, as a call at a site gives them.
func (a *Analysis) records(c cell, site program.Site, row bool) []flow {
	return []flow{{source: a.source(c), trail: &step{site: site, verb: "reads ", name: c.of.name}, row: row}}
}

// asRecord makes an instance of a model stand for a record that was read.
func (a *Analysis) asRecord(self *value, site program.Site) *value {
	if of := a.model(self.class()); of != nil && !site.Scope.Module.Test {
		record := *a.blank(self.class(), true)
		record.flows = a.records(cell{of: of}, site, true)
		return &record
	}
	return self
}

// recordMethod returns a model's own method or property, as a record that a query gave has it; nil for any other attribute.
func (f *frame) recordMethod(v *value, name string, n *syntax.Node) *value {
	fl, isRecord := f.whole(v)
	if !isRecord || v.box != nil || f.cell(fl).of == nil {
		return nil
	}
	model := f.cell(fl).of.model
	member := f.inherited(model, name, nil)
	if member == nil || !member.def().IsFunction() {
		return nil
	}
	self := f.blank(model, true)
	self.flows = v.flows
	return f.bound(member, self, n)
}

// asRow returns the flows of one element of what holds these.
func asRow(flows []flow) []flow {
	if !slices.ContainsFunc(flows, func(fl flow) bool { return fl.source.Origin == rules.Stored && !fl.row }) {
		return flows
	}
	return changed(flows, func(fl *flow) { fl.row = fl.source.Origin == rules.Stored })
}

// withoutRecords drops whole records, of which an unknown method gives no more than a part.
func (a *Analysis) withoutRecords(flows []flow) []flow {
	if !slices.ContainsFunc(flows, a.isWhole) {
		return flows
	}
	return slices.DeleteFunc(slices.Clone(flows), a.isWhole)
}

// These attributes of a query, a page of results or a row hold the same records.
var sameRecords = []string{"objects", "query", "items", "object_list", "_mapping", "__dict__"}

// field returns part, which is an attribute of something, with its stored flows narrowed to that column.
func (f *frame) field(part *value, name string) *value {
	if slices.Contains(sameRecords, name) {
		return part
	}
	return f.inColumn(part, func(c cell, _ *flow) cell {
		if c.column != "" { // text has no attribute that is not called, so that column was a foreign key
			c.of = f.relations[relationKey(c.column)]
		}
		return cell{of: c.of, column: name}
	})
}

// narrowed returns found, which is an item of something, with its stored flows narrowed to the row or the column of that key.
func (f *frame) narrowed(found, key *value) *value {
	return f.inColumn(found, func(c cell, fl *flow) cell {
		name, isText := key.str()
		i, _ := key.integer()
		switch {
		case c.column != "":
		case isText:
			return cell{of: c.of, column: name}
		case !fl.row:
			fl.row = true
		case c.of != nil && 0 <= i && i < len(c.columns()) && (c.picked != "" || c.of.model == nil):
			return cell{of: c.of, column: c.columns()[i]}
		case c.of != nil && c.of.model == nil:
			return cell{of: c.of, column: anyColumn}
		}
		return c
	})
}

func (c cell) columns() []string {
	switch {
	case c.column != "":
		return []string{c.column}
	case c.picked != "":
		return strings.Split(c.picked, ",")
	case c.of != nil:
		return c.of.columns
	}
	return nil
}

// inColumn moves v's stored flows to other cells, and drops those that can hold no text.
func (f *frame) inColumn(v *value, move func(cell, *flow) cell) *value {
	if !slices.ContainsFunc(v.flows, func(fl flow) bool { return fl.source.Origin == rules.Stored }) {
		return v
	}
	out := *v
	out.flows = nil
	for _, fl := range v.flows {
		if fl.source.Origin == rules.Stored {
			c := move(f.cell(fl), &fl)
			if c.column == "id" || c.column == "pk" || strings.HasSuffix(c.column, "_id") {
				continue
			}
			fl.source = f.source(c)
		}
		out.flows = union(out.flows, []flow{fl})
	}
	return &out
}
