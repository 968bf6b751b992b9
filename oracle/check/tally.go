package check

import (
	"slices"

	"github.com/custody/custody/oracle/record"
)

var (
	statuses = [...]string{Passed, AssertionFailed, TestError, Timeout, BuildFailed, Interrupted}
	classes  = [...]string{BothPass, Expected, Unexpected, BothFail, Unobserved}
)

// Tally counts verdicts by status and cases by class. The zero value is ready.
type Tally struct {
	byStatus [len(statuses)]int64
	byClass  [len(classes)]int64
}

// Count adds one to a status or a class.
func (t *Tally) Count(name string) {
	if i := slices.Index(statuses[:], name); i >= 0 {
		t.byStatus[i]++
	} else if i := slices.Index(classes[:], name); i >= 0 {
		t.byClass[i]++
	}
}

// Statuses sets a metric for every status, zeros included, and "observations"
// for the verdicts that have a record.
func (t *Tally) Statuses(m record.Metrics, prefix string) {
	var observed int64
	for i, status := range statuses {
		m[prefix+status] = record.Int(t.byStatus[i])
		if status != Interrupted {
			observed += t.byStatus[i]
		}
	}
	m[prefix+"observations"] = record.Int(observed)
}

// Classes sets a metric for every class, zeros included.
func (t *Tally) Classes(m record.Metrics, prefix string) {
	for i, class := range classes {
		m[prefix+class] = record.Int(t.byClass[i])
	}
}
