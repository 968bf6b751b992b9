package command

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"

	judge "github.com/custody/custody/oracle/command"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/recipes/internal/planner"
)

const maxCases = 10_000_000

// allCases visits the recipe's cases. They are made anew for each pass, and never all held.
func (p *drafter) allCases(visit func(planned) error) error {
	for i := range p.recipe.Cases {
		if err := p.eachCase(&p.recipe.Cases[i], visit); err != nil {
			return p.File.Errorf(planner.Key("case", i), "%w", err)
		}
	}
	return nil
}

func (p *drafter) planCases() error {
	if len(p.recipe.Cases) == 0 {
		return p.File.Errorf("case", `a command recipe needs at least one [[case]]; name = "all" is enough for one`)
	}
	count, err := p.survey()
	if err != nil {
		return err
	}
	perCase := p.runsPerCase()
	size := p.recipe.Batch
	if size == 0 {
		size = min(p.usualBatch(count), judge.MaxRuns/perCase)
	}
	if size < 1 || size > judge.MaxRuns/perCase {
		return p.File.Errorf("batch", "batch must be from 1 to %d", judge.MaxRuns/perCase)
	}
	if err := p.checkUnits((count + size - 1) / size); err != nil {
		return err
	}
	p.spec.PerCase = count*len(p.spec.Roles) <= maxPerCase && len(p.spec.Rounds)+len(p.spec.Measures) > 0 && count > 1
	return p.addBatches(size)
}

// runsPerCase is how often each case runs in the first round, which no other exceeds.
func (p *drafter) runsPerCase() int {
	if len(p.spec.Rounds) == 0 {
		return 1
	}
	return p.spec.Rounds[0].Warmups + p.spec.Rounds[0].Repetitions
}

// usualBatch weighs a unit's container and builds against what a crash loses and what other jobs can share.
func (p *drafter) usualBatch(cases int) int {
	if p.recipe.Timing && !p.builds {
		return (cases + 99) / 100 // roles then take turns at short intervals
	}
	least := 16
	if !p.builds && cases < 128 {
		least = 1
	}
	return min(max((cases+7)/8, least), 1000)
}

func (p *drafter) checkUnits(batches int) error {
	if batches*len(p.spec.Roles)*max(len(p.spec.Rounds), 1) > judge.MaxUnits {
		return p.File.Errorf("batch", "the plan has more than the limit of %d units; raise batch, or split the recipe", judge.MaxUnits)
	}
	return nil
}

// survey checks every case before any is stored, and counts them.
func (p *drafter) survey() (int, error) {
	var names []planner.NameSum
	err := p.allCases(func(c planned) error {
		if names = append(names, planner.SumName(c.variants[0].Name)); len(names) > maxCases {
			return fmt.Errorf("more than the limit of %d cases; split the recipe", maxCases)
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return len(names), p.refuseTwins(names)
}

// refuseTwins goes through the cases once more if two share a name, to say where.
func (p *drafter) refuseTwins(names []planner.NameSum) error {
	slices.SortFunc(names, func(a, b planner.NameSum) int { return bytes.Compare(a[:], b[:]) })
	for i := 1; i < len(names); i++ {
		if names[i] != names[i-1] {
			continue
		}
		seen := 0
		return p.allCases(func(c planned) error {
			if planner.SumName(c.variants[0].Name) == names[i] {
				if seen++; seen > 1 {
					return fmt.Errorf("a second case is named %q", c.variants[0].Name)
				}
			}
			return nil
		})
	}
	return nil
}

func (p *drafter) addBatches(size int) error {
	p.spec.Tables = make([][]judge.Batch, len(p.variants))
	batcher := planner.Batcher[planned]{Size: size, Flush: p.addBatch}
	if err := p.keepBatches(&batcher); err != nil {
		return err
	}
	err := p.allCases(func(c planned) error {
		return batcher.Add(c.variants[0].Name, c, weigh(&c.variants[0])*p.runsPerCase())
	})
	if err != nil {
		return err
	}
	if err := batcher.Close(); err != nil {
		return err
	}
	return p.checkUnits(len(p.spec.Tables[0]))
}

// keepBatches keeps those of the trial to reuse that a unit can still hold.
func (p *drafter) keepBatches(batcher *planner.Batcher[planned]) error {
	if len(p.earlier.Tables) == 0 {
		return nil
	}
	for _, batch := range p.earlier.Tables[0] {
		data, err := p.Earlier.Trial.Blob(batch.Cases)
		if err != nil {
			return err
		}
		cases, err := record.ParseTable(data, record.V2)
		if err != nil {
			return err
		}
		var names []string
		for i := range cases {
			names = append(names, cases[i].Name)
		}
		if len(names)*p.runsPerCase() <= judge.MaxRuns {
			batcher.Keep(names)
		}
	}
	return nil
}

// addBatch adds the cases to every table.
func (p *drafter) addBatch(cases []planned) (err error) {
	var batch judge.Batch
	if batch.Tags, err = p.addTags(cases); err != nil {
		return err
	}
	given, expected := make([]record.Case, len(cases)), make([]record.Case, len(cases))
	for v := range p.variants {
		expects := false
		for i := range cases {
			c := cases[i].variants[v]
			expected[i] = record.Case{Expect: c.Expect, Checks: c.Checks}
			expects = expects || !reflect.ValueOf(&expected[i]).Elem().IsZero()
			c.Expect, c.Checks = record.Expect{}, nil
			given[i] = c
		}
		if batch.Cases, err = p.Draft.AddTable(given); err != nil {
			return err
		}
		if batch.Expect = ""; expects {
			if batch.Expect, err = p.Draft.AddTable(expected); err != nil {
				return err
			}
		}
		if batch.Parts, err = p.parts(&p.variants[v], given); err != nil {
			return err
		}
		p.spec.Tables[v] = append(p.spec.Tables[v], batch)
	}
	return nil
}

// weigh is about how many bytes a case holds.
func weigh(c *record.Case) int {
	weight := len(c.Stdin)
	for _, arg := range c.Args {
		weight += len(arg)
	}
	for _, value := range c.Env {
		weight += len(value)
	}
	for _, check := range append([]record.Check{{Equals: c.Expect.Stdout}, {Equals: c.Expect.Stderr}}, c.Checks...) {
		if weight += len(check.Matches); check.Equals != nil {
			weight += len(*check.Equals)
		}
	}
	return weight
}
