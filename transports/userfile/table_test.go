package userfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"
)

func tableFrom(t *testing.T, name, text string) (rows string, err error) {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	err = ReadTable(path, func(_ int, row []Cell) error {
		for _, cell := range row {
			rows += fmt.Sprintf("%s=%s|", cell.Column, cell.Text)
		}
		return nil
	})
	return rows, err
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const want = "a=007|b=é, x|a=1.50|b=|"
	for name, text := range map[string]string{
		"plain.csv":   "a,b\n007,\"é, x\"\n1.50,",
		"excel.CSV":   "\ufeffa;b;;\r\n007;é, x;;\r\n;;;\r\n1.50;;;\r\n\r\n",
		"hint.csv":    "sep=;\na;b\n007;é, x\n1.50;\n",
		"padded.tsv":  "\na \t b\n007 \t é, x\n1.50\t \n",
		"unicode.txt": "\xff\xfe" + strings.Join(strings.Split("a\tb\n007\tE, x\n1.50\t\n", ""), "\x00") + "\x00",
		"rows.jsonl":  "\ufeff{\"b\": \"\\u00e9, x\", \"a\": \"007\"}\r\n\r\n{\"a\": 1.50, \"b\": \"\", \"c\": null}",
	} {
		if got, err := tableFrom(t, name, strings.ReplaceAll(text, "E", "\xe9")); got != want || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestTablesThatAreRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"t.csv", "My cases\na,b\n1,2\n", "t.csv:2: cell 2 (\"b\") has no column name on line 1"},
		{"t.csv", "a,b\n1,2\n\n3\n", "t.csv:4: the row has no cell for column \"b\""},
		{"t.csv", "a,A\n", "t.csv:1: a second column"},
		{"t.csv", "a\nok\ncaf\xe9\n", "t.csv:3: not UTF-8"},
		{"t.csv", "a\n5\" nail\n", "t.csv:2: bare \""},
		{"t.csv", "a\r1\r2\r", "CR alone"},
		{"t.csv", "a\n\"" + strings.Repeat("x\n", maxRowBytes), "t.csv:2: a row is longer"},
		{"t.jsonl", "{}\n" + strings.Repeat(" ", 2*maxRowBytes), "t.jsonl:2: a row is longer"},
		{"t.jsonl", "[\n{}\n]", "t.jsonl:1: \"[\" is no JSON object"},
		{"t.jsonl", "{}\n{\"a\":1,\"a\":2}", "t.jsonl:2: not valid JSON"},
		{"t.xlsx", "PK", "export it as CSV"},
	} {
		if _, err := tableFrom(t, c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%.30q: got %v, want %q", c[1], err, c[2])
		}
	}
}

func FuzzReadTable(f *testing.F) {
	f.Add("a;b\n1;\"2\n3\"\n")
	f.Add(`{"a":[1],"b":"\n"}`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"t.csv", "t.jsonl"} {
			if rows, _ := tableFrom(t, name, text); !utf8.ValidString(rows) {
				t.Errorf("%s gave %q", name, rows)
			}
		}
	})
}
