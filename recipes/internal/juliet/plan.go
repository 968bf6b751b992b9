package juliet

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/check"
	judge "github.com/custody/custody/oracle/juliet"
	"github.com/custody/custody/recipes/internal/planner"
)

// feed is a [[feed]] table: what the cases that match are given to read.
type feed struct {
	Match string            `toml:"match"`
	Stdin string            `toml:"stdin"`
	Env   map[string]string `toml:"env"`

	pattern []*regexp.Regexp
}

// usualFeeds trigger the memory flaws that depend on input. Good roles may read twice.
var usualFeeds = []feed{
	{Match: `CWE129_(fgets|fscanf)`, Stdin: "10\n10\n"},
	{Match: `CWE839_(fgets|fscanf)`, Stdin: "-1\n-1\n"},
	{Match: `^CWE761_.*_console`, Stdin: "abcSdef\nabcSdef\n"},
	{Match: `^CWE761_.*_environment`, Env: map[string]string{"ADD": "abcSdef"}},
}

// planSuite plans a selection of cases under each tool.
func (r *recipe) planSuite(ctx context.Context, p *planner.Planner) error {
	judgeName := map[string]string{"arithmetic": judge.ExactArithmetic, "sanitizer": judge.SanitizerReport}[r.Oracle]
	if err := p.Describe(&r.Common, judge.SuiteName, judgeName, check.PairClasses); err != nil {
		return err
	}
	if err := r.checkSuite(p); err != nil {
		return err
	}
	location := r.Suite.location(p)
	if location == "" {
		return fmt.Errorf("recipe %s needs your copy of the Juliet C/C++ 1.3 suite: name its folder or official ZIP with --source %s=PATH", r.Name, suiteInput)
	}
	from, err := openSuite(location)
	if err != nil {
		return err
	}
	defer from.close()
	cases, left, err := r.choose(p, from)
	if err != nil {
		return err
	}
	spec := judge.Spec{Runtime: planner.MainRuntime}
	if spec.LeftOut, err = addEncoded(p, left); err != nil {
		return err
	}
	needs, headers := r.supportFor(cases), map[string][]byte{}
	load, batches := planner.Load{Small: true}, make([][]batch, len(r.Tools))
	if _, err := p.AddInputs(ctx, &r.Common); err != nil {
		return err
	}
	programs := make([][]string, len(r.Tools))
	for i := range r.Tools {
		if batches[i], err = r.planBatches(p, i, cases, needs, headers); err != nil {
			return err
		}
		if programs[i], err = r.Tools[i].programs(p, &r.Common, needs.languages); err != nil {
			return p.File.Errorf(planner.Key("tool", i), "%w", err)
		}
		load.Programs = append(load.Programs, programs[i]...)
	}
	r.intervene(p, cases, needs)
	if err := p.AddRuntime(&r.Common, load); err != nil {
		return err
	}
	files, err := r.addInputs(p, from, cases, headers)
	if err != nil {
		return err
	}
	for i := range r.Tools {
		t := &r.Tools[i]
		planned := t.plan(needs, r.Oracle)
		if planned.Inputs, err = planner.SeenInputs(t.Inputs, r.Inputs); err != nil {
			return p.File.Errorf(planner.Key("tool", i), "%w", err)
		}
		planned.Inputs = append(planned.Inputs, harnessInput, suiteInput)
		planned.Tools = p.ToolsOf(&r.Common, load, programs[i])
		if planned.SelfTest != nil {
			if planned.SelfTest.Parts, err = files.addParts(p, append(t.harnessFiles(), flawedFile), nil); err != nil {
				return err
			}
		}
		if planned.Batches, err = files.addBatches(p, t, batches[i]); err != nil {
			return err
		}
		spec.Tools = append(spec.Tools, planned)
	}
	return p.Draft.SetSpec(spec)
}

// checkSuite checks and completes all that needs no look at the suite.
func (r *recipe) checkSuite(p *planner.Planner) (err error) {
	switch {
	case len(r.Tools) == 0:
		return p.File.Errorf("tool", "a juliet recipe needs at least one [[tool]]")
	case r.Batch < 0 || r.Batch > maxBatch:
		return p.File.Errorf("batch", "batch must be from 1 to %d", maxBatch)
	case r.Oracle == "arithmetic" && len(r.Feeds) > 0:
		return p.File.Errorf("feed", "the arithmetic oracle chooses its own inputs")
	case r.Oracle == "arithmetic" && r.ForceBranch != nil && !*r.ForceBranch:
		return p.File.Errorf("force_branch", "the arithmetic oracle cannot tell which branch a coin will take")
	}
	for i := range r.Tools {
		t, key := &r.Tools[i], planner.Key("tool", i)
		if err := t.complete(p, key, r); err != nil {
			return err
		}
		if slices.ContainsFunc(r.Tools[:i], func(other tool) bool { return other.Name == t.Name }) {
			return p.File.Errorf(key+".name", "a second tool is named %q", t.Name)
		}
	}
	r.Feeds = append(r.Feeds, usualFeeds...)
	for i := range r.Feeds {
		f, key := &r.Feeds[i], planner.Key("feed", i)
		if f.pattern, err = compileAll(p, key+".match", []string{f.Match}); err != nil {
			return err
		}
		if !validEnv(f.Env) {
			return p.File.Errorf(key+".env", badEnv)
		}
	}
	// The suite has endless loops, and a unit holds many objects and precompiled headers.
	r.Limits.Timeout.Duration = cmp.Or(r.Limits.Timeout.Duration, 10*time.Second)
	r.Limits.Memory.Bytes = cmp.Or(r.Limits.Memory.Bytes, 2<<30)
	r.Limits.Scratch.Bytes = cmp.Or(r.Limits.Scratch.Bytes, 1<<30)
	return r.Select.check(p)
}

func (r *recipe) choose(p *planner.Planner, from *suite) ([]*testCase, []judge.Omission, error) {
	all, err := from.catalogue()
	if err != nil {
		return nil, nil, err
	}
	reasons, err := r.Select.refuse(from, all, func(c *testCase) bool { return r.Oracle != "arithmetic" || c.sum(true) != nil })
	if err != nil {
		return nil, nil, err
	}
	cases := slices.DeleteFunc(slices.Clone(all), func(c *testCase) bool { return reasons[c] != "" })
	if len(cases) == 0 {
		return nil, nil, p.File.Errorf("select", "no case of %s is selected (%s)", from.location, explain(all, reasons))
	}
	r.warnOfIdleKeys(p, all, reasons)
	if sample := r.Select.Sample; sample != nil && *sample > len(cases) {
		p.Warnf("select.sample", "the sample of %d is the whole selection, which has %d", *sample, len(cases))
	}
	r.Select.warnOfShortSamples(p, cases)
	sortForBuilding(cases)
	return cases, omissions(all, reasons), nil
}

func (r *recipe) supportFor(cases []*testCase) support {
	s := support{forceBranch: r.ForceBranch == nil || *r.ForceBranch}
	for _, c := range cases {
		s.languages = appendNew(s.languages, c.language())
		for _, file := range c.sources {
			s.threads = s.threads || slices.Contains(file.context, `#include "std_thread.h"`)
		}
	}
	return s
}

func addEncoded(p *planner.Planner, value any) (ledger.Digest, error) {
	data, err := ledger.Encode(value)
	if err != nil {
		return "", err
	}
	return p.Draft.AddBlob(data)
}
