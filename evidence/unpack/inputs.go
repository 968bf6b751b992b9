package unpack

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/phrase"
)

// A bundle holds a file once, however many names it has. Past freeBytes, its inputs may be only so many times their distinct content.
const (
	maxRepetition = 200
	freeBytes     = 1 << 30
)

// writeInputs puts each input where its author had it if that lies inside the folder, and else under inputs.
func (u *unpacker) writeInputs(r *recipe) error {
	if err := checkSize(u.held); err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(u.trial.Plan.Inputs))
	for _, name := range names {
		// The place of an input with a url or a from goes into a command for the reader, so its author may not choose it.
		isSource := r.input(name, "url") != nil || r.input(name, "from") != nil
		if written := r.input(name, "path"); written != nil && !isSource && u.isFree(path.Clean(written.Value)) {
			u.places[name] = u.take(path.Clean(written.Value), "")
		}
	}
	for _, name := range names {
		held, isHeld := u.held[name]
		if !isHeld {
			u.lack(name)
			continue
		}
		if u.places[name] == "" {
			u.places[name] = u.take("inputs/"+name, "")
		}
		what := fmt.Sprintf("the input %s: %s", name, phrase.Counted(len(held.Manifest), "file"))
		if held.Part {
			what += fmt.Sprintf(" that the run used, of %d", u.trial.Plan.Inputs[name].Files)
		}
		u.Files = append(u.Files, Written{u.places[name], what})
		if err := u.writeInput(u.places[name], held); err != nil {
			return fmt.Errorf("input %s: %w", name, err)
		}
	}
	return nil
}

func (u *unpacker) lack(name string) {
	input := u.trial.Plan.Inputs[name]
	if delete(u.places, name); input.From != (record.From{}) {
		return
	}
	u.Sources[name] = ""
	u.note("the input %s (%s) is not at hand; %s", name, phrase.Counted(input.Files, "file"), cmp.Or(prefixed("it is from ", input.Source), "its author can export it with --with-inputs"))
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

func checkSize(inputs map[string]evidence.HeldInput) error {
	var total, distinct float64 // a stranger's sizes could overflow an integer
	seen := map[ledger.Digest]bool{}
	for _, input := range inputs {
		for _, entry := range input.Manifest {
			total += float64(max(entry.Size, 0))
			if !seen[entry.Digest] {
				seen[entry.Digest], distinct = true, distinct+float64(max(entry.Size, 0))
			}
		}
	}
	if total > freeBytes && total > maxRepetition*distinct {
		return fmt.Errorf("its inputs repeat their files until they take %.0f GiB, which is past the limit of %d times their content", total/(1<<30), maxRepetition)
	}
	return nil
}

// writeInput relies on the manifest's paths having been checked: none passes through a file or a link of its own.
func (u *unpacker) writeInput(place string, held evidence.HeldInput) (err error) {
	if len(held.Manifest) == 0 {
		return u.root.MkdirAll(place, 0o755)
	}
	manifest := slices.DeleteFunc(slices.Clone(held.Manifest), func(entry record.Entry) bool { return isInGit(string(entry.Path)) })
	if len(manifest) < len(held.Manifest) {
		u.note("the files of a .git folder in %s were left out", place)
	}
	for _, entry := range manifest {
		name, mode := path.Join(place, string(entry.Path)), fs.FileMode(0o644)
		if entry.Executable {
			mode = 0o755
		}
		switch {
		case entry.Digest != "":
			err = u.create(name, mode, held.File(entry).CopyTo)
		case entry.IsFolder():
			err = u.root.MkdirAll(name, 0o755)
		default:
			if err = u.root.MkdirAll(path.Dir(name), 0o755); err == nil {
				err = u.root.Symlink(string(entry.Link), name)
			}
		}
		if err != nil {
			return err
		}
	}
	if isCheckout(manifest) {
		return nil
	}
	return u.date(place, manifest)
}

// isCheckout reports whether writing the files one after another gives their order, as it does after git. Planning knows that
// by their times being untouched, and then lists no folder that holds files.
func isCheckout(manifest record.Manifest) bool {
	last, folders := 0, map[string]bool{}
	for _, entry := range manifest {
		if folders[path.Dir(string(entry.Path))] || entry.Order != 0 && entry.Order <= last {
			return false
		}
		last = max(last, entry.Order)
		if entry.IsFolder() {
			folders[string(entry.Path)] = true
		}
	}
	return true
}

// date gives the entries times that compare as their orders do, since tools such as make read them.
func (u *unpacker) date(place string, manifest record.Manifest) error {
	const step = 2 * time.Second // what the coarsest file systems can tell apart
	var orders []int
	for _, entry := range manifest {
		orders = append(orders, entry.Order)
	}
	orders = slices.Compact(slices.Sorted(slices.Values(orders)))
	now := time.Now().Truncate(step)
	for _, entry := range manifest {
		rank, _ := slices.BinarySearch(orders, entry.Order)
		if entry.Order == 0 || entry.Link != "" {
			continue
		}
		if err := u.root.Chtimes(path.Join(place, string(entry.Path)), time.Time{}, now.Add(-step*time.Duration(len(orders)-rank))); err != nil {
			return err
		}
	}
	return nil
}
