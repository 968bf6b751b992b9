package diff

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/query"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/replay"
)

// scoresPart is what a run's evaluation logs say of each sample. The logs themselves hold times and random
// IDs, so a recipe leaves them uncompared. A sample's epochs are alike, so their scores are taken in any order.
func scoresPart(row *evidence.Row) (_ part, hasLogs bool) {
	scores := map[string][]string{}
	err := query.EachSample(&replay.Row{Run: replay.Run{Observation: row.Observation()}}, func(s query.Sample) {
		name, score := fmt.Sprintf("%s, sample %s, by %s", strings.TrimSpace(s.Model+" "+s.Task), s.ID, s.Scorer), "none"
		if s.Score != nil {
			score = strconv.FormatFloat(*s.Score, 'g', -1, 64)
		}
		scores[name] = append(scores[name], score)
	})
	if len(scores) == 0 {
		return part{}, false
	}
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(scores)) {
		slices.Sort(scores[name])
		fmt.Fprintf(&text, "%s: %s\n", name, strings.Join(scores[name], " "))
	}
	if err != nil {
		text.WriteString("and a log that cannot be read\n")
	}
	write := func(w io.Writer, _ bool) error {
		_, err := io.WriteString(w, text.String())
		return err
	}
	return part{name: "scores", grade: output, exact: string(ledger.Sum([]byte(text.String()))), write: write}, true
}
