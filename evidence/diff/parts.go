package diff

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// grade is a way in which two rows differ, from the gravest.
type grade int

const (
	verdict grade = iota
	output
	diagnostics
	noise
	grades
)

// part is one piece of a row, and the grade of a change to it that is not noise.
type part struct {
	name, text string
	grade      grade
	// steady is the text with what varies masked.
	steady string
}

// identical is the quick test that spares most rows their digests.
func identical(a, b *evidence.Row) bool {
	same := func(x, y *int64) bool { return x == y || (x != nil && y != nil && *x == *y) }
	outA, errA := a.Streams()
	outB, errB := b.Streams()
	return a.Role == b.Role && a.Case == b.Case && a.Status == b.Status && a.Reason == b.Reason && a.Class == b.Class &&
		same(a.ExitCode, b.ExitCode) && same(a.Signal, b.Signal) && outA == outB && errA == errB && slices.Equal(a.Files, b.Files)
}

func (r *reader) partsOf(row *evidence.Row) []part {
	judged, end := row.Status, ""
	if row.Reason != "" {
		judged += " (" + row.Reason + ")"
	}
	if row.Class != "" {
		judged += ", class " + row.Class
	}
	if row.ExitCode != nil {
		end = fmt.Sprint("exit ", *row.ExitCode)
	} else if row.Signal != nil {
		end = fmt.Sprint("signal ", *row.Signal)
	}
	stdout, stderr := row.Streams()
	masked := func(name, source, text string, g grade) part {
		var steady strings.Builder
		r.err = cmp.Or(r.err, r.masks.copy(&steady, row, source, strings.NewReader(text)))
		return part{name, text, g, steady.String()}
	}
	parts := []part{
		{"verdict", judged, verdict, judged}, {"end", end, output, end},
		masked("stdout", record.Stdout, stdout, output), masked("stderr", record.Stderr, stderr, diagnostics),
	}
	for _, file := range row.Files {
		content := "(" + file.Problem + ")"
		if file.Problem == "" {
			data, err := r.trial.Trial.Blob(ledger.Digest(file.Digest))
			content, r.err = string(data), cmp.Or(r.err, err)
		}
		parts = append(parts, masked("file "+file.Path, record.FilePrefix+file.Path, content, output))
	}
	return parts
}

// digests stands for a row: one for the parts of each grade with their noise masked, and one for all as they are.
type digests [grades][12]byte

func digestsOf(parts []part) (d digests) {
	extend := func(g grade, name, text string) {
		sum := sha256.Sum256(slices.Concat(d[g][:], []byte(name), []byte{0}, []byte(text)))
		copy(d[g][:], sum[:])
	}
	for _, p := range parts {
		extend(p.grade, p.name, p.at(p.grade))
		extend(noise, p.name, p.text)
	}
	return d
}

// against returns the gravest grade in which the rows differ, or grades.
func (d digests) against(other digests) (g grade) {
	for g < grades && d[g] == other[g] {
		g++
	}
	return g
}

// at is the part's text as it is compared at a grade.
func (p part) at(g grade) string {
	if g == noise {
		return p.text
	}
	return p.steady
}

// firstChange shows the first part of the grade that differs. A row that one trial lacks has no parts there.
func firstChange(sides [2][]part, g grade) Change {
	var texts [2]map[string]string
	for i, parts := range sides {
		texts[i] = map[string]string{}
		for _, p := range parts {
			if p.grade == g || g == noise {
				texts[i][p.name] = p.at(g)
			}
		}
	}
	for _, p := range slices.Concat(sides[0], sides[1]) {
		if a, b := texts[0][p.name], texts[1][p.name]; a != b {
			a, b = excerpts(a, b)
			return Change{p.name, a, b}
		}
	}
	return Change{Name: "the list of files"}
}

// excerpts shortens two long texts to the place where they first part.
func excerpts(a, b string) (string, string) {
	const width, lead = 160, 40
	if len(a) <= width && len(b) <= width {
		return a, b
	}
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	cut := func(text string) string {
		boundary := func(at int) int {
			at = min(max(at, 0), len(text))
			for back := 1; back < utf8.UTFMax && at > 0 && at < len(text) && !utf8.RuneStart(text[at]); back++ {
				at--
			}
			return at
		}
		start, end := boundary(same-lead), boundary(max(same-lead, 0)+width)
		return strings.Repeat("…", min(start, 1)) + text[start:end] + strings.Repeat("…", min(len(text)-end, 1))
	}
	return cut(a), cut(b)
}
