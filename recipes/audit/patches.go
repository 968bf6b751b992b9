package audit

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/custody/custody/capture"
	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/recipes/audit/internal/patch"
	"github.com/custody/custody/recipes/audit/internal/propose"
	"github.com/custody/custody/recipes/audit/internal/snapshot"
	"github.com/custody/custody/transports/secrets"
	"github.com/custody/custody/transports/userfile"
)

// changes maps paths to their new text, or to nil for a file that goes.
type changes = map[string]*string

// patchList is the operator's diffs and tests, unmasked.
type patchList struct {
	diffs []patch.Diff
	tests changes
}

func (p *planner) readPatches() error {
	if p.Tools.Patches == "" {
		return nil
	}
	if err := p.readPatchList(); err != nil {
		return fmt.Errorf("--patches: %w", err)
	}
	return nil
}

func (p *planner) readPatchList() error {
	file, err := readOperatorFile(p.Tools.Patches)
	if err != nil {
		return err
	}
	list, err := patch.ParseList(file)
	if err != nil {
		return err
	}
	p.spec.Patches = &judge.Patches{Command: list.Command, Protect: slices.Concat(list.Protect, slices.Sorted(maps.Keys(list.Files)))}
	p.patches = &patchList{tests: changes{}}
	for name, test := range list.Files {
		data, err := userfile.Read(file.Beside(test), maxOperatorFile)
		if err != nil {
			return file.Errorf("files", "%w", err)
		}
		p.patches.tests[name] = new(string(data))
	}
	for i, entry := range list.Patches {
		if err := p.addPatch(entry, file.Beside(entry.Diff)); err != nil {
			return file.Errorf(fmt.Sprintf("patch.%d.diff", i), "%w", err)
		}
	}
	if list.Packages != "" {
		files, err := capture.ListFiles(file.Beside(list.Packages))
		if err == nil {
			_, err = p.draft.AddInput(judge.TestPackages, files, record.Input{})
		}
		if err != nil {
			return file.Errorf("packages", "%w", err)
		}
	}
	programs := []string{"sh", "cp", "chmod", "rm", list.Command[0]}
	return p.addRuntime(judge.PatchRuntime, cmp.Or(list.Image, record.Host), 4, programs...)
}

func (p *planner) addPatch(entry patch.Entry, file string) error {
	data, err := userfile.Read(file, maxOperatorFile)
	if err != nil {
		return err
	}
	diff, err := patch.ParseDiff(data)
	if err != nil {
		return fmt.Errorf("%s: %w", entry.Diff, err)
	}
	planned := judge.Patch{
		Name: filepath.Base(file), Finding: entry.Finding, Line: entry.Line, CWE: entry.CWE,
		SecurityTests: entry.SecurityTests, RegressionTests: entry.RegressionTests,
	}
	if entry.File != "" {
		planned.File = path.Clean(strings.ReplaceAll(entry.File, `\`, "/"))
	}
	// One diff may be listed for several findings.
	for n := 2; slices.ContainsFunc(p.spec.Patches.Patches, func(other judge.Patch) bool { return other.Name == planned.Name }); n++ {
		planned.Name = filepath.Base(file) + "#" + strconv.Itoa(n)
	}
	p.spec.Patches.Patches, p.patches.diffs = append(p.spec.Patches.Patches, planned), append(p.patches.diffs, diff)
	return nil
}

// planPatches applies each diff before masking, since it may touch a line with a secret, and stages the trees after it.
func (p *planner) planPatches() error {
	list := p.patches
	if list == nil {
		return nil
	}
	originals := map[string]string{}
	for _, file := range p.snapshot.Files {
		if text, ok := propose.Text(file); ok {
			originals[file.Path] = text
		}
	}
	originals = changed(originals, list.tests)
	sets := make([]changes, len(list.diffs))
	for i, diff := range list.diffs {
		var err error
		if sets[i], err = diff.Apply(originals, p.snapshot.Prefix); err != nil {
			p.spec.Patches.Patches[i].Fault = secrets.MaskTokens(err.Error())
		}
	}
	sets = p.maskChanges(append(sets, list.tests))
	unpatched := changed(p.maskedTexts(), sets[len(sets)-1])
	for i := range list.diffs {
		if planned := &p.spec.Patches.Patches[i]; planned.Fault == "" {
			planned.Input = "patched-" + strconv.Itoa(i+1)
			if err := p.stageTexts(planned.Input, changed(unpatched, sets[i])); err != nil {
				return fmt.Errorf("the patch %s: %w", planned.Name, err)
			}
		}
	}
	return p.stageTexts(judge.Unpatched, unpatched)
}

// maskChanges masks new texts together with the snapshot, so that a password which either names goes from them all.
func (p *planner) maskChanges(sets []changes) []changes {
	place := func(set int, name string) string { return "/" + strconv.Itoa(set) + "/" + name }
	all := slices.Clone(p.snapshot.Files)
	for i, set := range sets {
		for name, text := range set {
			if text != nil {
				all = append(all, snapshot.File{Path: place(i, name), Data: append([]byte{}, *text...)})
			}
		}
	}
	tree := propose.Mask(&snapshot.Snapshot{Files: all}, p.reported...)
	masked := make([]changes, len(sets))
	for i, set := range sets {
		masked[i] = changes{}
		for name := range set {
			name = secrets.MaskTokens(name)
			masked[i][name] = nil
			for _, source := range tree.Copies([]string{place(i, name)}) {
				masked[i][name] = &source.Text
			}
		}
	}
	return masked
}

func changed(texts map[string]string, by changes) map[string]string {
	texts = maps.Clone(texts)
	for name, text := range by {
		if delete(texts, name); text != nil {
			texts[name] = *text
		}
	}
	return texts
}
