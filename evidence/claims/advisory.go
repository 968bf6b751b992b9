package claims

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/custody/custody/ledger"
)

// Advisory reports circular support.
type Advisory struct {
	// Kind is "cycle", or "more_cycles" for a knot with too many to list.
	Kind string `json:"kind"`
	// Path is the cycle from its smallest ID: each claim depends on the next, and
	// the last on the first. For more_cycles it is the knot's claims, sorted.
	Path    []string `json:"path"`
	Message string   `json:"message"`
	// Digest depends on Kind and Path alone.
	Digest ledger.Digest `json:"digest"`
}

func (f *File) advisories(components [][]int) []Advisory {
	var all []Advisory
	for _, component := range components {
		if !f.graph.isCyclic(component) {
			continue
		}
		cycles, more := f.graph.cycles(component)
		for _, cycle := range cycles {
			path := f.ids(cycle)
			all = append(all, newAdvisory("cycle", path,
				fmt.Sprintf("%s -> %s is circular; rest one of its claims on evidence instead", abridge(path, " -> "), path[0])))
		}
		if more {
			path := f.ids(component)
			all = append(all, newAdvisory("more_cycles", path,
				fmt.Sprintf("%s form more cycles than the %d that are listed", abridge(path, ", "), len(cycles))))
		}
	}
	slices.SortFunc(all, func(a, b Advisory) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), slices.Compare(a.Path, b.Path)) })
	return all
}

func newAdvisory(kind string, path []string, message string) Advisory {
	return Advisory{Kind: kind, Path: path, Message: message, Digest: ledger.Sum([]byte(kind + "\n" + strings.Join(path, "\n") + "\n"))}
}

func (f *File) ids(nodes []int) []string {
	ids := make([]string, len(nodes))
	for i, node := range nodes {
		ids[i] = f.sorted[node].ID
	}
	return ids
}

// abridge joins the first few items.
func abridge(items []string, separator string) string {
	const most = 12
	if len(items) <= most {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%s(%d more)", strings.Join(items[:most], separator), separator, len(items)-most)
}
