package taint

import (
	"slices"
	"strings"

	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/syntax"
	"github.com/custody/custody/transports/lazy"
)

// This file checks what a request may choose of a record: which one, which of its columns, and their values.

var (
	// hashesItself fits the names in code that replaces a password by its hash before it is saved.
	hashesItself = lazy.Regexp(`(?i) (set_password|hash_password|make_password|generate_password_hash|hashpw|PasswordType|listens_for)\b`)
	checksKind   = lazy.Regexp(`(?i)allow|valid|extension|endswith|splitext|suffix|mime|content_type|magic`)
	// interceptsWrites fits the names in a model that sees each value before it is stored.
	interceptsWrites = lazy.Regexp(` (save|validates|setter)\b`)
	ownerKey         = lazy.Regexp(`^_?(id|pk|\w+_(number|no)|(user|account|owner|customer|patient|sender|recipient|receiver)_?id)$`)
)

// checkStored checks input that is put in a column.
func (f *frame) checkStored(of *relation, column string, v *value, n *syntax.Node) {
	switch words := &f.rules.Words; {
	case words.Password.In(column):
		f.checkPassword(of, v, n)
	case words.Privilege.In(column):
		if fl, chosen := f.breaking("privilege-from-request", v); chosen && f.serving.Anyone && words.Private.In(of.name+" "+strings.Join(of.columns, " ")) {
			f.reportTrace("privilege-from-request", fl, n, column)
		}
	case words.Personal.In(column) && of.model == nil: // a model's column is reported where it is declared
		if fl, plain := f.breaking("plaintext-password", v); plain {
			f.reportTrace("cleartext-storage", fl, n, column)
		}
	case of.model != nil:
		f.checkUpload(of.model, column, v, n)
	}
}

func (f *frame) checkPassword(of *relation, v *value, n *syntax.Node) {
	fl, plain := f.breaking("plaintext-password", v)
	if !plain || hashesItself().MatchString(f.vocabulary(f.scope)) {
		return
	}
	if of != nil && of.model != nil && interceptsWrites().MatchString(f.vocabulary(of.model)) && hashesItself().MatchString(f.vocabulary(of.model)) {
		return
	}
	if of != nil && of.model != nil && slices.Contains(of.columns, "password") && slices.Contains(of.columns, "password_hash") {
		return // the first is a descriptor that fills the second
	}
	f.reportTrace("plaintext-password", fl, n, "what is stored")
}

// checkKept checks an item that is put in a record, in the session or in a module's own table.
func (f *frame) checkKept(target *syntax.Node, holder, key, v *value) {
	if !slices.ContainsFunc(v.allFlows(), isInput) {
		return
	}
	name, _ := key.str()
	if of := f.relationOf(holder); of != nil && name != "" {
		f.write(of, name, v, target)
		return
	}
	table := target.Kids[0]
	for table.Kind == syntax.Index {
		table = table.Kids[0]
	}
	if !f.isGlobalName(table) && !holder.isSession() {
		return
	}
	if f.rules.Words.Password.In(name) {
		f.checkPassword(nil, v, target)
	}
	if holder.isSession() && f.rules.Words.Privilege.In(name) {
		if fl, chosen := f.breaking("privilege-from-request", v); chosen && f.serving.Anyone {
			f.reportTrace("privilege-from-request", fl, target, "the session")
		}
	}
	if v.is(mapping) {
		f.writeEntries(f.relation(table.Text), &value{box: v.box}, target)
	}
}

// checkAssignedKeys checks the names under which values are put in a record. The table may be unknown.
func (f *frame) checkAssignedKeys(of *relation, keys *value, n *syntax.Node) {
	if fl, chosen := f.breaking("mass-assignment", keys); chosen && !fl.composed {
		f.reportTrace("mass-assignment", fl, n, "the names of the fields")
		if of != nil {
			f.noteWrite(of, anyColumn, keys, f.at(n))
		}
	}
}

