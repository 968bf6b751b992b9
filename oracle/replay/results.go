package replay

import (
	"bufio"
	"cmp"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/opencontainers/go-digest"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// results is what a workflow has said so far.
type results struct {
	verdicts       Verdicts
	digester       digest.Digester
	buffer         *bufio.Writer
	metrics        record.Metrics
	outputs        map[string][]byte
	unobserved     []Gap
	labels         []string
	models         *ModelUse
	callLogs       []string
	value          any
	measures, tags []string
	// superseded counts by role the rows that no longer count.
	superseded  map[string]int
	generations int

	digestOnly, uncompared map[string]bool
}

func newResults() results {
	digester := digest.SHA256.Digester()
	return results{
		digester: digester, buffer: bufio.NewWriterSize(digester.Hash(), 32<<10),
		metrics: record.Metrics{}, outputs: map[string][]byte{}, superseded: map[string]int{},
		digestOnly: map[string]bool{}, uncompared: map[string]bool{},
	}
}

// ShowsRows reports whether anyone reads the rows. If not, a workflow should
// leave out their observations, expectations and details, which can be large.
func (w *World) ShowsRows() bool { return w.rows != nil }

// ShowsDetail reports whether the rows' reader wants more than Reader.Brief gives.
func (w *World) ShowsDetail() bool { return w.rows != nil && !w.brief }

// Shown is as much of an observation, which may be nil, as the rows' reader wants.
func (w *World) Shown(o *record.Observation) *record.Observation {
	if o == nil || !w.brief {
		return o
	}
	return o.Measurements()
}

// Emit adds the next verdict. It does not keep the row.
func (w *World) Emit(row *Row) error {
	if w.emit != nil {
		return w.emit(row)
	}
	if row.Superseded {
		return w.supersede(row)
	}
	line, separator := w.results.buffer.AvailableBuffer(), byte('[')
	for _, field := range [...]string{row.Role, row.Case, row.Status, row.Reason, row.Class} {
		var err error
		if line = append(line, separator); field == "" {
			line = append(line, '"', '"')
		} else if line, err = jsontext.AppendQuote(line, field); err != nil {
			return fmt.Errorf("verdict on %q: %w", row.Case, err)
		}
		separator = ','
	}
	_, _ = w.results.buffer.Write(append(line, ']', '\n')) // hashing cannot fail
	w.results.verdicts.Count++
	if row.Proposed {
		w.results.verdicts.Proposed++
	}
	if w.rows == nil {
		return nil
	}
	return w.show(row)
}

func (w *World) show(row *Row) error {
	row.Attempt = w.attempts[[2]string{row.Role, row.Case}] + 1
	row.Name, row.Repetition = cmp.Or(row.Name, row.Case), max(row.Repetition, 1)
	return w.rows(row)
}

// Metrics is the trial's metrics, for the workflow to set outside of any Map.
func (w *World) Metrics() record.Metrics { return w.results.metrics }

// Output adds a file that `custody replay` writes. The receipt holds its digest.
func (w *World) Output(name string, data []byte) error {
	if err := ledger.CheckName("output name", name); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.results.outputs[name] = data
	return nil
}

// Unobserved says that something planned was not observed, which makes the trial incomplete.
func (w *World) Unobserved(subject, reason string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.results.unobserved = append(w.results.unobserved, Gap{subject, reason})
}

// Label qualifies the evidence in a way that only the records show.
func (w *World) Label(label string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.results.labels = append(w.results.labels, label)
}

// Return hands the caller the workflow's result as a value, beside its Output as a file.
func (w *World) Return(value any) { w.results.value = value }

// Declare names the metrics and the tags that rows may have.
func (w *World) Declare(measures, tags []string) { w.results.measures, w.results.tags = measures, tags }
