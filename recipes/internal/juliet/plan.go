package juliet

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/check"
	judge "github.com/custody/custody/oracle/juliet"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/recipes/internal/planner"
)

const (
	// A tuned unit pays for its headers and links once, so it is large. A crash costs the units under way.
	tunedBatch    = 400
	separateBatch = 32
	maxBatch      = 2000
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
	load := planner.Load{Small: true}
	for i := range r.Tools {
		planned, err := r.planTool(p, i, cases, needs, headers, &load)
		if err != nil {
			return err
		}
		spec.Tools = append(spec.Tools, planned)
	}
	r.intervene(p, cases, needs)
	if err := p.AddRuntime(&r.Common, load); err != nil {
		return err
	}
	if err := r.addInputs(ctx, p, from, cases, headers); err != nil {
		return err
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
		if slices.ContainsFunc(r.Tools[:i], func(other tool) bool { return other.Name == t.Name }) {
			return p.File.Errorf(key+".name", "a second tool is named %q", t.Name)
		}
		if err := t.complete(p, key, r); err != nil {
			return err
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

func (r *recipe) planTool(p *planner.Planner, i int, cases []*testCase, needs support, headers map[string][]byte, load *planner.Load) (judge.Tool, error) {
	t := &r.Tools[i]
	if t.CXX == "" && slices.Contains(needs.languages, "c++") {
		return judge.Tool{}, p.File.Errorf(planner.Key("tool", i), `tool %s needs a cxx for the C++ cases; or select language = ["c"]`, t.Name)
	}
	if t.Build == "tuned" && p.Transport == "process" {
		p.Warnf(planner.Key("tool", i), "tool %s: a tuned build needs /inputs, which the process transport lacks, so each case is built separately", t.Name)
	}
	planned, tuning := t.plan(needs, r.Oracle), &tuner{tool: t, headers: headers}
	load.Programs = append(load.Programs, t.programs(needs.languages)...)
	for some := range slices.Chunk(cases, cmp.Or(r.Batch, t.batchSize(len(cases)))) {
		var batch judge.Batch
		runs, files := 0, 0
		for _, c := range some {
			subject := r.subject(c, t)
			batch.Subjects, runs, files = append(batch.Subjects, subject), runs+2, files+len(c.suffixes)
			if subject.Sum != nil {
				runs += 2 * (len(subject.Sum.Pool) - 1)
			}
		}
		if t.Build == "tuned" {
			batch.Dispatchers = tuning.dispatchers(some)
		}
		// At worst every file is a unit with its own header, and there are two dispatchers.
		load.Builds, load.Cases = max(load.Builds, len(planned.Prepare)+2*files+6), max(load.Cases, runs)
		digest, err := addEncoded(p, batch)
		if err != nil {
			return planned, err
		}
		planned.Batches = append(planned.Batches, digest)
	}
	tuning.intervene(p)
	return planned, nil
}

// batchSize makes the batches equal, so that none is left to run alone at the end.
func (t *tool) batchSize(cases int) int {
	most := separateBatch
	if t.Build == "tuned" {
		most = tunedBatch
	}
	batches := (cases + most - 1) / most
	return (cases + batches - 1) / batches
}

func (r *recipe) subject(c *testCase, t *tool) judge.Subject {
	s := judge.Subject{Name: c.name, Language: c.language(), Dir: suiteDir + c.dir}
	for _, suffix := range c.suffixes {
		for role, others := range [2]string{judge.Bad: "_good", judge.Good: "_bad"} {
			if path.Ext(suffix) != ".h" && !strings.HasPrefix(suffix, others) {
				s.Sources[role] = append(s.Sources[role], suffix)
			}
		}
	}
	if r.Oracle == "arithmetic" {
		s.Sum = c.sum(t.Char == "signed")
	} else if at := slices.IndexFunc(r.Feeds, func(f feed) bool { return c.matchesAny(f.pattern) }); at >= 0 {
		s.Stdin, s.Env = record.Bytes(r.Feeds[at].Stdin), r.Feeds[at].Env
	}
	return s
}

// addInputs stages the user's own inputs, the harness, and of the suite only what is compiled.
func (r *recipe) addInputs(ctx context.Context, p *planner.Planner, from *suite, cases []*testCase, headers map[string][]byte) error {
	if _, err := p.AddInputs(ctx, &r.Common); err != nil {
		return err
	}
	if err := addHarness(p, maps.Clone(headers), "main.c"); err != nil {
		return err
	}
	names, _ := fs.Glob(from, "testcasesupport/std_*.[ch]") // the pattern is well formed
	names = appendNew(names, "testcasesupport/io.c", "testcasesupport/std_testcase.h")
	for _, name := range names {
		if _, err := from.read(name); err != nil {
			return err
		}
	}
	for _, c := range cases {
		for _, suffix := range c.suffixes {
			names = append(names, c.path(suffix))
		}
	}
	return from.stage(p, names)
}

func addEncoded(p *planner.Planner, value any) (ledger.Digest, error) {
	data, err := ledger.Encode(value)
	if err != nil {
		return "", err
	}
	return p.Draft.AddBlob(data)
}