// checkSought checks input by which a column is searched.
func (f *frame) checkSought(of *relation, column string, v *value, n *syntax.Node) {
	if !v.tainted() {
		return
	}
	if f.rules.Words.Password.In(column) {
		f.checkPresented(v, n)
	}
	route, own := f.serving, relationKey(of.name)
	picks := ownerKey().MatchString(column) || relationKey(column) == own+"id" || column == "username" && own == "user" && route.Changes
	if !picks || !route.Careless || f.asksWhoCalls() {
		return
	}
	// What anyone may read, such as an article, has an author too. It is the caller's business only if they change it or had to log in.
	owned := f.isOwned(of, maxOwnerDistance) || f.rules.Words.Owner.In(column)
	if fl, chosen := f.breaking("idor", v); chosen && (f.rules.Words.Private.In(of.name) || owned && (route.Changes || route.SignedIn)) {
		f.reportTrace("idor", fl, n, "the choice of a record of "+of.name)
	}
}

// maxOwnerDistance bounds the foreign keys between a record and the one that names its owner.
const maxOwnerDistance = 1

func (a *Analysis) isOwned(of *relation, distance int) bool {
	return slices.ContainsFunc(of.columns, func(column string) bool {
		parent := a.relations[relationKey(strings.TrimSuffix(column, "_id"))]
		return a.rules.Words.Owner.In(column) || distance > 0 && parent != nil && a.isOwned(parent, distance-1)
	})
}

// checkClaimed reports a caller who is taken for an administrator on their own word.
func (f *frame) checkClaimed(claim, role *value) {
	fl, chosen := f.breaking("privilege-from-request", claim)
	if text, _ := role.str(); !chosen || !strings.EqualFold(text, "admin") || f.scope.Module.Test {
		return
	}
	read := fl.trail.first().site
	line := strings.ToLower(read.Step("").Quote)
	// Behind a login, or on the way to a change, a role in the request is as likely another account's.
	ownRole := strings.Contains(line, "role") && f.handler != nil && !f.serving.Changes && !f.serving.SignedIn
	if ownRole || strings.Contains(line, "cookie") {
		f.reportMatch(f.rules.Rule("client-authority"), read, "")
	}
}

// checkUpload reports an upload that goes into a model's field for files of any kind.
func (f *frame) checkUpload(model *program.Scope, column string, v *value, n *syntax.Node) {
	field := model.Assigned(column)
	if field.Last() != "FileField" || field.Arg(-1, "validators") != nil || !strings.HasPrefix(v.name.String(), "request.FILES") {
		return
	}
	if fl, chosen := f.breaking("unrestricted-upload", v); chosen && !checksKind().MatchString(f.vocabulary(f.scope)) {
		f.reportTrace("unrestricted-upload", fl, n, column)
	}
}

// checkPresented reports a password that is compared as the client sent it, so that the stored one cannot be a hash.
func (f *frame) checkPresented(v *value, n *syntax.Node) {
	if fl, plain := f.breaking("plaintext-password", v); plain {
		if c := f.reportTrace("plaintext-password", fl, n, "a comparison with the stored password"); c != nil {
			c.Severity = "medium" // the line that stores it is the one to mend first
		}
	}
}

// checkCompared checks input that is compared with a column, as in User.id == wanted, or with a stored password.
func (f *frame) checkCompared(n, named *syntax.Node, held, offered *value) {
	if !slices.ContainsFunc(offered.flows, isInput) {
		return
	}
	f.checkClaimed(offered, held)
	if named.Kind == syntax.Attr && named.Kids[0].Kind == syntax.Name {
		if of := f.tableOf(f.eval(named.Kids[0])); of != nil {
			f.checkSought(of, named.Text, offered, n)
			return
		}
	}
	name := named.Last()
	if named.Kind == syntax.Index {
		name = named.Kids[1].Text
	}
	stored := slices.ContainsFunc(held.flows, func(fl flow) bool { return fl.passive() && f.rules.Words.Password.In(f.cell(fl).column) })
	if stored || named.Kind == syntax.Attr && !held.active() && name == "password" {
		f.checkPresented(offered, n)
	}
}
