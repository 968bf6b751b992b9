package planner

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/transports/lazy"
)

// planMounts settles the paths of the inputs with mount = "same", before any
// input is listed: a link to such a path leads into the input, and so is pinned.
func (p *Planner) planMounts(c *Common) error {
	p.mounts = map[string]string{}
	if p.Links == nil {
		p.Links = Links{}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Inputs)) {
		in := c.Inputs[name]
		// Conda writes an environment's path into its programs, which would else reach for the original.
		if in.Mount == "" && in.Path != "" && p.Builtin == nil && IsConda(p.Path(in.Path)) {
			in.Mount = "same"
		}
		if in.Mount == "" {
			continue
		}
		target, err := p.mountPath(in)
		if err != nil {
			return p.File.Errorf("inputs."+name, "%w", err)
		}
		for other, taken := range p.mounts {
			if Within(target, taken) || Within(taken, target) {
				return p.File.Errorf("inputs."+name, "%s overlaps the input %s at %s; keep the outer one", target, other, taken)
			}
		}
		p.mounts[name], p.Links[target] = target, Link{Target: "/inputs/" + name}
	}
	return nil
}

func (p *Planner) mountPath(in Input) (string, error) {
	if path.IsAbs(in.Mount) {
		return in.Mount, capture.CheckMount(in.Mount)
	}
	if in.Mount != "same" {
		return "", errors.New(`mount can only be "same", or an absolute path`)
	}
	if in.Path == "" || p.Builtin != nil {
		return "", errors.New(`mount = "same" needs a path`)
	}
	target, err := filepath.Abs(p.Path(in.Path))
	if err != nil {
		return "", err
	}
	target = filepath.ToSlash(target)
	return target, capture.CheckMount(target)
}

var leadingLetters = lazy.Regexp(`^[A-Za-z]+`)

// mountAdvice gives the line that brings the installation of a program on this machine into the units.
func (p *Planner) mountAdvice(program string) string {
	prefix := path.Dir(program)
	if base := path.Base(prefix); base == "bin" || base == "sbin" {
		prefix = path.Dir(prefix)
	}
	if capture.CheckMount(prefix) != nil || isHome(prefix) {
		prefix = program
	}
	line := func(folder string) string {
		if p.File.Generated {
			return fmt.Sprintf("add --mount %q", folder)
		}
		name := leadingLetters().FindString(path.Base(program))
		if _, taken := p.inputs[name]; taken || name == "" {
			name += "tool"
		}
		return fmt.Sprintf(`add to [inputs]: %s = { path = %q, mount = "same" }`, name, folder)
	}
	// Rustup only chooses among installations, by settings in the home folder.
	if strings.HasSuffix(prefix, "/.cargo") && slices.Contains([]string{"cargo", "rustc"}, path.Base(program)) {
		return line("FOLDER") + ", with the folder that `rustc --print sysroot` prints"
	}
	return line(prefix)
}

// isHome also holds for ~/.local, which has much else beside programs.
func isHome(folder string) bool {
	home, _ := os.UserHomeDir()
	return Within(home+"/.local", folder)
}
