package capture

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/custody/custody/capture/beside"
	"github.com/custody/custody/capture/internal/installed"
	"github.com/custody/custody/capture/internal/rooted"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/image"
)

// inheritBeside takes over the recipe of the trial whose plan the draft repeats, and the names of its programs.
func (d *Draft) inheritBeside(from *ledger.Trial) error {
	for _, name := range []string{beside.RecipeFile, beside.TablesFile} {
		data, err := beside.Read(from, name)
		if err != nil {
			return err
		}
		if data != nil {
			d.Beside[name] = data
		}
	}
	tools, err := beside.ToolsOf(from)
	for _, tool := range tools.Tools {
		d.Programs = append(d.Programs, tool.Name)
	}
	return err
}

// filesBeside returns what a new trial keeps beside the plan. One of version 1 keeps nothing.
func (d *Draft) filesBeside() (_ map[string][]byte, err error) {
	if d.Plan.Version() < record.V2 {
		return nil, nil
	}
	files := maps.Clone(d.Beside)
	var all beside.Tools
	for _, name := range slices.Sorted(maps.Keys(d.Plan.Runtimes)) {
		tools := d.toolsOf(d.Plan.Runtimes[name])
		all.Tools = append(all.Tools, tools.Tools...)
		if tools.System != "" {
			all.System = tools.System
		}
	}
	if all.System != "" || len(all.Tools) > 0 {
		files[beside.ToolsFile], err = ledger.Encode(all)
	}
	return files, err
}

func (d *Draft) toolsOf(r record.Runtime) beside.Tools {
	key := func(parts ...any) string {
		return filepath.Join(d.cache, "versions", ledger.Sum(fmt.Append(nil, parts...)).Encoded())
	}
	if r.Image == record.Host {
		return remember(key(r.Tools, r.Libraries), func() beside.Tools {
			return beside.Tools{Tools: installed.Tools("", HostPath, slices.Sorted(maps.Keys(r.Tools)))}
		})
	}
	images := image.Open(d.cache)
	defer images.Close()
	env, err := images.Env(r.Image)
	if err != nil {
		return beside.Tools{} // only an engine has the image
	}
	programs, searchPath := slices.Compact(slices.Sorted(slices.Values(d.Programs))), HostPath
	for _, variable := range env {
		if own, isPath := strings.CutPrefix(variable, "PATH="); isPath {
			searchPath = own
		}
	}
	return remember(key(r.Image, programs), func() beside.Tools {
		root, err := images.Root(r.Image)
		if err != nil {
			return beside.Tools{}
		}
		return beside.Tools{System: installed.System(rooted.Root(root)), Tools: installed.Tools(rooted.Root(root), searchPath, programs)}
	})
}
