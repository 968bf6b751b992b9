package claims

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/custody/custody/evidence/internal/trialtest"
	"github.com/custody/custody/evidence/query"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/userfile"
)

const head = `schema = "custody/claims/v1"
[evidence]
add = { path = "add" }
torn = { path = "torn" }
`

func parseText(text string) (*File, error) {
	return parse(userfile.TOML{Name: "claims.toml", Text: []byte(text)})
}

// standIns is evidence as examine would find it; the command's scripts use real trials.
func standIns(f *File) map[string]*Evidence {
	metrics := record.Metrics{"expected": "1", "cases": "6", "big": "1234567", "time": "3", "time.mean": "2.5", "role.my-role.passed": "5", "role.b.passed": "6",
		"role.b.observations": "6", "role.b.loss.count": "2", "role.b.loss.mean": "0.5", "role.b.case.c.loss.count": "1", "role.b.case.c.loss.max": "0.25", "repetitions": "3"}
	found := map[string]*Evidence{}
	for name := range f.doc.Evidence {
		found[name] = &Evidence{Citation: Citation{Name: name, Status: "complete", Receipt: "sha256:0", Labels: []string{"canned"}}, Metrics: metrics}
		if name == "torn" {
			found[name].Problem = "the trial is incomplete"
		}
	}
	return found
}

func noRows(query.Query) (*query.Result, error) { return &query.Result{}, nil }

func judged(t testing.TB, body string) *Ledger {
	t.Helper()
	f, err := parseText(head + body)
	trialtest.Check(t, err)
	l, err := f.judge(standIns(f), noRows)
	trialtest.Check(t, err)
	return l
}

func claimText(id, text, check string, dependsOn ...string) string {
	return fmt.Sprintf("[[claim]]\nid = %q\ntext = %q\ncheck = %q\nlimits = \"None.\"\ndepends_on = %s\n",
		id, text, check, strings.ReplaceAll(fmt.Sprintf("%q", dependsOn), " ", ", "))
}

