package evidence

import (
	"encoding/base64"
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/custody/custody/evidence/internal/escape"
	"github.com/custody/custody/oracle/record"
)

// WriteCSV writes the rows as a table for a spreadsheet, with a column for
// each of the recipe's metrics and tags. Text that a spreadsheet would run as a formula
// gets a leading apostrophe, and a stream that is not printable text is in its
// base64 column. One that has a blob is named by size and digest. Rows keeps exact bytes.
func (v *Verified) WriteCSV(w io.Writer) error {
	return v.writeCSV(w, func(*Row) error { return nil })
}

// writeCSV also passes each row to visit.
func (v *Verified) writeCSV(w io.Writer, visit func(*Row) error) error {
	heading := []string{
		"role", "case", "status", "reason", "class", "group", "exit_code", "signal", "elapsed_ns", "cpu_ns", "peak_bytes",
		"stdout", "stderr", "stdout_base64", "stderr_base64",
	}
	for _, name := range v.Measures {
		heading = append(heading, escape.Spreadsheet("metric."+name))
	}
	heading = append(heading, "case_name", "repetition", "unreadable")
	for _, name := range v.Tags {
		heading = append(heading, escape.Spreadsheet("tag."+name))
	}
	out := csv.NewWriter(w)
	if err := out.Write(heading); err != nil {
		return err
	}
	var cells []string
	err := v.Rows(func(r *Row) error {
		stdout, stdout64 := streamCells(r.Stdout, r.StdoutBytes, r.StdoutBlob)
		stderr, stderr64 := streamCells(r.Stderr, r.StderrBytes, r.StderrBlob)
		cells = append(cells[:0],
			escape.Spreadsheet(r.Role), escape.Spreadsheet(r.Case), r.Status, escape.Spreadsheet(r.Reason), r.Class, escape.Spreadsheet(r.Group),
			numberCell(r.ExitCode), numberCell(r.Signal), numberCell(r.ElapsedNS), numberCell(r.CPUNS), numberCell(r.PeakBytes),
			stdout, stderr, stdout64, stderr64,
		)
		for _, name := range v.Measures {
			cells = append(cells, string(r.Values[name]))
		}
		cells = append(cells, escape.Spreadsheet(r.Name), strconv.Itoa(r.Repetition), strings.Join(r.Unreadable, " "))
		for _, name := range v.Tags {
			cells = append(cells, escape.Spreadsheet(r.Tags[name]))
		}
		if err := out.Write(cells); err != nil {
			return err
		}
		return visit(r)
	})
	out.Flush()
	if err != nil {
		return err
	}
	return out.Error()
}

func streamCells(text *string, raw []byte, blob *record.Blob) (plain, encoded string) {
	if blob != nil {
		return fmt.Sprintf("[%d bytes, %s]", blob.Size, blob.Digest), ""
	}
	if text != nil {
		if escape.Printable(*text) {
			return escape.Spreadsheet(*text), ""
		}
		raw = []byte(*text)
	}
	return "", escape.Spreadsheet(base64.StdEncoding.EncodeToString(raw))
}

func numberCell(n *int64) string {
	if n == nil {
		return ""
	}
	return strconv.FormatInt(*n, 10)
}
