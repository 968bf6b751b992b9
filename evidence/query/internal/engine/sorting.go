package engine

import (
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
		return slices.Compare(c.shortAt(a), c.shortAt(b))
	}
	return cmp.Compare(c.Text(a), c.Text(b))
}

// sortRows sorts by the keys, and keeps the order of rows that they cannot tell apart.
func sortRows(rows []int32, keys []*Column) []int32 {
	for _, key := range slices.Backward(keys) {
		ranks, distinct := rankCells(rows, key)
		starts := make([]int32, distinct+1)
		for _, rank := range ranks {
			starts[rank+1]++
		}
		for rank := range distinct {
			starts[rank+1] += starts[rank]
		}
		sorted := make([]int32, len(rows))
		for i, rank := range ranks {
			sorted[starts[rank]] = rows[i]
			starts[rank]++
		}
		rows = sorted
	}
	return rows
}

// rankCells numbers the rows' values in ascending order. Most keys have few
// values, which are stored alike, so only one cell of each is compared.
func rankCells(rows []int32, key *Column) (ranks []int32, distinct int) {
	type stored struct {
		kind kind
		word uint64
	}
	cells := key.Cells
	var examples []int32
	exampleOf := map[stored]int32{}
	ranks = make([]int32, len(rows))
	for i, row := range rows {
		at := key.Cell(row)
		value := stored{kind: cells.kindAt(at)}
		if value.kind != null {
			value.word = cells.wordAt(at)
		}
		example, known := exampleOf[value]
		if !known {
			example = int32(len(examples))
			examples = append(examples, int32(at))
			if len(exampleOf) < remembered {
				exampleOf[value] = example
			}
		}
		ranks[i] = example
	}

	order := make([]int32, len(examples))
	for i := range order {
		order[i] = int32(i)
	}
	compare := func(a, b int32) int { return cells.compare(int(examples[a]), int(examples[b])) }
	slices.SortFunc(order, compare)
	rankOf := make([]int32, len(examples))
	for i, example := range order {
		if i == 0 || compare(order[i-1], example) != 0 {
			distinct++
		}
		rankOf[example] = int32(distinct - 1)
	}
	for i, example := range ranks {
		ranks[i] = rankOf[example]
	}
	return ranks, distinct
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
				return slices.Compare(cells.shortAt(at), text)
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
