package taint

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/recipes/python/internal/pages"
	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/rules"
	"github.com/custody/custody/recipes/python/internal/syntax"
	"github.com/custody/custody/transports/lazy"
)

// This file joins the requests that put input into a column with the code that takes it out.

// isInput reports whether a flow is the client's own text, and not what a library made of it.
// A number is such input too: its check is known.
func isInput(fl flow) bool {
	return isRemote(fl) && !fl.guessed && (fl.without&rules.Unexamined == 0 || fl.without&rules.AllCharacters == rules.AllCharacters)
}

// breaking returns the flow of input in v that can break a rule, if there is one.
func (a *Analysis) breaking(id string, v *value) (flow, bool) {
	if v.tainted() {
		for _, fl := range v.allFlows() {
			if isInput(fl) && a.threats(fl)&a.bit(id) != 0 {
				return fl, true
			}
		}
	}
	return flow{}, false
}

func (a *Analysis) noteWrite(of *relation, column string, v *value, site program.Site) {
	if of == nil || site.Scope.Module.Test || v.is(object) {
		return
	}
	for _, fl := range v.allFlows() {
		if isInput(fl) {
			fl.trail = &step{fl.trail, site, "is stored in ", of.name + "." + column[:min(len(column), 60)]}
			of.writes[column] = union(of.writes[column], []flow{fl})
		}
	}
}

// write stores a value in a column.
func (f *frame) write(of *relation, column string, v *value, n *syntax.Node) {
	if of.model == nil {
		of.note(column)
	}
	if slices.ContainsFunc(v.allFlows(), isInput) {
		f.noteWrite(of, column, v, f.at(n))
		f.checkStored(of, column, v, n)
	}
}

// writeAll stores a call's keywords, and the dictionaries among its arguments, in the columns that they name.
func (f *frame) writeAll(of *relation, c *call) {
	for i, arg := range c.args {
		switch {
		case arg.keyword == "**":
			f.checkAssignedKeys(of, arg.keywords(), c.node)
			f.noteWrite(of, anyColumn, arg.value, f.at(c.node))
		case c.method == "create_user" && (arg.keyword == "" || arg.keyword == "password"): // which it hashes
		case arg.keyword != "" && arg.keyword != "defaults":
			f.write(of, arg.keyword, arg.value, c.node)
		case i == 0 && len(c.args) > 1 && strings.HasSuffix(c.method, "_one"): // MongoDB's filter
		case arg.value.is(object): // its class says which fields it has
		case c.method == "create" && !arg.value.is(mapping): // a manager's own parameter
		case c.method == "update_one" && !arg.value.is(mapping) && !structured().MatchString(arg.value.name.String()): // not MongoDB's
		case arg.value.is(mapping) || c.method != "" && c.method != "values":
			f.writeEntries(of, arg.value, c.node)
		}
	}
}

func (f *frame) writeEntries(of *relation, entries *value, n *syntax.Node) {
	if len(entries.flows) > 0 {
		f.checkAssignedKeys(of, entries.element(), n)
		f.noteWrite(of, anyColumn, &value{flows: entries.flows}, f.at(n))
	}
	if !entries.is(mapping) {
		return
	}
	for i, name := range entries.box.names {
		if name == "$set" {
			f.writeEntries(of, entries.box.items[i], n)
		} else {
			f.write(of, name, entries.box.items[i], n)
		}
	}
}

// awaitWriter keeps a stored flow that has reached a sink.
func (f *frame) awaitWriter(to arrival) {
	key := awaited{placeOf(to.sink.Of, to.site), to.source}
	if to.printed != nil {
		key.place = place{to.printed.File, to.printed.Line, to.sink.Of}
	}
	if !f.quiet && !f.scope.Module.Test && !f.awaited[key] && doubt(to.sink, to.flow) == "" {
		f.waiting, f.awaited[key] = append(f.waiting, to), true
	}
}

// resolveStored reports what has been waiting, now that every writer and every column is known.
func (a *Analysis) resolveStored() {
	for _, to := range a.waiting {
		if to.sink.Of.ID == "data-exposure" {
			a.reportExposed(to)
		} else {
			a.reportStored(to, a.cell(to.flow))
		}
	}
	// A generic view renders its template with no call in sight, so the variables' own names must say what they hold.
	for _, output := range a.templates.Marked() {
		parts := slices.DeleteFunc(slices.Clone(output.Variable), func(part string) bool { return part == pages.Each || part == "all" })
		if last := len(parts) - 1; last > 0 && !program.IsTest(output.Step.File) {
			holder := strings.TrimSuffix(parts[last-1], "_list")
			if of := a.relations[relationKey(holder)]; of != nil || holder == "object" {
				a.reportStored(arrival{sink: &rules.Sink{Of: a.rules.Rule("xss")}, printed: &output.Step}, cell{of: of, column: parts[last]})
			}
		}
	}
}

// reportStored reports an arrival from a cell if a request has put something there that is harmful at its sink.
func (a *Analysis) reportStored(to arrival, from cell) {
	for _, written := range a.writtenTo(from) {
		if a.threats(written)&to.sink.Of.Bit == 0 {
			continue
		}
		var read []*step
		for s := to.trail; s != nil; s = s.prev {
			read = append(read, s)
		}
		to.flow = written
		for _, s := range slices.Backward(read) {
			to.trail = &step{to.trail, s.site, s.verb, s.name}
		}
		if c := a.claimArrival(to, secondHand); c != nil {
			c.Message += " The input " + written.trail.verb + written.trail.name + " first, and read again later."
			if c.Rule == "xss" {
				c.Severity = "high" // it waits for every reader, with no link to follow
			}
		}
		return
	}
}

