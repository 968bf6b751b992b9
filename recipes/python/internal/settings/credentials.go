package settings

import (
	"bytes"
	"slices"
	"strings"

	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/rules"
	"github.com/custody/custody/recipes/python/internal/sql"
	"github.com/custody/custody/recipes/python/internal/syntax"
	"github.com/custody/custody/transports/lazy"
	"github.com/custody/custody/transports/secrets"
)

// This file finds the strings that the code uses as credentials.

// CredentialRule is the rule of their findings.
const CredentialRule = "hardcoded-secret"

const ofAccount = "is the password of an account"

// kind is what a name says of the string that it is given.
type kind uint8

const (
	ordinary kind = iota + 1
	token
	password
	signingKey
)

var (
	placeholder  = lazy.Regexp(`^[*x._ -]*$|^[<\[{%$]|\{\w*\}|^(None|null|true|false|REDACTED|hidden|required|string|str|dummy|unused|!)$|^\w+(\.\w+){2,}$|^[A-Z]+(_[A-Z]+)+$|^/|://`)
	inAddress    = lazy.Regexp(`^[\w+]+://[^\s/:@]*:(REDACTED_SHA256_\w+)@\S+$`)
	accountTable = lazy.Regexp(`(?i)^(\w+_)?(users|credentials|creds|accounts|passwords|logins)(_db)?$`)
	accountKey   = lazy.Regexp(`(?i)^(user(_?name)?|login|e-?mail|host|name)$`)
	// keyTakers gives the position of the key or the password among the arguments of the calls that take one.
	keyTakers = map[string]int{
		"jwt.encode": 1, "jwt.decode": 1, "hmac.new": 0, "AES.new": 0, "DES.new": 0, "DES3.new": 0, "ARC4.new": 0, "Blowfish.new": 0, "algorithms.AES": 0,
		"Fernet": 0, "URLSafeSerializer": 0, "URLSafeTimedSerializer": 0, "TimedJSONWebSignatureSerializer": 0, "Signer": 0, "HTTPBasicAuth": 1,
		"set_password": 0, "make_password": 0, "generate_password_hash": 0, "hash_password": 0, "get_password_hash": 0, "hashpw": 0,
		"create_user": 2, "create_superuser": 2, "simple_bind_s": 1,
	}
)

func (k kind) String() string {
	if k == token {
		return "a token"
	}
	return "a password"
}

func (c *checker) kind(name string) kind {
	k := c.kinds[name]
	if k != 0 {
		return k
	}
	switch words := &c.rules.Words; {
	case words.SigningKey.In(name):
		k = signingKey
	case namesAnAction().MatchString(name):
		k = ordinary
	case words.Password.In(name):
		k = password
	case words.Credential.In(name):
		k = token
	default:
		k = ordinary
	}
	c.kinds[name] = k
	return k
}

// literal returns the string that an expression gives by default, if it could be a credential.
func literal(n *syntax.Node) *syntax.Node {
	if n == nil {
		return nil
	}
	if n = written(n); n.Kind != syntax.Str || len(n.Text) > 500 || placeholder().MatchString(n.Text) && !secrets.IsMasked(n.Text) {
		return nil
	}
	return n
}

func (c *checker) checkCredential(g given) {
	k := c.kind(g.name)
	if k == ordinary {
		c.checkAccounts(g)
		return
	}
	text := literal(g.value)
	if text == nil || forTests().MatchString(g.Scope.Name()+g.Scope.Module.Path) || k != signingKey && strings.Contains(text.Text, " ") || k == token && !secrets.IsMasked(text.Text) {
		return
	}
	// Flask reads the constants of an application's module as its settings.
	inSettings := g.holderText() == "<settings>" || g.form == rules.AsVariable && isConstantName(g.name) && g.Scope.Parent == nil && g.Scope.Module.Imports["flask"]
	sameAsName := strings.EqualFold(strings.ReplaceAll(text.Text, "-", "_"), g.name)
	switch {
	case k == signingKey && (inSettings || !sameAsName) && (g.form != rules.AsEntry || isConstantName(g.name)):
		c.report(g.Scope, text, candidate.Match, "is the key that signs or encrypts")
	case g.form == rules.AsKeyword && k == password && !sameAsName:
		c.report(g.Scope, text, candidate.Match, ofAccount)
	case g.form == rules.AsEntry && k == password && slices.ContainsFunc(g.holder.Kids, namesAccount) && !sameAsName:
		c.report(g.Scope, text, candidate.Match, ofAccount)
	case k == signingKey && secrets.IsMasked(text.Text):
		c.report(g.Scope, text, candidate.Suspicion, "is the key that signs or encrypts")
	case g.form == rules.AsEntry && !isConstantName(g.name), sameAsName:
	case inSettings, g.form != rules.AsVariable && g.form != rules.AsLocal:
		c.report(g.Scope, text, candidate.Suspicion, "is set as "+k.String())
	default:
		g.value = text
		c.named = append(c.named, g)
	}
}

