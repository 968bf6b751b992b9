package claims

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// claimsOf turns "A:B,C" into a claim A that depends on B and C.
func claimsOf(nodes []string) string {
	var text strings.Builder
	for _, node := range nodes {
		id, list, _ := strings.Cut(node, ":")
		text.WriteString(claimText(id, "Text.", "add.cases == 6", strings.Fields(strings.ReplaceAll(list, ",", " "))...))
	}
	return text.String()
}

func TestCycles(t *testing.T) {
	for _, test := range []struct{ name, graph, cycles, circular string }{
		{"self-loop", "A:A", "A", "A"},
		{"triangle", "C:A B:C A:B", "ABC", "ABC"},
		{"triangle backwards", "A:C B:A C:B", "ACB", "ABC"},
		{"two cycles", "A:B B:A C:D D:C", "AB CD", "ABCD"},
		{"a shared node", "A:C B:C C:A,B", "AC BC", "ABC"},
		{"a closed diamond", "A:B,C B:D C:D D:A", "ABD ACD", "ABCD"},
		{"a bridge between cycles", "A:A,B B:C C:C", "A C", "AC"},
		{"a repeated edge", "A:B,B B:A", "AB", "AB"},
		{"diamond", "A:B,C B:D C:D D", "", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			nodes := strings.Fields(test.graph)
			l := judged(t, claimsOf(nodes))
			var cycles, circular []string
			for _, advisory := range l.Advisories {
				cycles = append(cycles, strings.Join(advisory.Path, ""))
			}
			for _, c := range l.Claims {
				if c.Status == Circular {
					circular = append(circular, c.ID)
				}
			}
			slices.Sort(circular)
			equal(t, test.cycles, strings.Join(cycles, " "))
			equal(t, test.circular, strings.Join(circular, ""))
			random := rand.New(rand.NewPCG(1, 1))
			for range 10 {
				random.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
				equal(t, l.Advisories, judged(t, claimsOf(nodes)).Advisories)
			}
		})
	}
}

func TestRandomAcyclicGraphsHaveNoAdvisory(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		ids := random.Perm(2 + random.IntN(30))
		nodes := make([]string, len(ids))
		for i, id := range ids {
			nodes[i] = fmt.Sprintf("n%d:", id)
			for _, earlier := range ids[:i] {
				if random.IntN(3) == 0 {
					nodes[i] += fmt.Sprintf("n%d,", earlier)
				}
			}
		}
		if l := judged(t, claimsOf(nodes)); len(l.Advisories) > 0 || l.Status != Supported {
			t.Errorf("seed %d: %s, %v", seed, l.Tally(), l.Advisories)
		}
	}
}

// Every graph on four nodes but for self-loops, against a search of all paths.
func TestCyclesAgreeWithBruteForce(t *testing.T) {
	for edges := range 1 << 12 {
		g := make(graph, 4)
		for bit := range 12 {
			if from := bit / 3; edges>>bit&1 == 1 {
				g[from] = append(g[from], (from+1+bit%3)%4)
				slices.Sort(g[from])
			}
		}
		var want, got [][]int
		var walk func(path []int)
		walk = func(path []int) {
			for _, next := range g[path[len(path)-1]] {
				if next == path[0] {
					want = append(want, path)
				} else if next > path[0] && !slices.Contains(path, next) {
					walk(append(slices.Clip(path), next))
				}
			}
		}
		for node := range g {
			walk([]int{node})
		}
		for _, component := range g.components() {
			if g.isCyclic(component) {
				found, _ := g.cycles(component)
				got = append(got, found...)
			}
		}
		slices.SortFunc(want, slices.Compare)
		slices.SortFunc(got, slices.Compare)
		if !slices.EqualFunc(want, got, slices.Equal) {
			t.Fatalf("%v: cycles %v, want %v", g, got, want)
		}
	}
}

func TestAKnotIsAbridged(t *testing.T) {
	ids := strings.Split("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "")
	var nodes []string
	for _, id := range ids {
		nodes = append(nodes, id+":"+strings.Join(ids, ","))
	}
	advisories := judged(t, claimsOf(nodes)).Advisories
	equal(t, maxCycles+1, len(advisories))
	equal(t, "more_cycles", advisories[maxCycles].Kind)
	equal(t, ids, advisories[maxCycles].Path)
}

const long = 100_000

func chain() []string {
	nodes := make([]string, long)
	for i := range nodes {
		nodes[i] = fmt.Sprintf("c%06d:c%06d", i, i+1)
	}
	nodes[long-1], _, _ = strings.Cut(nodes[long-1], ":")
	return nodes
}

func TestLongChain(t *testing.T) {
	f, err := parseText(head + claimsOf(chain()))
	if err != nil {
		t.Fatal(err)
	}
	l, err := f.judge(standIns(f), noRows)
	if err != nil || l.Status != Supported || len(l.Claims) != long || len(l.Advisories) > 0 {
		t.Fatalf("the chain: %v, %s", err, l.Tally())
	}
	f.graph[long-1] = []int{0}
	ring := f.advisories(f.graph.components())
	if len(ring) != 1 || len(ring[0].Path) != long {
		t.Errorf("closed to a ring, it gives %d advisories", len(ring))
	}
}

func BenchmarkLongChain(b *testing.B) {
	text := claimsOf(chain())
	for b.Loop() {
		judged(b, text)
	}
}
