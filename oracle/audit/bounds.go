package audit

import (
	"fmt"
	"strings"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// What a record decodes to can be many times its text, which is itself many times
// its packet. These bounds keep a small forged bundle from taking gigabytes.
const (
	// MaxReplyBytes bounds the record of a server's reply: the longest body, with room for escapes and masks.
	MaxReplyBytes = 3 << 20
	// MaxCitationBytes bounds the record of a Citation.
	MaxCitationBytes = 32 << 20

	maxReportResults = 25_000
	maxReportObjects = 150_000
	maxReportValues  = 2_000_000
)

// checkRecord refuses a record past its limit, as its writer did.
func checkRecord(line []byte, limit int) error {
	if len(line) > limit {
		return fmt.Errorf("it is longer than the limit of %d MiB", limit>>20)
	}
	return nil
}

// DecodeReply reads the record of a server's reply.
func DecodeReply(line []byte, reply any) error {
	if err := checkRecord(line, MaxReplyBytes); err != nil {
		return err
	}
	return ledger.Decode(line, reply)
}

// crowded reports whether a scanner's report is too much to decode. It counts
// within strings too, and null because that decodes to a whole empty struct.
func crowded(report string) bool {
	return strings.Count(report, "{")+strings.Count(report, "null") > maxReportObjects || strings.Count(report, ",") > maxReportValues
}

func (a *audit) overflowed(scan *Scan) {
	a.fail(scan, record.EndOutputLimit, fmt.Sprintf("its report is past the limit of %d results, %d objects or %d values", maxReportResults, maxReportObjects, maxReportValues))
}
