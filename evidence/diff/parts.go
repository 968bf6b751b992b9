package diff

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/custody/custody/evidence"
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

// identical is the quick test that spares most rows their digests.
func identical(a, b *evidence.Row) bool {
	same := func(x, y *int64) bool { return x == y || (x != nil && y != nil && *x == *y) }
	sameStream := func(stream string) bool {
		textA, blobA, _ := a.Observation().Locate(stream)
		textB, blobB, _ := b.Observation().Locate(stream)
		if blobA == nil && blobB == nil {
			return textA == textB
		}
		return exactly(a, stream) == exactly(b, stream)
	}
	return a.Role == b.Role && a.Case == b.Case && a.Status == b.Status && a.Reason == b.Reason && a.Class == b.Class &&
		same(a.ExitCode, b.ExitCode) && same(a.Signal, b.Signal) && sameStream(record.Stdout) && sameStream(record.Stderr) && slices.Equal(a.Files, b.Files)
}

func (r *reader) partsOf(row, partner *evidence.Row) []part {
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
	parts := []part{
		{name: "verdict", grade: verdict, exact: judged}, {name: "end", grade: output, exact: end},
		r.contentPart("stdout", record.Stdout, output, row, partner), r.contentPart("stderr", record.Stderr, diagnostics, row, partner),
	}
	if scores, hasLogs := scoresPart(row); hasLogs {
		parts = slices.Insert(parts, 2, scores)
	}
	// The name of a file that is not compared may vary too, as a log's does with its time. Those are counted by their type.
	leftOut := map[string]int{}
	for _, file := range row.Files {
		source := record.FilePrefix + file.Path
		if file.Problem == "" && (file.Uncompared || partner != nil && uncompared(partner, source)) {
			leftOut[path.Ext(file.Path)]++
		} else {
			parts = append(parts, r.contentPart("file "+file.Path, source, output, row, partner))
		}
	}
	for _, extension := range slices.Sorted(maps.Keys(leftOut)) {
		parts = append(parts, part{name: "uncompared files *" + extension, grade: output, exact: fmt.Sprint(leftOut[extension])})
	}
	return parts
}

// firstChange shows the first part of the grade that differs. A row that one trial lacks has no parts there.
func firstChange(sides [2][]part, g grade) (Change, error) {
	byName := map[string][2]*part{}
	for side, parts := range sides {
		for i := range parts {
			pair := byName[parts[i].name]
			pair[side] = &parts[i]
			byName[parts[i].name] = pair
		}
	}
	for _, p := range slices.Concat(sides[0], sides[1]) {
		pair, untried := byName[p.name]
		delete(byName, p.name)
		if !untried || p.grade != g && g != noise || pair[0] != nil && pair[1] != nil && pair[0].exact == pair[1].exact {
			continue
		}
		texts, err := aroundDifference(pair, g)
		if err != nil || texts[0] != texts[1] {
			a, b := excerpts(texts[0], texts[1])
			return Change{p.name, a, b}, err
		}
	}
	return Change{Name: "the list of files"}, nil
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
