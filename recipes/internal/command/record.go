package command

import (
	"context"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"github.com/custody/custody/ledger"
	judge "github.com/custody/custody/oracle/command"
	"github.com/custody/custody/recipes/internal/planner"
)

// recording is the [record] table.
type recording struct {
	Versions map[string][]string `toml:"versions"`
	Packages []string            `toml:"packages"`
}

// listPython needs no pip, which Debian's Python lacks.
const listPython = `from importlib.metadata import distributions
print("\n".join(sorted({f"{d.metadata['Name']}=={d.version}" for d in distributions()})))`

// packageLists are the commands that list installed packages.
var packageLists = map[string][]string{
	"apk":    {"apk", "info", "-v"},
	"dpkg":   {"dpkg-query", "--show", "--showformat=${db:Status-Abbrev}${binary:Package} ${Version}\n"},
	"python": {"python3", "-c", listPython},
	"rpm":    {"rpm", "-qa"},
}

func (p *drafter) planRecords(ctx context.Context) error {
	wanted, before := p.recipe.Record, len(p.load.Programs)
	if len(wanted.Versions)+len(wanted.Packages) > judge.MaxRecords {
		return p.File.Errorf("record", "more than the limit of %d versions and lists of packages", judge.MaxRecords)
	}
	for _, name := range slices.Sorted(maps.Keys(wanted.Versions)) {
		argv := wanted.Versions[name]
		err := ledger.CheckName("the record's name", "version-"+name+".txt")
		if err == nil {
			err = p.addCommand(planner.Command{Argv: argv})
		}
		if err != nil {
			return p.File.Errorf("record.versions."+name, "%w", err)
		}
		p.spec.Records = append(p.spec.Records, judge.Record{Name: "version-" + name, Argv: argv})
	}
	for _, manager := range slices.Compact(slices.Sorted(slices.Values(wanted.Packages))) {
		if err := p.addPackageList(ctx, manager); err != nil {
			return p.File.Errorf("record.packages", "%w", err)
		}
	}
	p.recorders = p.load.Programs[before:]
	return nil
}

func (p *drafter) addPackageList(ctx context.Context, manager string) error {
	listed := judge.Record{Name: "packages-" + manager, Argv: packageLists[manager]}
	if listed.Argv == nil {
		return fmt.Errorf("unknown packages %q: choose from %s, or put your own command in versions", manager, strings.Join(slices.Sorted(maps.Keys(packageLists)), ", "))
	}
	if !p.OnHost(&p.recipe.Common) || manager == "python" {
		p.spec.Records = append(p.spec.Records, listed)
		return p.addCommand(planner.Command{Argv: listed.Argv})
	}
	// A system's package database is outside /usr, and so outside the host runtime.
	list, err := exec.CommandContext(ctx, listed.Argv[0], listed.Argv[1:]...).Output()
	if err != nil {
		return fmt.Errorf("cannot list this machine's %s packages: %w", manager, err)
	}
	blob, err := p.Draft.AddBlob([]byte(strings.Join(slices.Sorted(strings.Lines(string(list))), "")))
	p.spec.Records = append(p.spec.Records, judge.Record{Name: listed.Name, Blob: blob})
	return err
}

// recordedInputs are those that the records' commands see: all that do not belong to the cases.
func (p *drafter) recordedInputs() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.recipe.Inputs)), func(name string) bool { return p.recipe.Inputs[name].PerCase })
}
