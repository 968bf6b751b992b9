//go:build ruleguard

// Package gorules holds the lint rules that keep judges deterministic.
package gorules

import "github.com/quasilyte/go-ruleguard/dsl"

func purity(m dsl.Matcher) {
	m.Match(`for $_ := range $x { $*_ }`, `for $_, $_ := range $x { $*_ }`, `for $_ = range $x { $*_ }`, `for $_, $_ = range $x { $*_ }`).
		Where(m["x"].Type.Underlying().Is(`map[$_]$_`)).
		Report(`a judge may not depend on map order: range over slices.Sorted(maps.Keys($x))`)
	m.Match(`for $_ := range maps.$_($_) { $*_ }`, `for $_, $_ := range maps.All($_) { $*_ }`, `slices.Collect(maps.$_($_))`, `slices.AppendSeq($_, maps.$_($_))`).
		Report(`a judge may not depend on map order: use slices.Sorted`)
	m.Match(`go $_($*_)`, `select { $*_ }`).
		Report(`a judge has no goroutines: fan out with replay.Map`)
	m.Match(`$x + $_`, `$x - $_`, `$x * $_`, `$x / $_`, `$x < $_`, `$x > $_`, `$x <= $_`, `$x >= $_`,
		`$x += $_`, `$x -= $_`, `$x *= $_`, `$x /= $_`, `$x == $_`, `$x != $_`).
		Where((m["x"].Type.Underlying().Is(`float64`) || m["x"].Type.Underlying().Is(`float32`))).
		Report(`a judge uses no floating point: math/big is exact`)
	m.Match(`math.$_($*_)`, `$_.Float64()`, `$_.Float32()`).
		Report(`a judge uses no floating point: math/big is exact`)
}