// writtenTo returns the input that may be in a cell.
func (a *Analysis) writtenTo(c cell) (flows []flow) {
	if c.of == nil {
		for _, key := range slices.Sorted(maps.Keys(a.relations)) {
			if of := a.relations[key]; of.model != nil && slices.Contains(of.columns, c.column) {
				flows = append(flows, of.writes[c.column]...)
			}
		}
		return flows
	}
	columns := c.columns()
	switch {
	case c.column == "" && c.picked == "" && c.of.model != nil: // such an object does not print its fields
		return nil
	case c.column == "value" && settingsTable().MatchString(c.of.name): // each row is another setting
		return nil
	case c.column == anyColumn, c.column == "" && c.picked == "":
		columns = slices.Sorted(maps.Keys(c.of.writes))
	}
	for _, column := range columns {
		declared := a.fieldSafety(c.of.model)[column]
		written := c.of.writes[column]
		if c.of.model == nil || slices.Contains(c.of.columns, column) {
			written = slices.Concat(written, c.of.writes[anyColumn])
		}
		flows = append(flows, changed(written, func(fl *flow) { fl.safety = fl.plus(declared) })...)
	}
	return flows
}

var (
	// These generic views save what a request gives them.
	savingView    = lazy.Regexp(`Create|Update|\.ModelViewSet`)
	plainText     = lazy.Regexp(`^(Char|Text|String)Field$|^(Column|mapped_column)$`)
	settingsTable = lazy.Regexp(`(?i)setting|config`)
	selfServed    = lazy.Regexp(`(?i)regist|sign_?up|profile`)
)

// checkModels reads what the classes of the snapshot declare: models, the forms that fill them, and the views that save those.
func (a *Analysis) checkModels() {
	for _, m := range a.program.Modules {
		for _, scope := range m.Scopes {
			switch c := a.classes[scope]; {
			case c == nil || m.Test || strings.Contains(m.Path, "migrations/"):
			case a.model(scope) != nil:
				a.checkColumns(scope)
			case savingView().MatchString(c.library.String()):
				a.noteSavingView(scope)
			case scope.Node.Text == "Meta" && scope.Parent.IsClass():
				a.checkSentFields(scope)
				a.checkBoundFields(scope)
			}
		}
	}
}

// checkColumns reports personal numbers that a model keeps as plain text.
func (a *Analysis) checkColumns(model *program.Scope) {
	for _, n := range model.Body().Kids {
		declaration := cmp.Or(n.Kid(2), n.Kid(0))
		if a.rules.Words.Personal.In(columnName(n)) && plainText().MatchString(declaration.Last()) && !strings.Contains(strings.ToLower(model.Node.Vocabulary()), "crypt") {
			a.reportMatch(a.rules.Rule("cleartext-storage"), program.Site{Scope: model, Node: n}, "")
		}
	}
}

// noteSavingView notes the fields that a generic view fills from the request.
func (a *Analysis) noteSavingView(view *program.Scope) {
	model, fields := cmp.Or(a.inherited(view, "model", nil), unknown), a.inherited(view, "fields", nil)
	var promised map[string]safety
	if form := cmp.Or(a.inherited(view, "form_class", nil), a.inherited(view, "serializer_class", nil), unknown).def(); form.IsClass() {
		model, fields, promised = a.meta(form, "model"), a.meta(form, "fields"), a.fieldSafety(form)
	}
	of := a.tableOf(model)
	if of == nil || of.model == nil || fields == nil {
		return
	}
	site := program.Site{Scope: view.Parent, Node: view.Node}
	input := &value{flows: []flow{{source: &a.routeParameter, trail: &step{site: site, verb: "receives ", name: "a form"}}}}
	for _, name := range listedFields(fields, of.model) {
		a.noteWrite(of, name, input.withSafety(promised[name]), site)
	}
}

// checkBoundFields reports a form or a serialiser that lets a request set a column which gives rights.
func (a *Analysis) checkBoundFields(meta *program.Scope) {
	form := meta.Parent
	of, listing := a.tableOf(a.meta(form, "model")), cmp.Or(meta.Assigned("fields"), meta.Assigned("exclude"))
	if of == nil || listing == nil || strings.Contains(strings.ToLower(form.Module.Path+form.Node.Text), "admin") {
		return
	}
	listed, excluded := fieldNames(a.meta(form, "fields")), fieldNames(a.meta(form, "exclude"))
	open := slices.Contains(listed, "__all__") || meta.Assigned("fields") == nil
	if !open && !selfServed().MatchString(form.Node.Text) && !slices.Contains(listed, "password") || strings.Contains(form.Node.Vocabulary(), "read_only") {
		return
	}
	if open {
		listed = of.columns
	}
	for _, column := range listed {
		if a.rules.Words.Privilege.In(column) && !slices.Contains(excluded, column) {
			if c := a.claim(a.rules.Rule("mass-assignment"), program.Site{Scope: meta, Node: listing}, certain, candidate.Match); c != nil {
				c.Message += " One of them is " + column + "."
			}
		}
	}
}
