package recipes

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/capture/beside"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/recipes/internal/planner"
	"github.com/custody/custody/transports/lazy"
	"github.com/custody/custody/transports/secrets"
	"github.com/custody/custody/transports/source"
	"github.com/custody/custody/transports/userfile"
)

// keep has the trial hold the recipe's text, and its tables, beside the plan.
func (r *Recipe) keep(p *planner.Planner) error {
	file, hide := r.file, hiderOf(p.Draft)
	if r.kept != nil {
		file.Text = r.kept
	}
	edits := file.EditComments(commentHider(hide))
	for _, s := range file.Strings() {
		// Every other value reaches the plan, where export searches it.
		public := s.Value
		switch {
		case s.Is("inputs", "*", "url"), s.Is("suite", "mirror"):
			public = source.Public(s.Value)
		case s.Is("description"):
			public = hide(s.Value)
		case s.Is("inputs", "*", "path"), s.Is("inputs", "*", "from"), s.Is("suite", "path"), s.Is("case", "table"), s.Is("runtime", "image"):
			public = capture.WithoutHome(s.Value)
		}
		if public != s.Value {
			edits = append(edits, s.Set(public))
		}
	}
	p.Draft.Beside[beside.RecipeFile] = file.Apply(edits)
	if len(p.Tables) == 0 {
		return nil
	}
	return keepTables(p)
}

var address = lazy.Regexp(`https?://[^\s"'<>]*(?:@|\?)[^\s"'<>]*`)

// hiderOf returns what takes the user's name and any secret out of free text.
func hiderOf(draft *capture.Draft) func(string) string {
	passed := map[string]string{}
	for _, runtime := range draft.Plan.Runtimes {
		for _, name := range runtime.Secrets {
			if value := os.Getenv(name); len(value) >= secrets.MinHidden {
				passed[name] = value
			}
		}
	}
	hider := secrets.NewHider(passed)
	return func(text string) string {
		text = address().ReplaceAllStringFunc(hider.Hide(text), source.Public)
		return capture.WithoutHome(secrets.Rules{}.Remove(text))
	}
}

var (
	keyBegins = lazy.Regexp(`-----BEGIN [A-Z ]*PRIVATE KEY`)
	keyRun    = lazy.Regexp(`[A-Za-z0-9+/=]{16,}|^[#\s]*[A-Za-z0-9+/=]+\s*$`)
)

// commentHider is hide for comments in their order. A private key takes many of them, and hide sees only one.
func commentHider(hide func(string) string) func(string) string {
	inKey := false
	return func(comment string) string {
		comment = hide(comment)
		if inKey {
			comment = "#" + keyRun().ReplaceAllString(comment[1:], "<removed>")
		}
		inKey = (inKey || keyBegins().MatchString(comment)) && !strings.Contains(comment, "-----END")
		return comment
	}
}

func keepTables(p *planner.Planner) error {
	var tables []beside.Table
	var total int64
	for _, written := range slices.Sorted(maps.Keys(p.Tables)) {
		table := beside.Table{Written: capture.WithoutHome(written), Name: filepath.Base(written)}
		if unused := p.Tables[written]; len(unused) > 0 {
			rows, err := withoutColumns(p.Path(written), unused)
			if err != nil {
				return err
			}
			table.Name = strings.TrimSuffix(table.Name, path.Ext(table.Name)) + ".jsonl"
			table.Size, table.Content = int64(len(rows)), bytes.NewReader(rows)
		} else {
			file, err := os.Open(p.Path(written))
			if err != nil {
				return err
			}
			defer file.Close()
			info, err := file.Stat()
			if err != nil {
				return err
			}
			table.Size, table.Content = info.Size(), file
		}
		tables, total = append(tables, table), total+table.Size
	}
	if total <= beside.MaxTablesBytes {
		packed, err := beside.PackTables(tables)
		if err != nil {
			return err
		}
		if len(packed) <= ledger.MaxBlobBytes {
			p.Draft.Beside[beside.TablesFile] = packed
			return nil
		}
	}
	p.Warnf("case", "the tables are too large to keep beside the plan, so `custody unpack` will not give them; the plan has all their cases")
	return nil
}

// withoutColumns rewrites a table as JSON Lines that give the same cases. Its unused columns are no part of the experiment, and may be private.
func withoutColumns(table string, columns []string) ([]byte, error) {
	var rows bytes.Buffer
	err := userfile.ReadTable(table, func(_ int, row []userfile.Cell) error {
		cells := map[string]string{}
		for _, cell := range row {
			if !slices.ContainsFunc(columns, func(column string) bool { return strings.EqualFold(column, cell.Column) }) {
				cells[cell.Column] = cell.Text
			}
		}
		line, err := json.Marshal(cells, json.Deterministic(true))
		fmt.Fprintf(&rows, "%s\n", line)
		return err
	})
	return rows.Bytes(), err
}
