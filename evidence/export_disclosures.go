package evidence

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/custody/custody/capture/pack"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/attempts"
	"github.com/custody/custody/ledger/store"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/phrase"
)

// disclosures says what a reader of the bundle learns beyond the results.
func (v *Verified) disclosures(contents store.Contents, note *pack.Note, opts ExportOptions) (lines []string, err error) {
	if len(v.Plan.Runtimes) > 0 {
		lines = append(lines, "every command with its arguments and environment, all that they printed, and the files that were kept",
			"the machine's system, processor and tools, and when each step ran")
	}
	if v.Trial.File(ledger.RecipeFile).Path != "" {
		lines = append(lines, "the recipe with its comments, and the columns of its tables that it uses")
	}
	for _, name := range slices.Sorted(maps.Keys(v.Plan.Inputs)) {
		manifest, err := replay.ManifestOf(v.Trial, v.Plan.Inputs[name])
		if err != nil {
			return nil, err
		}
		var used pack.Part
		trimmed := false
		if note != nil && opts.WithInputs {
			used, trimmed = note.Used[name]
		}
		lines = append(lines, discloseInput(name, manifest, opts.WithInputs && !trimmed)...)
		if trimmed {
			lines = append(lines, fmt.Sprintf("the content of the %d that the run used", len(used.Entries)))
		}
		if mount := v.Plan.Inputs[name].Mount; mount != "" {
			lines = append(lines, fmt.Sprintf("the path of input %s on this machine, %s", name, mount))
		}
	}
	if note != nil {
		lines = append(lines, "the host's files that the run reached, as `custody pack` gathered them")
	} else if len(contents.Images) > 0 {
		lines = append(lines, "the whole image, which was not searched for secrets")
	}
	if contents.Journal != nil {
		begun := attempts.In(contents.Journal)
		recipes := map[string]bool{}
		for _, attempt := range begun {
			recipes[attempt.Recipe] = true
		}
		lines = append(lines, fmt.Sprintf("the ID, recipe and time of the ledger's %s (%s)", phrase.Counted(len(begun), "trial"), someOf(recipes)))
	}
	return lines, nil
}

func discloseInput(name string, manifest record.Manifest, withContent bool) (lines []string) {
	what, ofOne := "names, sizes and digests", "size and digest"
	if withContent {
		what, ofOne = "names and content", "content"
	}
	files, tops, links := 0, map[string]bool{}, map[string]bool{}
	for _, entry := range manifest {
		top, _, nested := strings.Cut(string(entry.Path), "/")
		if nested {
			top += "/"
		}
		if entry.Digest != "" {
			files, tops[top] = files+1, true
		}
		target := string(entry.Link)
		if path.IsAbs(target) || strings.HasPrefix(target, "~") || !filepath.IsLocal(path.Join(path.Dir(string(entry.Path)), target)) {
			links[target] = true
		}
	}
	switch {
	case tops["."]:
		lines = append(lines, fmt.Sprintf("the %s of input %s, which is one file", ofOne, name))
	case files > 0:
		lines = append(lines, fmt.Sprintf("the %s of %s in input %s, whether or not git ignores them (%s)", what, phrase.Counted(files, "file"), name, someOf(tops)))
	}
	if len(links) > 0 {
		lines = append(lines, fmt.Sprintf("where the links in input %s lead (%s)", name, someOf(links)))
	}
	return lines
}

func someOf(names map[string]bool) string {
	const most = 12
	sorted := slices.Sorted(maps.Keys(names))
	if len(sorted) > most {
		sorted = append(sorted[:most], fmt.Sprintf("and %d more", len(sorted)-most))
	}
	return strings.Join(sorted, ", ")
}

// AddDisclosures takes in what a bundle that lies within this one discloses.
func (e *Exported) AddDisclosures(part *Exported) {
	for _, disclosed := range part.Discloses {
		if !slices.Contains(e.Discloses, disclosed) {
			e.Discloses = append(e.Discloses, disclosed)
		}
	}
}
