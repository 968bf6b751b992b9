package command

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/custody/custody/ledger"
	judge "github.com/custody/custody/oracle/command"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/recipes/internal/planner"
)

const (
	maxCases = 10_000_000
	// Cases are dealt into usualBatches, unless that would put more than largestUsualBatch in each.
	usualBatches, largestUsualBatch = 8, 1000
)

var errEnough = errors.New("enough cases were seen")

// allCases visits the recipe's cases, which are never all held.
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
	perCase := p.runsPerCase()
	size := p.recipe.Batch
	if size == 0 {
		count, err := p.countCases(usualBatches * largestUsualBatch)
		if err != nil {
			return err
		}
		size = min(p.usualBatch(count), judge.MaxRuns/perCase)
	}
	if size < 1 || size > judge.MaxRuns/perCase {
		return p.File.Errorf("batch", "batch must be from 1 to %d", judge.MaxRuns/perCase)
	}
	names, err := p.addBatches(size)
	if err != nil {
		return err
	}
	count := len(names)
	p.spec.PerCase = count*len(p.spec.Roles) <= maxPerCase && len(p.spec.Rounds)+len(p.spec.Measures) > 0 && count > 1
	return p.refuseTwins(names)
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
	least := 16
	if !p.builds && cases < 128 {
		least = 1
	}
	return min(max((cases+usualBatches-1)/usualBatches, least), largestUsualBatch)
}

func (p *drafter) checkUnits(batches int) error {
	if batches*len(p.spec.Roles)*max(len(p.spec.Rounds), 1) > judge.MaxUnits {
		return p.File.Errorf("batch", "the plan has more than the limit of %d units; raise batch, or split the recipe", judge.MaxUnits)
	}
	return nil
}

// countCases stops at most.
func (p *drafter) countCases(most int) (count int, err error) {
	for i := 0; i < len(p.recipe.Cases) && count < most; i++ {
		err := p.eachCase(&p.recipe.Cases[i], func(planned) error {
			if count++; count == most {
				return errEnough
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			return 0, p.File.Errorf(planner.Key("case", i), "%w", err)
		}
	}
	return count, nil
}

var nameSeed = maphash.MakeSeed()

// refuseTwins takes the hashes of all the names. If two are equal, it goes through the cases once more to compare the names.
func (p *drafter) refuseTwins(hashes []uint64) error {
	slices.Sort(hashes)
	repeated := map[uint64]bool{}
	for i := 1; i < len(hashes); i++ {
		if hashes[i] == hashes[i-1] {
			repeated[hashes[i]] = true
		}
	}
	if len(repeated) == 0 {
		return nil
	}
	seen := map[string]bool{}
	return p.allCases(func(c planned) error {
		name := c.variants[0].Name
		if seen[name] {
			return fmt.Errorf("a second case is named %q", name)
		}
		if repeated[maphash.String(nameSeed, name)] {
			seen[name] = true
		}
		return nil
	})
}

// addBatches stores all the cases, and returns the hashes of their names.
func (p *drafter) addBatches(size int) (names []uint64, err error) {
	p.spec.Tables = make([][]judge.Batch, len(p.variants))
	batcher := planner.Batcher[planned]{Size: size, Flush: p.addBatch}
	if err := p.keepBatches(&batcher); err != nil {
		return nil, err
	}
	var stored error // is the plan's fault, and not that of the case at hand
	err = p.allCases(func(c planned) error {
		names = append(names, maphash.String(nameSeed, c.variants[0].Name))
		if len(names) > maxCases {
			return fmt.Errorf("more than the limit of %d cases; split the recipe", maxCases)
		}
		stored = batcher.Add(c.variants[0].Name, c, weigh(&c.variants[0])*p.runsPerCase())
		return stored
	})
	if err != nil {
		return nil, cmp.Or(stored, err)
	}
	return names, batcher.Close()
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
	for v := range p.variants {
		if batch.Cases, batch.Expect, err = p.addTables(cases, v); err != nil {
			return err
		}
		if batch.Parts, err = p.parts(cases, v); err != nil {
			return err
		}
		p.spec.Tables[v] = append(p.spec.Tables[v], batch)
	}
	p.stored = cases
	return p.checkUnits(len(p.spec.Tables[0]))
}

// addTables stores what a variant's cases are given and, if any expects more than exit code 0, what they must do.
// It takes the expectations out of the cases.
func (p *drafter) addTables(cases []planned, variant int) (given, expected ledger.Digest, err error) {
	expects := false
	p.given, p.expected = p.given[:0], p.expected[:0]
	for i := range cases {
		c := &cases[i].variants[variant]
		expectation := record.Case{Expect: c.Expect, Checks: c.Checks}
		expects = expects || len(c.Checks)+len(c.Expect.OtherExits) > 0 || c.Expect.Exit != 0 || c.Expect.Stdout != nil || c.Expect.Stderr != nil
		c.Expect, c.Checks = record.Expect{}, nil
		if p.given, err = appendCase(p.given, c); err != nil {
			return "", "", err
		}
		if p.expected, err = appendCase(p.expected, &expectation); err != nil {
			return "", "", err
		}
	}
	if given, err = p.Draft.AddBlob(p.given); err == nil && expects {
		expected, err = p.Draft.AddBlob(p.expected)
	}
	return given, expected, err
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
	length := func(text *record.Bytes) int { return len(*cmp.Or(text, new(record.Bytes))) }
	for _, check := range c.Checks {
		weight += len(check.Matches) + length(check.Equals)
	}
	return weight + length(c.Expect.Stdout) + length(c.Expect.Stderr)
}
