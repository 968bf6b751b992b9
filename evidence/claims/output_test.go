package claims

import (
	"bytes"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	rendering "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/internal/tabular"
	"github.com/custody/custody/evidence/internal/trialtest"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/userfile"
)

var someReceipt = ledger.Sum(nil)

// ledgerOf has text in every field that a file or its evidence can fill freely.
func ledgerOf(text string) *Ledger {
	e := &Evidence{
		Citation: Citation{Name: "e", Path: text, Trial: "t", Recipe: "r", Receipt: someReceipt, Labels: []string{text}, Excluded: record.Metrics{text: "1"}},
		Plan:     someReceipt, Others: []evidence.Attempt{{Trial: text}}, Interventions: []record.Intervention{{Name: text, Detail: text}},
		Metrics: record.Metrics{text + "?": "1"},
	}
	c := &Claim{ID: "A", Status: Supported, Text: text, Check: text, Limits: text, Reasons: []string{text}, Warnings: []string{text}, Evidence: []*Citation{&e.Citation}}
	c.Typed = []string{text}
	origin := Origin{SQL: text, Where: text}
	cells := &tabular.Table{Headings: []string{text}, Rows: [][]tabular.Cell{{{Text: text}}}}
	return &Ledger{
		judgement: &judgement{File: new(File)},
		Title:     text, Source: text, Claims: []*Claim{c}, Values: []Value{{Name: "v", Origin: origin, Text: text, Typed: []string{text}}},
		Tables: []*Exhibit{{Name: "t", Kind: kindTable, Origin: origin, Notes: []string{text}, Typed: []string{text}, table: cells}}, Figures: []*Exhibit{{Name: "f", Problem: text}},
		Evidence: []*Evidence{e, {Citation: Citation{Name: "f", Path: text}, Problem: text}},
	}
}

// outline returns a page's elements with their attributes' names, and its text.
func outline(t *testing.T, document []byte) (elements []string, text string) {
	t.Helper()
	root, err := html.Parse(bytes.NewReader(document))
	trialtest.Check(t, err)
	for node := range root.Descendants() {
		if node.Type == html.TextNode {
			text += node.Data
			continue
		}
		elements = append(elements, node.Data)
		for _, attribute := range node.Attr {
			elements = append(elements, attribute.Key)
		}
	}
	return elements, strings.ReplaceAll(text, "\u200b", "")
}

func TestTextStaysTextInMarkdownAndHTML(t *testing.T) {
	rendered := func(source []byte) []byte {
		var out bytes.Buffer
		parser := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(rendering.WithUnsafe()))
		trialtest.Check(t, parser.Convert(source, &out))
		return out.Bytes()
	}
	for _, write := range map[string]func(*Ledger) []byte{
		"markdown": func(l *Ledger) []byte { return rendered(l.markdown()) },
		"block":    func(l *Ledger) []byte { return rendered(markdownBlock(l.Claims)) },
		"html": func(l *Ledger) []byte {
			out, err := l.html()
			trialtest.Check(t, err)
			return out
		},
	} {
		plainElements, plainText := outline(t, write(ledgerOf("PLAIN")))
		for _, hostile := range []string{trialtest.Hostile, "a_b_c __d__ :_e_ :www.example.test x_www.example.test ``"} {
			elements, text := outline(t, write(ledgerOf(hostile)))
			equal(t, plainElements, elements)
			equal(t, strings.ReplaceAll(plainText, "PLAIN", userfile.Visible(hostile, "")), text)
		}
	}
}

func TestTextStaysTextInLaTeX(t *testing.T) {
	lines := strings.Split(strings.TrimSpace(strings.TrimPrefix(string(ledgerOf(trialtest.Hostile+"\nnext").latex()), latexPreamble)), "\n")
	inert := regexp.MustCompile(`^\\custodyset\{\w+\}\{\w+\}\{(\\text(backslash|asciicircum|asciitilde|asciigrave|less|greater|bar)\{\}|\\[{}$&#%_]|-\{\}|[^\\{}$&#%_^~\pC])*\}$`)
	equal(t, 4, len(lines)) // a value, and a claim's three; the metric's name is no key
	for _, line := range lines {
		if !inert.MatchString(line) {
			t.Errorf("TeX would act on %s", line)
		}
	}
}

func TestPinKeepsTheLayout(t *testing.T) {
	pin := []setting{{"a", "receipt", string(someReceipt)}}
	for _, want := range []string{
		"# a\n[evidence] # b\na = { path = 'x'«, receipt = R» } # c\nb = { path = 'y' }\n",
		"[evidence.a]\n  path = \"x#\" # c«\n  receipt = R»\n\n[evidence.b]\npath = 'y'",
		"[evidence]\n'a' . Path = 'x'«\n'a' . receipt = R»",
		"evidence = { b = { path = 'y' }, a.path = '''x'''«, a.receipt = R» }",
		"[evidence]\na = {\n  path = 'x'«, receipt = R», # c\n}\n",
	} {
		before := regexp.MustCompile(`«[^»]*»`).ReplaceAllString(want, "")
		want = strings.NewReplacer("«", "", "»", "", "R", `"`+string(someReceipt)+`"`).Replace(want)
		equal(t, want, string(withSettings([]byte(before), pin)))
		stale := strings.ReplaceAll(want, string(someReceipt), "sha256:00")
		equal(t, want, string(withSettings([]byte(stale), pin)))
	}
}

func TestEmbed(t *testing.T) {
	l := judged(t, claimText("A", "First.", "add.cases == 6")+claimText("B", "Second. "+endMarker, "add.cases == 6"))
	shown := "```\n" + beginMarker + "\n```\n"
	text := shown + beginMarker + "\nold\n" + endMarker + "\nmine\n<!-- custody claims: begin B -->\n" + endMarker
	for _, lineEnd := range []string{"\n", "\r\n"} {
		once, err := l.embed([]byte(strings.ReplaceAll(text, "\n", lineEnd)))
		trialtest.Check(t, err)
		want := shown + beginMarker + "\n" + string(markdownBlock(l.Claims)) + endMarker +
			"\nmine\n<!-- custody claims: begin B -->\n" + string(markdownBlock(l.Claims[1:])) + endMarker
		equal(t, strings.ReplaceAll(want, "\n", lineEnd), string(once))
	}
	for text, want := range map[string]string{
		shown:                            "no block of claims",
		"\n" + beginMarker:               "line 2: the block that begins here",
		endMarker:                        "out of turn",
		beginMarker + "\n" + beginMarker: "out of turn",
		"<!-- custody claims: begin b -->\n" + endMarker: `did you mean "B"`,
	} {
		if _, err := l.embed([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func FuzzEmbed(f *testing.F) {
	f.Add("~~~\n"+endMarker+"\n~~~\n"+beginMarker+"\r\n"+endMarker, trialtest.Hostile+"\n"+endMarker)
	f.Fuzz(func(t *testing.T, document, text string) {
		l := ledgerOf(text)
		if once, err := l.embed([]byte(document)); err == nil {
			twice, err := l.embed(once)
			trialtest.Check(t, err)
			equal(t, false, newOutput("", once, twice).Stale)
		}
	})
}