func equal(t testing.TB, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestChecks(t *testing.T) {
	ten := "[0,1,2,3,4,5,6,7,8,9]"
	for _, test := range []struct{ check, status, reason string }{
		{"add.expected == 1 && add.cases + 1 == 7", Supported, ""},
		{"add.time == 3 && add.time.mean == 2.5 && add.time.mean < 3", Supported, ""},
		{"add['role.my-role.passed'] == 5 && add.role.`my-role`.passed == 5 && add.role['my-role'].passed == 5", Supported, ""},
		{"['my-role', 'b'].all(r, add['role.' + r + '.passed'] >= 5)", Supported, ""},
		{"has(add.time.mean) && !has(add.unexpected) && !has(add.role.b.junit.tests) && !has(add.role.b.loss.median)", Supported, ""},
		{"!has(add.timeuots)", Unsupported, `has no metric "timeuots"`},
		{"has(add.timeuots)", Unsupported, `has no metric "timeuots"`},
		{"!has(add.role.c.unexpected)", Unsupported, "has no metric"},
		{"!('timeuots' in add)", Unsupported, `has no metric "timeuots"`},
		{"add['time' + 'uots'] > 0 || add.cases == 6", Unsupported, `has no metric "timeuots"`},
		{"'cases' in add && !('unexpected' in add)", Supported, ""},
		{"double(add.cases) / 0.0 > 1.0", Unsupported, "division by zero"},
		{"!(0.0 / double(add.cases - 6) > 1.0)", Unsupported, "division by zero"},
		{"add.cases / 0 == 1 || add.cases == 6", Unsupported, "division by zero"},
		{"add.cases % 0 == 1 || add.cases == 6", Unsupported, "division by zero"},
		{"add.expected == 1 || add.cases / (add.expected - 1) > 2", Supported, ""},
		{"sqrt(2.0) < 1.5 && sqrt(add.cases - 2) == 2.0 && pow(add.cases, 2) == 36.0 && max(add.time, 2.5) == 3.0 && log2(8) == 3.0", Supported, ""},
		{"!(sqrt(-add.cases) > 1.0)", Unsupported, "no finite number"},
		{"sqr(add.cases) > 1.0", Unsupported, `no such function "sqr"; did you mean "sqrt"?`},
		{"sqrt(add.cases, 2) > 1.0", Unsupported, "takes one number"},
		{"add.cases == 7 || true", Unsupported, "true whatever the evidence"},
		{"[add.cases].all(add, add == 6)", Supported, ""},
		{"add.expected == 2", Contradicted, "its check is false: add.expected is 1"},
		{"false", Contradicted, "its check is false"},
		{"true", Unsupported, "rests on no evidence"},
		{"", Unsupported, "rests on no evidence"},
		{"[1].all(add, add == 1)", Unsupported, "rests on no evidence"},
		{"torn.expected == 2", Unsupported, "incomplete"},
		{"true || torn.expected == 1", Unsupported, "incomplete"},
		{"!has(torn.absent)", Unsupported, "incomplete"},
		{"true || add.expcted == 1", Unsupported, `did you mean "expected"`},
		{"add.cases", Unsupported, "not true or false"},
		{"add.cases * 1.5 > 1.0", Unsupported, "double(x)"},
		{"add.cases / 0 == 1", Unsupported, "division by zero"},
		{strings.Repeat(ten+".all(x, ", 9) + "add.cases > x - 9" + strings.Repeat(")", 9), Unsupported, "more than the limit"},
		{"['ab']" + strings.Repeat(".map(s, s + s)", 28) + "[0].size() > add.cases", Unsupported, "more than the limit"},
	} {
		c := judged(t, claimText("A", "Text.", test.check)).Claims[0]
		if c.Status != test.status || !strings.Contains(strings.Join(c.Reasons, "\n"), test.reason) {
			t.Errorf("%.80s: %s %q, want %s for %q", test.check, c.Status, c.Reasons, test.status, test.reason)
		}
	}
}

func TestStatusFollowsDependencies(t *testing.T) {
	const holds = "add.cases == 6"
	l := judged(t, claimText("derived", "T", "", "good")+claimText("good", "T", holds)+claimText("wrong", "T", "add.cases == 7", "loop")+
		claimText("onWrong", "T", holds, "wrong")+claimText("loop", "T", "false", "loop")+claimText("onLoop", "T", holds, "loop")+
		claimText("quotesTorn", "{torn.cases} cases", holds))
	var got []string
	for _, c := range l.Claims {
		got = append(got, c.Status)
	}
	equal(t, []string{Supported, Supported, Contradicted, Unsupported, Circular, Unsupported, Unsupported}, got)
	equal(t, []string{"canned"}, l.Claims[0].Evidence[0].Labels)
	equal(t, "?? cases", l.Claims[6].Text)
	equal(t, "2 of 7 claims supported, 1 contradicted, 3 unsupported, 1 circular", l.Tally())
}

func TestValuesAndText(t *testing.T) {
	l := judged(t, `[values]
a_twice = { expr = "share * 2.0", format = "%.0f%%" }
share = { expr = "100.0 * double(add.expected) / 6.0", format = "%.1f" }
big = { expr = "add.big", format = "%,d" }
whole = { expr = "add.cases", format = "%.2f" }
broken = { expr = "double(add.cases) / 0.0" }
rounded = { expr = "share", format = "%d" }
`+claimText("A", "{share} {a_twice}\n  {big} {whole} {add.role.my-role.passed} {add.time.mean} {{x}}", "share > 16.6")+
		claimText("B", "{broken} {rounded}", "add.cases == 6"))
	equal(t, "16.7 33% 1,234,567 6.00 5 2.5 {x}", l.Claims[0].Text)
	equal(t, Supported, l.Claims[0].Status)
	equal(t, "?? ??", l.Claims[1].Text)
	equal(t, Unsupported, l.Claims[1].Status)
}

func TestTypedResultsSupportNothing(t *testing.T) {
	const values = `[values]
constant = { expr = "97.5" }
derived = { expr = "constant + 1.0" }
zeroed = { expr = "97 + 0 * add.cases" }
cancelled = { expr = "97.5 + double(add.cases - add.cases)" }
chosen = { expr = "add.cases > 0 ? '99%' : '0%'" }
formatted = { expr = "add.cases", format = "99.%d" }
marked = { expr = "{=97.5}" }
per = { expr = "add.cases", format = "%d in {=1000}" }
word = { expr = "add.cases > 5 ? 'more' : 'fewer'" }
`
	for text, want := range map[string]string{
		"Wrong on 1 of {add.cases}, or 16.7%.": "(1, 16.7)",
		"A 5-fold gain, on ½ of ９ tasks.":      "(5, ½, ９)",
		"Accuracy-99.7%":                       "(99.7)",
		"{constant}":                           "(97.5)",
		"{derived}":                            "(98.5)",
		"{zeroed}":                             "(97)",
		"{cancelled}":                          "(97.5)",
		"{chosen}":                             "(99)",
		"{formatted}":                          "(99)",
		"CWE-190 in uint32, SHA-256, v1.3, R², gcc {=12.2}: {marked}, {per}, {word}.": "",
	} {
		l := judged(t, values+claimText("A", text, "double(add.cases) < constant"))
		c := l.Claims[0]
		if got := strings.Join(c.Reasons, ""); !strings.Contains(got, want) || (want == "") != (c.Status == Supported) {
			t.Errorf("%s: %s for %q, want %q", text, c.Status, got, want)
		}
		if want == "" {
			equal(t, "CWE-190 in uint32, SHA-256, v1.3, R², gcc 12.2: 97.5, 6 in 1000, more.", c.Text)
			equal(t, []string{"12.2", "97.5", "1000"}, c.Typed)
			equal(t, false, strings.Contains(string(l.latex()), "{constant}"))
		}
	}
}

func TestStatisticsSayWhatTheyLeaveOut(t *testing.T) {
	l := judged(t, "[values]\nv = { expr = \"['b'].map(r, add['role.' + r + '.loss.mean'])[0]\" }\n"+
		claimText("A", "{add.role.b.loss.mean}, {add.role.b.case.c.loss.max}, {v}, {add.role.b.loss.count}", "add.cases == 6"))
	equal(t, "0.5 (from 2 of 6 runs), 0.25 (from 1 of 3 runs), 0.5 (from 2 of 6 runs), 2", l.Claims[0].Text)
	equal(t, []string{"1 / 6 is 0 in whole numbers; use double() for a fraction"},
		judged(t, claimText("A", "Rare.", "add.expected / add.cases < 0.01")).Claims[0].Warnings)
}

func TestRefusals(t *testing.T) {
	good := claimText("A", "T", "true")
	for text, want := range map[string]string{
		"":                                                                 "starts with schema",
		"schema = 'custody/recipe/v1'\nx=1":                                "claims.toml:1: a claims file starts with",
		head:                                                               "no [[claim]]",
		head + good + good:                                                 "claims.toml:12: two claims have the ID A",
		head + good + "depends = []":                                       `did you mean "depends_on"`,
		head + "my-run = { path = 'x' }":                                   "claims.toml:5: \"my-run\" cannot be a name",
		head + "x = { receipt = 'x' }":                                     "has no path",
		head + "x = {path='x',receipt='1'}":                                "not a receipt's digest",
		head + "[[claim]]\nid='A'\ntext='T'":                               "say what it does not establish",
		head + claimText("A B", "T", ""):                                   "claim ID",
		head + good + claimText("B", "T", "", "a"):                         `claims.toml:16: claim B depends on "a", which no claim has as its ID; did you mean "A"?`,
		head + claimText("A", "T", "add.cases = 6"):                        "claims.toml:8: the check of claim A",
		head + claimText("A", "T", "ad.cases == 6"):                        `"ad" is in neither`,
		head + claimText("A", "{add}", ""):                                 "names no metric",
		head + claimText("A", "a { b", ""):                                 "has no partner",
		head + claimText("A", "T", strings.Repeat("1+", 1<<13)):            "limit",
		head + "[values]\na={expr='b'}\nb={expr='a'}\n" + good:             "defined by itself",
		head + "[values]\na={expr='1',format='%n'}\n" + good:               "needs exactly one of",
		head + "[values]\nadd={expr='1'}\n" + good:                         "that name too",
		head + "[values]\na={expr='1',where='passed'}":                     "takes no sql or where",
		head + "[values]\na={sql='x',where=\"evidence in ('add', 'ad')\"}": `names the evidence "ad"`,
		head + "[table.'../t']\nsql='x'":                                   "is not allowed",
		head + "[table.t]\nsql='x'\nbest='most'":                           `must be "min" or "max"`,
		head + "[table.t]\nsql='x'\n[figure.T]\nsql='x'":                   "would both write",
		head + "[figure.f]\nsql='x'\nkind='pie'":                           "claims.toml:5: figure f: its kind",
		head + "[figure.f]\nsql='x'\nylabel='y'":                           `did you mean "y_label"`,
		head + "[values.a]\n" + good:                                       "no expr",
	} {
		if _, err := parseText(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200s\ngave %v, want %q", text, err, want)
		}
	}
}

func FuzzFile(f *testing.F) {
	f.Add(head + "[values]\nv={expr='add.big',format='%,.1f'}\n" + claimText("A", "{v} {{ {=1}", "has(add.x) || add['cases'] / 4 > 0", "A"))
	f.Fuzz(func(t *testing.T, text string) {
		file, err := parseText(text)
		if err != nil {
			return
		}
		l, err := file.judge(standIns(file), noRows)
		if err != nil {
			return
		}
		for _, format := range []string{"md", "json", "html", "tex"} {
			_, err := l.Render(format)
			trialtest.Check(t, err)
		}
		for name := range file.doc.Evidence {
			pinned, err := parseText(string(withSettings(file.toml.Text, []setting{{name, "receipt", string(someReceipt)}})))
			trialtest.Check(t, err)
			equal(t, string(someReceipt), pinned.doc.Evidence[name].Receipt)
		}
	})
}