// checkAccounts reports a table that gives the password of each user's name.
func (c *checker) checkAccounts(g given) {
	isAdministrator := func(pair *syntax.Node) bool { return pair.Kids[0].Text == "admin" || pair.Kids[0].Text == "root" }
	if g.value.Kind != syntax.Dict || !accountTable().MatchString(g.name) || !slices.ContainsFunc(g.value.Kids, isAdministrator) {
		return
	}
	for _, pair := range g.value.Kids {
		if text := literal(pair.Kid(1)); text != nil && !strings.Contains(text.Text, " ") {
			c.report(g.Scope, text, candidate.Match, ofAccount)
		}
	}
}

// checkRows reports the passwords among the parameters of a statement that makes accounts.
func (c *checker) checkRows(call program.Site) {
	statement, rows := call.Node.Kid(1), call.Node.Kid(2)
	if !statement.Is(syntax.Str) || rows == nil {
		return
	}
	if rows.Kind == syntax.Name {
		rows = c.program.Assigned(call.Scope.Owner(rows.Text), rows.Text).Node
	}
	for _, s := range sql.Read(statement.Text) {
		for _, v := range s.Stores {
			if c.kind(v.Column) != password || v.Position < 0 {
				continue
			}
			for row := range rows.All() {
				if row.Kind == syntax.Tuple && row.Kid(v.Position).Is(syntax.Str) {
					c.checkArgument(call.Scope, row.Kids[v.Position], ofAccount)
				}
			}
		}
	}
}

// namesAccount reports whether an entry of a dictionary gives a user's or a server's name, and is not the label of such a field.
func namesAccount(pair *syntax.Node) bool {
	return pair.Kind == syntax.Pair && (accountKey().MatchString(pair.Kids[0].Text) || pair.Kids[0].Text == "role") && !strings.EqualFold(pair.Kids[0].Text, pair.Kids[1].Text)
}

// checkNamed reports the variables with a credential's name that something reads.
func (c *checker) checkNamed() {
	for _, g := range c.named {
		if c.uses[g.name] > 1 {
			c.report(g.Scope, g.value, candidate.Suspicion, "is read as "+c.kind(g.name).String())
		}
	}
}

// checkUse finds the credentials that have no name of their own.
func (c *checker) checkUse(site program.Site) {
	switch n := site.Node; n.Kind {
	case syntax.Name, syntax.Attr:
		if c.kind(n.Text) != ordinary {
			c.uses[n.Text]++
		}
	case syntax.Compare:
		if n.Text == "==" || n.Text == "!=" {
			c.checkCompared(site.Scope, n.Kids[0], n.Kids[1])
			c.checkCompared(site.Scope, n.Kids[1], n.Kids[0])
		}
	case syntax.Call:
		if strings.HasPrefix(n.Last(), "execute") {
			c.checkRows(site)
		}
		position, takes := keyTakers[n.Last()]
		if !takes && n.Kids[0].Kind == syntax.Attr {
			position, takes = keyTakers[n.Kids[0].Kids[0].Last()+"."+n.Last()]
		}
		if key := n.Arg(position, "key"); takes && key != nil {
			use := "is given to " + n.Last()
			if strings.Contains(use, "password") || strings.HasSuffix(use, "user") {
				use = ofAccount
			}
			c.checkArgument(site.Scope, key, use)
		}
	case syntax.Str:
		c.checkText(site)
	}
}

