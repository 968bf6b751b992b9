package diff

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"iter"
	"slices"

	"github.com/custody/custody/evidence"
)

// Rows sorts the rows by the gravest way in which they differ.
type Rows struct {
	// Identical rows agree in everything but their timings.
	Identical int `json:"identical"`
	// Verdict holds the rows with another status, reason or class.
	Verdict RowChanges `json:"verdict_changed"`
	OnlyA   RowChanges `json:"only_in_a"`
	OnlyB   RowChanges `json:"only_in_b"`
	// Output holds those with the same verdict, and another exit, standard output or file.
	Output RowChanges `json:"output_changed"`
	// Stderr and Noise are no outcomes: other diagnostics, and text that differs only in what Diff.Masked names.
	Stderr RowChanges `json:"stderr_changed"`
	Noise  RowChanges `json:"addresses_or_times_changed"`
}

// RowChanges counts rows, and lists the first.
type RowChanges struct {
	Count int          `json:"count"`
	First []*RowChange `json:"first"`
}

// RowChange is the first part of a row that differs.
type RowChange struct {
	Role   string `json:"role"`
	Case   string `json:"case"`
	Change `json:",embed"`

	grade grade
	parts [2][]part
}

// waiting is a row that has not met its partner.
type waiting struct {
	position int
	digests  digests
}

type rowKey [16]byte

func keyOf(row *evidence.Row) rowKey {
	sum := sha256.Sum256([]byte(row.Role + "\x00" + row.Case))
	return rowKey(sum[:16])
}

// reader is one trial's side of the comparison.
type reader struct {
	trial   *evidence.Verified
	masks   *masks
	elapsed *int64
	waiting map[rowKey][]waiting
	// wanted are the listed changes, by position, whose text a second reading must supply.
	wanted map[int]*RowChange
	// only, if set, holds the rows that count.
	only map[rowKey]bool
	err  error
}

var errEnough = errors.New("enough rows")

func (r *reader) rows(yield func(*evidence.Row) bool) {
	err := r.trial.Rows(func(row *evidence.Row) error {
		if r.only != nil && !r.only[keyOf(row)] {
			return nil
		}
		if !yield(row) {
			return errEnough
		}
		return nil
	})
	if !errors.Is(err, errEnough) {
		r.err = cmp.Or(r.err, err)
	}
}

// join pairs the rows of two trials as they stream by.
type join struct {
	*Rows
	*digester
	limit int
	sides [2]*reader
}

func (d *Diff) compareRows(a, b *evidence.Verified, masks *masks, limit int) (err error) {
	j := &join{Rows: &d.Rows, digester: newDigester(), limit: limit}
	j.sides = [2]*reader{{trial: a, elapsed: &d.A.ElapsedNS}, {trial: b, elapsed: &d.B.ElapsedNS}}
	for _, r := range j.sides {
		r.masks, r.waiting, r.wanted = masks, map[rowKey][]waiting{}, map[int]*RowChange{}
	}
	if s := d.Sample; s != nil {
		whole := j.sides[1-s.side]
		whole.only = map[rowKey]bool{}
		for row := range j.sides[s.side].rows {
			whole.only[keyOf(row)] = true
		}
		s.Rows, s.Of = len(whole.only), int(whole.trial.Summary.Verdicts.Count)
	}
	j.stream()
	for side, only := range []*RowChanges{&j.OnlyA, &j.OnlyB} {
		j.listUnpaired(side, only)
		j.fetchWanted(side)
	}
	for _, changes := range []RowChanges{j.Verdict, j.OnlyA, j.OnlyB, j.Output, j.Stderr, j.Noise} {
		for _, change := range changes.First {
			if change.Change, err = firstChange(change.parts, change.grade); err != nil {
				return err
			}
		}
	}
	return errors.Join(j.sides[0].err, j.sides[1].err)
}

func (j *join) stream() {
	nextA, stopA := iter.Pull(j.sides[0].rows)
	defer stopA()
	nextB, stopB := iter.Pull(j.sides[1].rows)
	defer stopB()
	for position := 0; ; position++ {
		a, moreA := nextA()
		b, moreB := nextB()
		if !moreA && !moreB {
			return
		}
		for side, row := range [...]*evidence.Row{a, b} {
			if row != nil && row.ElapsedNS != nil {
				*j.sides[side].elapsed += *row.ElapsedNS
			}
		}
		if moreA && moreB && identical(a, b) {
			j.Identical++
			continue
		}
		var partners [2]*evidence.Row
		if moreA && moreB && j.arePartners(a, b) {
			partners = [2]*evidence.Row{b, a}
		}
		j.arrive(0, position, a, partners[0])
		j.arrive(1, position, b, partners[1])
	}
}

// arePartners reports whether two rows are of one run, and no earlier row waits for either.
func (j *join) arePartners(a, b *evidence.Row) bool {
	if a.Role != b.Role || a.Case != b.Case {
		return false
	}
	key := keyOf(a)
	return j.sides[0].waiting[key] == nil && j.sides[1].waiting[key] == nil
}

// arrive compares a row with its partner, or has it wait for one. The partner is given if it is known already.
func (j *join) arrive(side, position int, row, partner *evidence.Row) {
	if row == nil {
		return
	}
	own, other, key := j.sides[side], j.sides[1-side], keyOf(row)
	digests, err := j.digestsOf(own.partsOf(row, partner))
	own.err = cmp.Or(own.err, err)
	arrived := waiting{position, digests}
	queue := other.waiting[key]
	if len(queue) == 0 {
		own.waiting[key] = append(own.waiting[key], arrived)
		return
	}
	other.waiting[key] = queue[1:]
	if len(queue) == 1 {
		delete(other.waiting, key)
	}
	g := arrived.digests.against(queue[0].digests)
	if g == grades {
		j.Identical++
		return
	}
	changes := [grades]*RowChanges{verdict: &j.Verdict, output: &j.Output, diagnostics: &j.Stderr, noise: &j.Noise}[g]
	if changes.Count++; len(changes.First) < j.limit {
		change := &RowChange{grade: g}
		changes.First, own.wanted[position], other.wanted[queue[0].position] = append(changes.First, change), change, change
	}
}

func (j *join) listUnpaired(side int, only *RowChanges) {
	var positions []int
	for _, queue := range j.sides[side].waiting {
		for _, row := range queue {
			positions = append(positions, row.position)
		}
	}
	slices.Sort(positions)
	only.Count, j.sides[side].waiting = len(positions), nil
	for _, position := range positions[:min(len(positions), j.limit)] {
		change := &RowChange{grade: verdict}
		only.First, j.sides[side].wanted[position] = append(only.First, change), change
	}
}

// fetchWanted reads a trial again, as far as its last row that is listed.
func (j *join) fetchWanted(side int) {
	r, position := j.sides[side], 0
	if len(r.wanted) == 0 {
		return
	}
	r.rows(func(row *evidence.Row) bool {
		if change := r.wanted[position]; change != nil {
			change.Role, change.Case, change.parts[side] = row.Role, row.Case, r.partsOf(row, nil)
			delete(r.wanted, position)
		}
		position++
		return len(r.wanted) > 0
	})
}
