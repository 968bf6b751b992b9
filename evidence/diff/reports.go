package diff

import (
	"slices"
	"strings"

	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/transports/lazy"
)

var (
	// A sanitizer's report runs from its heading to its summary, and then may dump the shadow memory.
	reportBegins = lazy.Regexp(`^(?:==\d+==\s?)?(?:ERROR|WARNING): \w+Sanitizer|^Shadow bytes around the buggy address`)
	reportEnds   = lazy.Regexp(`^SUMMARY: \w+Sanitizer|^Shadow byte legend`)
	// These lines are a sanitizer's wherever they stand.
	reportLine = lazy.Regexp(`^==\d+==ABORTING|^\S+:\d+(?::\d+)?: runtime error: |^0x[0-9a-f]+: note: |^\s+#\d+ 0x[0-9a-f]+ +(?:in |\()`)
	// Valgrind begins each line with its process's ID, and one of these shows that the lines are its own.
	valgrindBegins = lazy.Regexp(`^(==\d+==) (?:(?:Memcheck|Helgrind|DRD|Massif), |Invalid (?:read|write|free)|Conditional jump|Use of uninitialised|` +
		`Syscall param|Mismatched free|Source and destination|Argument '|Process terminating|HEAP SUMMARY|.* are \w+ (?:lost|reachable) in loss record)`)

	address = lazy.Regexp(`0x[0-9A-Fa-f]+`)
	process = lazy.Regexp(`^==\d+==|\b[pt]id=\d+`)
)

// toolReports follows the reports of sanitizers and Valgrind through one output.
type toolReports struct {
	inside   bool
	valgrind []string
}

func (r *toolReports) mask(text string) string {
	if !r.inside && !strings.Contains(text, "==") && !strings.Contains(text, "Sanitizer") && !strings.Contains(text, "runtime error: ") {
		return text
	}
	var masked strings.Builder
	for line := range strings.Lines(text) {
		if shown := check.AsShown(line); r.owns(shown) {
			line = process().ReplaceAllLiteralString(address().ReplaceAllLiteralString(shown, "<address>"), "<process>")
		}
		masked.WriteString(line)
	}
	return masked.String()
}

func (r *toolReports) owns(line string) bool {
	if reportEnds().MatchString(line) {
		r.inside = false
		return true
	}
	r.inside = r.inside || reportBegins().MatchString(line)
	if r.inside || reportLine().MatchString(line) {
		return true
	}
	prefix, _, _ := strings.Cut(strings.TrimSpace(line), " ")
	if slices.Contains(r.valgrind, prefix) {
		return true
	}
	if !valgrindBegins().MatchString(line) {
		return false
	}
	r.valgrind = append(r.valgrind, prefix)
	return true
}
