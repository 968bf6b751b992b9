package juliet

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	judge "github.com/custody/custody/oracle/juliet"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes/internal/planner"
)

const (
	// Fewer subjects than this do not pay for a dispatcher's headers and links.
	leastDispatched = 16
	// sampleBatch weighs each unit's support code against what other jobs can share.
	sampleBatch = 10
)

func isPair(plan *record.Plan) bool { return strings.HasPrefix(plan.Workflow, judge.PairName+"/") }

// Cases lists a verified trial's subjects, or the inputs of a pair.
func Cases(from *replay.Result) (names []string, _ error) {
	if isPair(from.Plan) {
		var spec judge.PairSpec
		err := ledger.Decode(from.Plan.Spec, &spec)
		return spec.Pool, err
	}
	var spec judge.Spec
	if err := ledger.Decode(from.Plan.Spec, &spec); err != nil {
		return nil, err
	}
	for _, tool := range spec.Tools {
		for _, blob := range tool.Batches {
			var batch judge.Batch
			data, err := from.Trial.Blob(blob)
			if err := errors.Join(err, ledger.Decode(data, &batch)); err != nil {
				return nil, err
			}
			for _, subject := range batch.Subjects {
				names = append(names, subject.Name)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), nil
}

// Revise revises a verified trial's plan.
func Revise(r *planner.Revision) error {
	err := r.Replace(func(name string, old record.Manifest) ([]capture.InputFile, error) {
		if name == suiteInput {
			return ownFiles(r.Sources[name], old)
		}
		return r.List(name, old)
	})
	if err != nil {
		return err
	}
	if isPair(&r.Draft.Plan) {
		var spec judge.PairSpec
		if err := ledger.Decode(r.Draft.Plan.Spec, &spec); err != nil {
			return err
		}
		spec.Pool = slices.DeleteFunc(spec.Pool, func(input string) bool { return !r.Keeps(input) })
		return r.Draft.SetSpec(spec)
	}
	var spec judge.Spec
	if err := ledger.Decode(r.Draft.Plan.Spec, &spec); err != nil {
		return err
	}
	for i := range spec.Tools {
		if err := reviseTool(r, &spec.Tools[i]); err != nil {
			return err
		}
	}
	return r.Draft.SetSpec(spec)
}

// ownFiles takes from the operator's copy of the suite the files that the plan had.
func ownFiles(location string, old record.Manifest) (files []capture.InputFile, _ error) {
	own, err := openSuite(location)
	if err != nil {
		return nil, err
	}
	defer own.close()
	for _, entry := range old {
		data, err := own.read(string(entry.Path))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		files = append(files, capture.DataFile(string(entry.Path), data))
	}
	return files, nil
}

func reviseTool(r *planner.Revision, tool *judge.Tool) (err error) {
	if tool.SelfTest != nil {
		if tool.SelfTest.Parts, err = r.Parts(tool.SelfTest.Parts); err != nil {
			return err
		}
	}
	var batches []judge.Batch
	var strays []judge.Subject
	dispatched := false
	for _, blob := range tool.Batches {
		var batch judge.Batch
		if err := r.Decode(blob, &batch); err != nil {
			return err
		}
		before := len(batch.Subjects)
		if narrow(&batch, r.Keeps); len(batch.Subjects) < min(before, leastDispatched) {
			strays, dispatched = append(strays, batch.Subjects...), dispatched || len(batch.Dispatchers) > 0
			continue
		}
		if batch.Parts, err = r.Parts(batch.Parts); err != nil {
			return err
		}
		batches = append(batches, batch)
	}
	for some := range slices.Chunk(strays, sampleBatch) {
		batches = append(batches, judge.Batch{Subjects: some})
	}
	if dispatched {
		r.Intervene("built-separately", "Tool "+tool.Name+": where few cases of a batch were chosen, each is built by itself, with no dispatcher.")
	}
	tool.Batches = nil
	for _, batch := range batches {
		blob, err := addEncoded(r.Planner, batch)
		if err != nil {
			return err
		}
		tool.Batches = append(tool.Batches, blob)
	}
	return nil
}

// narrow takes the other subjects out of a batch, and out of its dispatchers.
func narrow(batch *judge.Batch, keeps func(string) bool) {
	var subjects []judge.Subject
	index := map[int]int{}
	for old, subject := range batch.Subjects {
		if keeps(subject.Name) {
			index[old], subjects = len(subjects), append(subjects, subject)
		}
	}
	batch.Subjects = subjects
	for d := range batch.Dispatchers {
		dispatcher := &batch.Dispatchers[d]
		for u, unit := range dispatcher.Units {
			dispatcher.Units[u].Files = nil
			for _, file := range unit.Files {
				if now, kept := index[file.Subject]; kept {
					file.Subject = now
					dispatcher.Units[u].Files = append(dispatcher.Units[u].Files, file)
				}
			}
		}
		dispatcher.Units = slices.DeleteFunc(dispatcher.Units, func(unit judge.TranslationUnit) bool { return len(unit.Files) == 0 })
	}
	batch.Dispatchers = slices.DeleteFunc(batch.Dispatchers, func(d judge.Dispatcher) bool { return len(d.Units) == 0 })
}
