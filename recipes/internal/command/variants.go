package command

import (
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/custody/custody/ledger"
	judge "github.com/custody/custody/oracle/command"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/recipes/internal/planner"
	"github.com/custody/custody/transports/lazy"
)

// variant is what makes a role's table of cases differ from another's.
type variant struct {
	expect expectation
	// named holds, for each per-case input that the role sees, the paths that its own commands name.
	named map[string][]string
}

// chooseTable gives the role the table of the first role that is alike, or a new one.
func (p *drafter) chooseTable(planned *judge.Role, expect expectation) error {
	texts := slices.Concat(planned.Run, slices.Concat(planned.Setup...), slices.Concat(planned.Build...), []string{planned.Dir})
	texts = slices.AppendSeq(texts, maps.Values(planned.Env))
	own := variant{expect: expect, named: map[string][]string{}}
	for _, input := range slices.Sorted(maps.Keys(p.manifests)) {
		named := p.namedPaths(input, texts)
		switch sees := slices.Contains(planned.Sees.Inputs, input); {
		case !sees && named != nil:
			return fmt.Errorf("it names /inputs/%s, which its inputs leave out", input)
		case sees && p.recipe.Inputs[input].PerCase:
			own.named[input] = slices.Concat(named, p.linkedPaths(input, planned.Sees.Inputs))
		}
	}
	planned.Table = slices.IndexFunc(p.variants, func(other variant) bool { return reflect.DeepEqual(other, own) })
	if planned.Table < 0 {
		planned.Table, p.variants = len(p.variants), append(p.variants, own)
	}
	return nil
}

// pathEnds are the characters at which a path within a longer text may end.
const pathEnds = " \t\n\"';:,|&<>()"

// restOfName tells /inputs/tasks2, which is another input, from ${DIR:-/inputs/tasks}.
var restOfName = lazy.Regexp(`^[\w.-]`)

// linkedPaths finds the input's files and folders to which the seen inputs link by way of /inputs.
func (p *drafter) linkedPaths(input string, seen []string) (paths []string) {
	for name, link := range p.Links {
		holder, _ := splitInput(name)
		if !slices.Contains(seen, holder) || holder == input && !path.IsAbs(link.Target) {
			continue
		}
		target := link.Target
		if !path.IsAbs(target) {
			target = path.Join(path.Dir(name), target)
		}
		if planner.Within(path.Clean(target), "/inputs/"+input) {
			_, rest := splitInput(target)
			paths = append(paths, planner.Nearest(p.manifests[input], rest))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// namedPaths finds the input's files and folders in texts, which may be lines for a shell.
// Where the rest of a path is not in the input, such as "$1.cnf", its folder counts.
func (p *drafter) namedPaths(input string, texts []string) (paths []string) {
	manifest, prefix := p.manifests[input], "/inputs/"+input
	for _, text := range texts {
		for _, rest := range strings.Split(text, prefix)[1:] {
			if strings.HasPrefix(rest, "/") {
				paths = append(paths, longestPath(manifest, rest[1:]))
			} else if !restOfName().MatchString(rest) {
				paths = append(paths, ".")
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// longestPath is the longest start of the text that the manifest has, or else the folder of its first word.
func longestPath(manifest record.Manifest, text string) string {
	const longest = 4096
	for text = text[:min(len(text), longest)]; ; {
		end := strings.LastIndexAny(text, pathEnds)
		if found := planner.Nearest(manifest, text); end < 0 || found == path.Clean(text) {
			return found
		}
		text = text[:end]
	}
}

// parts lists, for each of the variant's per-case inputs, the files that it or these cases name.
func (p *drafter) parts(cases []planned, variant int) (map[string]ledger.Digest, error) {
	v := &p.variants[variant]
	if len(v.named) == 0 {
		return nil, nil
	}
	var texts []string
	for i := range cases {
		c := &cases[i].variants[variant]
		texts = slices.AppendSeq(append(texts, c.Args...), maps.Values(c.Env))
		texts = append(texts, string(c.Stdin), "/inputs/"+c.StdinFile)
	}
	parts := map[string]ledger.Digest{}
	for input, own := range v.named {
		var err error
		if parts[input], err = p.AddPart(p.manifests[input], slices.Concat(own, p.namedPaths(input, texts))); err != nil {
			return nil, err
		}
	}
	return parts, nil
}
