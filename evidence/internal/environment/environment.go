// Package environment reads, from the names of their files alone, which packages a trial's
// environments hold. So it needs no content, and works on any bundle.
package environment

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/custody/custody/capture/libraries"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/lazy"
)

// Host is the Input of the host runtime's own Python.
const Host = ""

// Environment is a folder of installed packages.
type Environment struct {
	// Input holds it, at the path Folder.
	Input, Folder string
	Conda, Pip    []Package
	// Python is the version that its library's folder is named for, or "".
	Python string
}

// Package is one that is installed. Its fields are fit for a file that an installer reads.
type Package struct {
	Name, Version, Build string
	// Record is conda's file about it.
	Record record.Entry
}

var (
	condaRecord = lazy.Regexp(`^(?:(.*)/)?conda-meta/(\w[\w.+-]*)-(\w[\w.+!]*)-(\w[\w.+]*)\.json$`)
	// pythonRecord has the folder, the name, the version and the file inside.
	pythonRecord  = lazy.Regexp(`^(?:(.*?)/)??([A-Za-z0-9][\w.]*)-(\d[\w.+!]*?)(?:-py[\d.]+)?\.(?:dist|egg)-info(?:/([^/]*))?$`)
	packageFolder = lazy.Regexp(`^(?:(.*)/)?lib(?:64)?/python([\d.]+)t?/site-packages$`)
	byConda       = []ledger.Digest{ledger.Sum([]byte("conda")), ledger.Sum([]byte("conda\n"))}
)

// IsInstallation reports whether an input is one environment, or a tool with its own bin and lib.
func IsInstallation(manifest record.Manifest) bool {
	tops := map[string]bool{}
	for _, entry := range manifest {
		top, _, _ := strings.Cut(string(entry.Path), "/")
		tops[top] = true
	}
	return tops["conda-meta"] || tops["pyvenv.cfg"] || tops["bin"] && tops["lib"] && (tops["share"] || tops["include"])
}

// Of lists a trial's environments: those in its inputs, and then the host's.
func Of(trial *replay.Result) (all []*Environment, _ error) {
	for _, name := range slices.Sorted(maps.Keys(trial.Plan.Inputs)) {
		manifest, err := replay.ManifestOf(trial.Trial, trial.Plan.Inputs[name])
		if err != nil {
			return nil, err
		}
		all = append(all, In(name, manifest)...)
	}
	host := &Environment{Input: Host}
	for _, name := range slices.Sorted(maps.Keys(trial.Plan.Runtimes)) {
		list, err := libraries.Of(trial.Plan.Runtimes[name], trial.Trial.Blob)
		if err != nil {
			return nil, err
		}
		host.addListed(list)
	}
	if len(host.Pip) > 0 {
		all = append(all, host)
	}
	return all, nil
}

func (e *Environment) addListed(list *libraries.List) {
	for i := 0; list != nil && i < len(list.Roots); i++ {
		for file := range list.Roots[i].Files() {
			if match := pythonRecord().FindStringSubmatch(strings.TrimSuffix(file, "/")); match != nil && strings.HasSuffix(match[1], "-packages") {
				e.Pip = append(e.Pip, Package{Name: match[2], Version: match[3]})
			}
		}
	}
	e.Pip = tidy(e.Pip)
}

// In lists the environments in one input, by folder.
func In(input string, manifest record.Manifest) (all []*Environment) {
	found := map[string]*Environment{}
	at := func(folder string) *Environment {
		folder = path.Clean(folder)
		found[folder] = cmp.Or(found[folder], &Environment{Input: input, Folder: folder})
		return found[folder]
	}
	ownedByConda := map[[2]string]bool{}
	for _, entry := range manifest {
		name := string(entry.Path)
		if strings.Contains(name, "conda-meta/") {
			if match := condaRecord().FindStringSubmatch(name); match != nil {
				e := at(match[1])
				e.Conda = append(e.Conda, Package{match[2], match[3], match[4], entry})
			}
		} else if strings.Contains(name, "-info") {
			match := pythonRecord().FindStringSubmatch(name)
			if match == nil {
				continue
			}
			folder, python := match[1], ""
			if inner := packageFolder().FindStringSubmatch(folder); inner != nil {
				folder, python = inner[1], inner[2]
			} else if strings.Contains(folder, "site-packages") {
				continue // a package's own copy of another
			}
			e := at(folder)
			e.Pip, e.Python = append(e.Pip, Package{Name: match[2], Version: match[3]}), python
			if match[4] == "INSTALLER" && slices.Contains(byConda, entry.Digest) || strings.Contains(name, ".egg-info") && python != "" {
				ownedByConda[[2]string{e.Folder, match[2]}] = true
			}
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(found)) {
		e := found[folder]
		e.Pip = slices.DeleteFunc(tidy(e.Pip), func(p Package) bool { return len(e.Conda) > 0 && ownedByConda[[2]string{folder, p.Name}] })
		all = append(all, e)
	}
	return all
}

func tidy(packages []Package) []Package {
	slices.SortFunc(packages, func(a, b Package) int {
		return cmp.Or(cmp.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)), cmp.Compare(a.Version, b.Version))
	})
	return slices.CompactFunc(packages, func(a, b Package) bool { return strings.EqualFold(a.Name, b.Name) })
}

// Name tells it from the trial's others.
func (e *Environment) Name() string {
	if e.Input == Host {
		return "host"
	}
	return path.Join(e.Input, e.Folder)
}
