package claims

import "slices"

// graph lists, for each node, the nodes that it depends on, in ascending order.
type graph [][]int

// components returns the strongly connected components, each in ascending order
// and after all that it depends on. This is Tarjan's algorithm; Go's stacks grow,
// so the longest chain that fits in a file may recurse.
func (g graph) components() (all [][]int) {
	const finished = -1
	order, visited := make([]int, len(g)), 0
	var stack []int
	var visit func(node int) (low int)
	visit = func(node int) (low int) {
		visited++
		order[node], low = visited, visited
		base := len(stack)
		stack = append(stack, node)
		for _, next := range g[node] {
			switch order[next] {
			case finished:
			case 0:
				low = min(low, visit(next))
			default:
				low = min(low, order[next])
			}
		}
		if low == order[node] {
			component := slices.Sorted(slices.Values(stack[base:]))
			for _, member := range component {
				order[member] = finished
			}
			all, stack = append(all, component), stack[:base]
		}
		return low
	}
	for node := range g {
		if order[node] == 0 {
			visit(node)
		}
	}
	return all
}

func (g graph) isCyclic(component []int) bool {
	_, loops := slices.BinarySearch(g[component[0]], component[0])
	return loops || len(component) > 1
}

// within returns the graph on the given ascending nodes, numbered by their position.
func (g graph) within(nodes []int) graph {
	sub := make(graph, len(nodes))
	for i, node := range nodes {
		for _, next := range g[node] {
			if j, kept := slices.BinarySearch(nodes, next); kept {
				sub[i] = append(sub[i], j)
			}
		}
	}
	return sub
}

// A knot of n claims can hold more than n! cycles, so a component's list ends
// after this many cycles, or once they name this many claims.
const (
	maxCycles     = 100
	maxCycleSteps = 100_000
)

// cycles returns the elementary cycles of a cyclic component, each starting at
// its smallest node, and whether it has more than those. This is Johnson's algorithm.
func (g graph) cycles(component []int) (found [][]int, more bool) {
	steps := 0
	for pending := [][]int{component}; len(pending) > 0 && !more; pending = pending[1:] {
		nodes := pending[0]
		g.within(nodes).cyclesThroughFirst(func(path []int) bool {
			more = len(found) == maxCycles || steps >= maxCycleSteps
			if !more {
				found, steps = append(found, pick(nodes, path)), steps+len(path)
			}
			return !more
		})
		rest := g.within(nodes[1:])
		for _, part := range rest.components() {
			if rest.isCyclic(part) {
				pending = append(pending, pick(nodes[1:], part))
			}
		}
	}
	return found, more
}

// cyclesThroughFirst yields each elementary cycle through node 0 until yield returns false.
func (g graph) cyclesThroughFirst(yield func(path []int) bool) {
	// A node stays blocked until one that it leads to is found to reach node 0.
	blocked, waiting := make([]bool, len(g)), make([][]int, len(g))
	var unblock func(node int)
	unblock = func(node int) {
		waiters := waiting[node]
		blocked[node], waiting[node] = false, nil
		for _, waiter := range waiters {
			if blocked[waiter] {
				unblock(waiter)
			}
		}
	}
	var path []int
	var stopped bool
	var extend func(node int) (closed bool)
	extend = func(node int) (closed bool) {
		path, blocked[node] = append(path, node), true
		for _, next := range g[node] {
			switch {
			case stopped:
			case next == 0:
				closed, stopped = true, !yield(path)
			case !blocked[next] && extend(next):
				closed = true
			}
		}
		path = path[:len(path)-1]
		if closed {
			unblock(node)
			return true
		}
		for _, next := range g[node] {
			waiting[next] = append(waiting[next], node)
		}
		return false
	}
	extend(0)
}

func pick[T any](from []T, positions []int) []T {
	picked := make([]T, len(positions))
	for i, position := range positions {
		picked[i] = from[position]
	}
	return picked
}
