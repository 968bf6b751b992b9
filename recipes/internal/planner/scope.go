package planner

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// SeenInputs checks the names of the inputs that a role or a tool asks for. With none given it sees all.
func SeenInputs(asked []string, all map[string]Input) ([]string, error) {
	known := slices.Sorted(maps.Keys(all))
	if asked == nil {
		return known, nil
	}
	for _, name := range asked {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("inputs: %q is not among the recipe's [inputs], which are %q", name, known)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(asked))), nil
}

// ToolsOf lists the pinned tools that units which start these of the load's programs depend on:
// all but those that only the other programs brought in. Call it after AddRuntime.
func (p *Planner) ToolsOf(c *Common, load Load, programs []string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.Draft.Plan.Runtimes[MainRuntime].Tools)), func(tool string) bool {
		return slices.Contains(load.Programs, tool) && !slices.Contains(programs, tool) && !slices.Contains(c.Runtime.Tools, tool)
	})
}

// AddPart adds the manifest of the entries at or beneath these paths, and of what their links lead to.
func (p *Planner) AddPart(whole record.Manifest, paths []string) (ledger.Digest, error) {
	chosen := map[int]bool{}
	for queue := slices.Clone(paths); len(queue) > 0; queue = queue[1:] {
		from, to := Beneath(whole, queue[0])
		for i := from; i < to; i++ {
			if entry := whole[i]; !chosen[i] && entry.Link != "" {
				queue = append(queue, Nearest(whole, path.Join(path.Dir(string(entry.Path)), string(entry.Link))))
			}
			chosen[i] = true
		}
	}
	part := record.Manifest{}
	for _, i := range slices.Sorted(maps.Keys(chosen)) {
		part = append(part, whole[i])
	}
	encoded, err := ledger.Encode(part)
	if err != nil {
		return "", err
	}
	return p.Draft.AddBlob(encoded)
}

// Beneath is the range of the entry at name or, if that is a folder, of those in it.
func Beneath(m record.Manifest, name string) (from, to int) {
	search := func(name string) (int, bool) {
		return slices.BinarySearchFunc(m, record.Bytes(name), func(e record.Entry, name record.Bytes) int { return cmp.Compare(e.Path, name) })
	}
	if name == "." {
		return 0, len(m)
	}
	from, _ = search(name + "/")
	to, _ = search(name + "0") // '0' follows '/'
	if at, found := search(name); found && from == to {
		return at, at + 1
	}
	return from, to
}

// Nearest is name, if the manifest has it, or else the nearest folder or link above it.
func Nearest(m record.Manifest, name string) string {
	for name = path.Clean(name); name != "." && name != "/"; name = path.Dir(name) {
		if from, to := Beneath(m, name); from < to {
			return name
		}
	}
	return "."
}

// EarlierSpec decodes the spec of the trial to reuse, and reports whether there is one.
func (p *Planner) EarlierSpec(spec any) (bool, error) {
	if p.Earlier == nil {
		return false, nil
	}
	if err := p.Draft.CheckFollows(p.Earlier); err != nil {
		return false, err
	}
	return true, ledger.Decode(p.Earlier.Plan.Spec, spec)
}
