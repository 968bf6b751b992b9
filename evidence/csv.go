package evidence

import (
	"encoding/base64"
	"encoding/csv"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// WriteCSV writes the rows as a table for a spreadsheet, with a column for
// each of the recipe's metrics. Text that a spreadsheet would run as a formula
// gets a leading apostrophe, and a stream that is not printable text is in its
// base64 column. Rows keeps exact bytes.
func (v *Verified) WriteCSV(w io.Writer) error {
	heading := []string{
		"role", "case", "status", "reason", "class", "group", "exit_code", "signal", "elapsed_ns", "cpu_ns", "peak_bytes",
		"stdout", "stderr", "stdout_base64", "stderr_base64",
	}
	for _, name := range v.Measures {
		heading = append(heading, textCell("metric."+name))
	}
	out := csv.NewWriter(w)
	if err := out.Write(heading); err != nil {
		return err
	}
	err := v.Rows(func(r *Row) error {
		stdout, stdout64 := streamCells(r.Stdout, r.StdoutBytes)
		stderr, stderr64 := streamCells(r.Stderr, r.StderrBytes)
		cells := []string{
			textCell(r.Role), textCell(r.Case), r.Status, textCell(r.Reason), r.Class, textCell(r.Group),
			numberCell(r.ExitCode), numberCell(r.Signal), numberCell(r.ElapsedNS), numberCell(r.CPUNS), numberCell(r.PeakBytes),
			stdout, stderr, stdout64, stderr64,
		}
		for _, name := range v.Measures {
			cells = append(cells, string(r.Values[name]))
		}
		return out.Write(cells)
	})
	if out.Flush(); err != nil {
		return err
	}
	return out.Error()
}

var (
	formula = regexp.MustCompile(`^(\s*[=+\-@]|[\t\r])`)
	number  = regexp.MustCompile(`^-\d+(\.\d+)?\n?$`)
)

func unprintable(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\r' && r != '\t' }

func textCell(text string) string {
	if strings.ContainsFunc(text, unprintable) {
		return strconv.Quote(text)
	}
	if formula.MatchString(text) && !number.MatchString(text) {
		return "'" + text
	}
	return text
}

func streamCells(text *string, raw []byte) (plain, encoded string) {
	if text != nil {
		if !strings.ContainsFunc(*text, unprintable) {
			return textCell(*text), ""
		}
		raw = []byte(*text)
	}
	return "", textCell(base64.StdEncoding.EncodeToString(raw))
}

func numberCell(n *int64) string {
	if n == nil {
		return ""
	}
	return strconv.FormatInt(*n, 10)
}