// isDecoy reports whether a statement hashes a password and drops the result, as a login does to take as long for an unknown name.
func isDecoy(statement *syntax.Node) bool {
	name := statement.Last()
	_, takesKey := keyTakers[name]
	return statement.Kind == syntax.Call && takesKey && (strings.Contains(name, "hash") || name == "make_password") && statement.Kids[0].Kind == syntax.Name
}

func (c *checker) checkCompared(scope *program.Scope, named, other *syntax.Node) {
	if named.Kind == syntax.Index && named.Kids[1].Kind == syntax.Num { // the first of a parameter's values
		named = named.Kids[0]
	}
	name := named.Last()
	if key := named.Kid(1); key.Is(syntax.Str) && (named.Kind == syntax.Index || name == "get") {
		name = key.Text
	} else if named.Kind == syntax.Call {
		return
	}
	// A parser's token is compared with words too.
	if k := c.kind(name); k == password {
		c.checkArgument(scope, other, ofAccount)
	} else if k == signingKey || k == token && secrets.IsMasked(other.Text) {
		c.checkArgument(scope, other, "is what "+name[:min(len(name), 60)]+" is compared with")
	}
}

// checkArgument reports a string, or the one that a name is bound to.
func (c *checker) checkArgument(scope *program.Scope, n *syntax.Node, use string) {
	if n = written(n); n.Kind == syntax.Name {
		bound := c.program.Assigned(scope.Owner(n.Text), n.Text)
		scope, n = bound.Scope, bound.Node
	}
	if text := literal(n); text != nil && !scope.Module.Test {
		c.report(scope, text, candidate.Match, use)
	}
}

// checkText finds a password inside a string: in an address, or in SQL that makes an account.
func (c *checker) checkText(site program.Site) {
	text := site.Node.Text
	if groups := inAddress().FindStringSubmatch(text[:min(len(text), 300)]); groups != nil {
		c.reportPart(site, groups[1], candidate.Match, "is the password in an address")
	}
	if !strings.Contains(text, "'") {
		return
	}
	for _, statement := range sql.Read(text) {
		for _, v := range statement.Stores {
			inner := strings.Trim(v.Text, "'")
			if c.kind(v.Column) == password && len(inner)+2 == len(v.Text) && !placeholder().MatchString(inner) {
				c.reportPart(site, v.Text, candidate.Match, ofAccount)
			}
		}
	}
}

func (c *checker) report(scope *program.Scope, text *syntax.Node, basis candidate.Basis, use string) {
	site := program.Site{Scope: scope, Node: text}
	first, _, _ := bytes.Cut(scope.Module.File.Source(text), []byte("\n"))
	c.reportPart(site, string(first), basis, use)
}

// reportPart reports a credential that is written as quote within a string.
func (c *checker) reportPart(site program.Site, quote string, basis candidate.Basis, use string) {
	m := site.Scope.Module
	offset := bytes.Index(m.File.Source(site.Node), []byte(quote))
	if offset < 0 || len(quote) > maxQuote || strings.ToValidUTF8(quote, "") != quote || strings.ContainsAny(quote, "\r\n") {
		return
	}
	step := candidate.Step{File: m.Path, Line: m.File.Line(site.Node.Start + int32(offset)), Quote: quote, Note: use}
	// The accounts that one function or module makes are one list.
	if i, listed := c.accounts[site.Scope]; use == ofAccount && listed {
		c.found[i].Steps = append(c.found[i].Steps, step)
		return
	} else if use == ofAccount {
		c.accounts[site.Scope] = len(c.found)
	}
	found := c.rules.Rule(CredentialRule).Candidate(basis, m.Path, step.Line, 0)
	found.Steps = []candidate.Step{step}
	c.found = append(c.found, found)
}

// maxQuote is the longest quote of a step.
const maxQuote = 200

// namesAnAction fits a name such as change_password, whose value is an address, a label or a limit.
var namesAnAction = lazy.Regexp(`(?i)^(change|reset|forgot|set|show|hide|manage)_`)
