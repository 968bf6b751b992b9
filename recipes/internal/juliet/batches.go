package juliet

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/ledger"
	judge "github.com/custody/custody/oracle/juliet"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/recipes/internal/planner"
)

// batch is a tool's batch before its files are pinned.
type batch struct {
	judge.Batch
	cases []*testCase
}

// planBatches deals the cases out for the i-th tool. Headers gains the files that its builds precompile.
func (r *recipe) planBatches(p *planner.Planner, i int, cases []*testCase, needs support, headers map[string][]byte) (batches []batch, err error) {
	t := &r.Tools[i]
	if t.CXX == "" && len(t.Analyse) == 0 && slices.Contains(needs.languages, "c++") {
		return nil, p.File.Errorf(planner.Key("tool", i), `tool %s needs a cxx for the C++ cases; or select language = ["c"]`, t.Name)
	}
	if t.tuned() && p.Transport == "process" {
		p.Warnf(planner.Key("tool", i), "tool %s: a tuned build needs /inputs, which the process transport lacks, so each case is built separately", t.Name)
	}
	tuning := &tuner{tool: t, headers: headers}
	batcher := planner.Batcher[*testCase]{Size: cmp.Or(r.Batch, maxBatch)}
	batcher.Flush = func(some []*testCase) error {
		b := batch{cases: some}
		for _, c := range some {
			b.Subjects = append(b.Subjects, r.subject(c, t))
		}
		if t.tuned() {
			b.Dispatchers = tuning.dispatchers(some)
		}
		batches = append(batches, b)
		return nil
	}
	if err := keepBatches(p, t.Name, &batcher); err != nil {
		return nil, err
	}
	groups := [][]*testCase{cases}
	if r.Batch == 0 {
		groups = t.deal(cases)
	}
	for _, group := range groups {
		if err := addBatch(&batcher, group); err != nil {
			return nil, err
		}
	}
	err = batcher.Close()
	tuning.intervene(p)
	return batches, err
}

func addBatch(batcher *planner.Batcher[*testCase], cases []*testCase) error {
	for _, c := range cases {
		if err := batcher.Add(c.name, c, 0); err != nil {
			return err
		}
	}
	return batcher.Cut()
}

// keepBatches keeps those that the tool had in the trial to reuse.
func keepBatches(p *planner.Planner, tool string, batcher *planner.Batcher[*testCase]) error {
	var earlier judge.Spec
	if _, err := p.EarlierSpec(&earlier); err != nil {
		return err
	}
	at := slices.IndexFunc(earlier.Tools, func(t judge.Tool) bool { return t.Name == tool })
	if at < 0 {
		return nil
	}
	for _, blob := range earlier.Tools[at].Batches {
		var old judge.Batch
		data, err := p.Earlier.Trial.Blob(blob)
		if err == nil {
			err = json.Unmarshal(data, &old)
		}
		if err != nil {
			return err
		}
		var names []string
		for _, subject := range old.Subjects {
			names = append(names, subject.Name)
		}
		batcher.Keep(names)
	}
	return nil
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
	if t.analyses() {
		return s
	}
	if r.Oracle == "arithmetic" {
		s.Sum = c.sum(t.Char == "signed")
	} else if at := slices.IndexFunc(r.Feeds, func(f feed) bool { return c.matchesAny(f.pattern) }); at >= 0 {
		s.Stdin, s.Env = record.Bytes(r.Feeds[at].Stdin), r.Feeds[at].Env
	}
	return s
}

// pinned lists the files of the suite and of the harness that the plan holds.
type pinned struct{ suite, harness record.Manifest }

// addInputs stages the harness, and of the suite only what is compiled.
func (r *recipe) addInputs(p *planner.Planner, from *suite, cases []*testCase, headers map[string][]byte) (files pinned, err error) {
	if files.harness, err = addHarness(p, maps.Clone(headers), "main.c", harmlessFile, flawedFile); err != nil {
		return files, err
	}
	names, _ := fs.Glob(from, "testcasesupport/std_*.[ch]") // the pattern is well formed
	names = appendNew(names, "testcasesupport/io.c", "testcasesupport/std_testcase.h")
	for _, name := range names {
		if _, err := from.read(name); err != nil {
			return files, err
		}
	}
	files.suite, err = from.stage(p, append(names, pathsOf(cases)...))
	return files, err
}

func pathsOf(cases []*testCase) (paths []string) {
	for _, c := range cases {
		for _, suffix := range c.suffixes {
			paths = append(paths, c.path(suffix))
		}
	}
	return paths
}

// addParts lists what a unit sees: these files of the harness, and of the suite these cases and the support code.
func (f pinned) addParts(p *planner.Planner, harnessFiles []string, cases []*testCase) (parts map[string]ledger.Digest, err error) {
	parts = map[string]ledger.Digest{}
	if parts[harnessInput], err = p.AddPart(f.harness, harnessFiles); err != nil {
		return nil, err
	}
	parts[suiteInput], err = p.AddPart(f.suite, append(pathsOf(cases), "testcasesupport"))
	return parts, err
}

// addBatches lets each batch see only its own files, so that more cases or tools leave it the same work.
func (f pinned) addBatches(p *planner.Planner, t *tool, batches []batch) (blobs []ledger.Digest, err error) {
	for _, b := range batches {
		headers := t.harnessFiles()
		for _, d := range b.Dispatchers {
			for _, step := range d.Headers {
				headers = append(headers, strings.TrimSuffix(step.Name, ".gch"))
			}
		}
		if b.Parts, err = f.addParts(p, headers, b.cases); err != nil {
			return nil, err
		}
		blob, err := addEncoded(p, b.Batch)
		if err != nil {
			return nil, err
		}
		blobs = append(blobs, blob)
	}
	return blobs, nil
}
