// Package published holds the project's own evidence. `make evidence` captures
// it from real runs; nobody edits it.
package published

import "embed"

// Trials holds, each in a folder of its name, the small trials that `custody demo` replays.
//
//go:embed all:audit-sample all:juliet-uint32-add-v1
var Trials embed.FS
