package engine

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/ncruces/go-sqlite3"
)

// compare orders two cells of one column as SQLite does.
func (c *Cells) compare(a, b int) int {
	kindA, kindB := c.kindAt(a), c.kindAt(b)
	switch {
	case kindA == null || kindB == null:
		return cmp.Compare(min(kindA, 1), min(kindB, 1))
	case kindA <= float:
		return cmp.Compare(c.Number(a), c.Number(b))
	case kindA == shortText && kindB == shortText:
		return bytes.Compare(c.shortAt(a), c.shortAt(b))
	}
	return cmp.Compare(c.Text(a), c.Text(b))
}

// sortRows sorts by the keys, and keeps the order of rows that they cannot tell apart.
func sortRows(rows []int32, keys []*Column) []int32 {
	for _, key := range slices.Backward(keys) {
		ranking := key.Cells.ranked()
		starts := make([]int32, ranking.distinct+1)
		for _, row := range rows {
			starts[ranking.of(key.Cell(row))+1]++
		}
		for rank := range ranking.distinct {
			starts[rank+1] += starts[rank]
		}
		sorted := make([]int32, len(rows))
		for _, row := range rows {
			rank := ranking.of(key.Cell(row))
			sorted[starts[rank]] = row
			starts[rank]++
		}
		rows = sorted
	}
	return rows
}

// ranking numbers a column's values in ascending order. NULL is 0.
type ranking struct {
	ranks    []int32
	distinct int
}

func (r *ranking) of(cell int) int32 {
	if cell >= len(r.ranks) {
		return 0
	}
	return r.ranks[cell]
}

// ranked is worked out once for all queries, so no cell may be set after it.
func (c *Cells) ranked() *ranking {
	c.rankOnce.Do(func() { c.ranking = c.rank() })
	return c.ranking
}

// rank compares only one cell of those that are stored alike. Most keys have few values.
func (c *Cells) rank() *ranking {
	type stored struct {
		kind kind
		word uint64
	}
	examples := []int32{int32(c.rows)} // which is NULL
	exampleOf := map[stored]int32{{kind: null}: 0}
	ranks := make([]int32, c.rows)
	for at := range ranks {
		value := stored{c.kindAt(at), c.wordAt(at)}
		example, known := exampleOf[value]
		if !known {
			example = int32(len(examples))
			examples = append(examples, int32(at))
			if len(exampleOf) < remembered {
				exampleOf[value] = example
			}
		}
		ranks[at] = example
	}

	order := make([]int32, len(examples))
	for i := range order {
		order[i] = int32(i)
	}
	compare := func(a, b int32) int { return c.compare(int(examples[a]), int(examples[b])) }
	slices.SortFunc(order, compare)
	rankOf, distinct := make([]int32, len(examples)), 0
	for i, example := range order {
		if i == 0 || compare(order[i-1], example) != 0 {
			distinct++
		}
		rankOf[example] = int32(distinct - 1)
	}
	for i, example := range ranks {
		ranks[i] = rankOf[example]
	}
	return &ranking{ranks, distinct}
}

// narrow finds the rows whose key is value, among rows sorted by that key.
// Where the types differ, SQLite's rules of conversion must decide, and it reports false.
func narrow(rows []int32, key *Column, value sqlite3.Value) (matching []int32, comparable bool) {
	cells := key.Cells
	var against func(at int) int
	switch kind := value.Type(); {
	case kind == sqlite3.NULL:
		return rows[:sort.Search(len(rows), func(i int) bool { return !cells.IsNull(key.Cell(rows[i])) })], true
	case kind == sqlite3.TEXT && key.Type == Text:
		text := value.RawText()
		against = func(at int) int {
			if cells.kindAt(at) == shortText {
				return bytes.Compare(cells.shortAt(at), text)
			}
			return cmp.Compare(cells.Text(at), string(text))
		}
	case (kind == sqlite3.INTEGER || kind == sqlite3.FLOAT) && key.Type != Text:
		number := value.Float()
		against = func(at int) int { return cmp.Compare(cells.Number(at), number) }
	default:
		return nil, false
	}
	firstAtLeast := func(order int) int {
		return sort.Search(len(rows), func(i int) bool {
			at := key.Cell(rows[i])
			return !cells.IsNull(at) && against(at) >= order
		})
	}
	return rows[firstAtLeast(0):firstAtLeast(1)], true
}

func finite(x float64) bool { return !math.IsInf(x, 0) && !math.IsNaN(x) }
