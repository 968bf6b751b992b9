package engine

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// vectorRows is the table t of the vectors. It is made of integers, so it is the same everywhere.
const vectorRows = `with recursive seeds(i, r) as (select 0, 1 union all select i + 1, r * 48271 % 2147483647 from seeds where i < 1999),
	t as (select i, r / 2147483647.0 * 8 - 3 as x, r % 1013 / 128.0 - 3 as y, r % 7 < 3 as a, r % 11 < 5 as b, r % 5 as cluster,
		cast(sqrt(i) as int) as g from seeds) `

// TestVectors holds query/v1 still. CI also runs it on arm64.
func TestVectors(t *testing.T) {
	t.Parallel()
	vectors, err := os.ReadFile("testdata/query-v1.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(vectors)) {
		sql, want, isVector := strings.Cut(strings.TrimSpace(line), " => ")
		if !isVector {
			continue
		}
		rows := query(t, vectorRows+sql)
		got := fmt.Sprint(rows[0])
		if len(rows) > 1 {
			got = fmt.Sprintf("%.12x", sha256.Sum256(fmt.Append(nil, rows)))
		}
		if got != want {
			t.Errorf("%s => %s\nand query/v1 gives %s", sql, got, want)
		}
	}
	words := tokens(string(vectors))
	for _, name := range functionNames() {
		if !slices.Contains(words, name) && !strings.Contains(string(vectors), " "+name+" ") {
			t.Errorf("no vector pins %s", name)
		}
	}
}
