package planner

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/oracle/record"
)

const (
	// maxHops is Linux's limit on the links in one path.
	maxHops       = 40
	maxNamedLinks = 20
)

var (
	// unitFolders mean something only inside a unit, so a link into one was written for it.
	unitFolders = []string{"/inputs", "/scratch", "/dev", "/proc", "/sys"}
	// runtimeFolders are the image's, or the host's own on a host runtime.
	runtimeFolders = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives"}
)

// Link is a symbolic link in an input.
type Link struct {
	Target string
	// Remedy is set if it leads to a folder of this machine that no input holds, and says what the user can do.
	Remedy string
}

// Links holds links by their paths in a unit, like /inputs/data/latest.
type Links map[string]Link

// Resolve returns what an absolute path comes to in a unit, or "" if its links go round.
func (l Links) Resolve(name string) string {
	at, rest := "/", strings.Split(name, "/")
	for hops := 0; len(rest) > 0; {
		next := path.Join(at, rest[0])
		link, isLink := l[next]
		rest = rest[1:]
		if !isLink {
			at = next
			continue
		}
		if hops++; hops > maxHops {
			return ""
		}
		if path.IsAbs(link.Target) {
			at = "/"
		}
		rest = append(strings.Split(link.Target, "/"), rest...)
	}
	return at
}

// Within reports whether a clean path with slashes is one of the folders, or lies beneath one.
func Within(name string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool {
		return name == folder || strings.HasPrefix(name, strings.TrimSuffix(folder, "/")+"/")
	})
}

// linkedInput is an input whose links are being settled.
type linkedInput struct {
	*Planner
	name string
	// root is its real path on the host, and top its path in a unit.
	root, top string
	follow    *bool
}

// listLinked lists an input so that each link stays inside the inputs, is replaced by what it
// leads to, or is named in the plan. List gives the files at a host path, under a path of the input.
func (p *Planner) listLinked(name, root string, follow *bool, list func(at, hostPath string) ([]capture.InputFile, error)) ([]capture.InputFile, error) {
	root, err := realPath(root)
	if err != nil {
		return nil, err
	}
	if p.Links == nil {
		p.Links = Links{}
	}
	in := linkedInput{p, name, root, "/inputs/" + name, follow}
	var files []capture.InputFile
	var add func(at, hostPath string) error
	add = func(at, hostPath string) error {
		listed, err := list(at, hostPath)
		if err != nil {
			return err
		}
		if len(files)+len(listed) > capture.MaxInputFiles {
			return fmt.Errorf("with what the link %q leads to, the input has more than the limit of %d files", at, capture.MaxInputFiles)
		}
		for _, file := range listed {
			if file.Link != "" {
				p.Links[in.top+"/"+file.Path] = Link{Target: file.Link}
			}
		}
		files = slices.Grow(files, len(listed))
		for _, file := range listed {
			if file.Link == "" || !in.leaves(file) {
				files = append(files, file)
			} else if resolved := in.settle(&file); resolved == "" {
				files = append(files, file)
			} else if err := add(file.Path, resolved); err != nil {
				return err
			}
		}
		return nil
	}
	err = add(".", root)
	return files, err
}

func realPath(name string) (string, error) {
	name, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	name, err = filepath.EvalSymlinks(name)
	return filepath.ToSlash(name), err
}

// onHost returns the real path of a path in the input, or "" if nothing is there.
func (in linkedInput) onHost(name string) string {
	resolved, _ := realPath(filepath.Join(in.root, filepath.FromSlash(name)))
	return resolved
}

// leaves reports whether a link leads out of the inputs by itself, and not by way of another.
func (in linkedInput) leaves(link capture.InputFile) bool {
	end := in.Links.Resolve(in.top + "/" + link.Path)
	inside, isInside := strings.CutPrefix(end+"/", in.top+"/")
	switch {
	case end == "" || Within(path.Clean(link.Link), unitFolders...):
		return false
	case strings.HasPrefix(link.Link, "~/") && in.onHost(link.Path) == "":
		return true // it was unpacked from a trial, whose author's home it led to
	case isInside:
		return Within(inside, ".git") || in.meansAnother(link, inside)
	}
	for name := range in.inputs {
		if Within(end, "/inputs/"+name) {
			return false
		}
	}
	plain := path.Join(in.top, path.Dir(link.Path), link.Link)
	return path.IsAbs(link.Link) || !Within(plain, in.top) || in.Links.Resolve(plain) != end
}

// meansAnother reports whether a link's ".." leads to another file on the host than to the one
// inside the input: it came along with a folder from elsewhere, or goes out and back by the input's name.
func (in linkedInput) meansAnother(link capture.InputFile, inside string) bool {
	if !strings.Contains(link.Link, "..") {
		return false
	}
	original := in.onHost(link.Path)
	return original != "" && original != in.onHost(inside)
}

// settle returns the host path whose files replace a link that leaves the input, or "" if the link stays.
func (in linkedInput) settle(link *capture.InputFile) (resolved string) {
	key := in.top + "/" + link.Path
	resolved = in.onHost(link.Path)
	switch {
	case resolved != "" && Within(resolved, in.root) && !Within(resolved, in.root+"/.git"):
		// It would lead to the original, not to the copy.
		relative, _ := filepath.Rel(path.Join(in.root, path.Dir(link.Path)), resolved) // both are absolute
		link.Link = filepath.ToSlash(relative)
		in.Links[key] = Link{Target: link.Link}
		return ""
	case in.follows(link, resolved):
		delete(in.Links, key)
		return resolved
	}
	// A plan that is revised names it already.
	if plan, name := &in.Draft.Plan, record.Bytes(in.name+"/"+link.Path); len(plan.OutsideLinks) < maxNamedLinks && !slices.Contains(plan.OutsideLinks, name) {
		plan.OutsideLinks = append(plan.OutsideLinks, name)
	}
	remedy := "exclude it, or give the recipe's input follow_links = true"
	if in.follow != nil && *in.follow {
		remedy = "it cannot be followed, so exclude it"
	}
	if resolved != "" && !Within(resolved, runtimeFolders...) && !in.isInterpreter(link) {
		in.Warnf("inputs."+in.name, "%q is a link to %s, outside the input, so what it leads to is not pinned; %s", link.Path, resolved, remedy)
	}
	if home, err := os.UserHomeDir(); err == nil && len(home) > 1 && Within(link.Link, home) && (in.Transport != "process" || !in.isInterpreter(link)) {
		// It leads nowhere in a unit, and would publish the user's name.
		link.Link = "~" + strings.TrimPrefix(link.Link, strings.TrimSuffix(home, "/"))
	}
	if info, err := os.Stat(resolved); err != nil || !info.IsDir() {
		remedy = ""
	}
	in.Links[key] = Link{link.Link, remedy}
	return ""
}

// follows is false by default, since a link in a stranger's repository must not bring a private
// file into the sandbox. The transport process would reach that file anyway, so there it is pinned.
func (in linkedInput) follows(link *capture.InputFile, resolved string) bool {
	if resolved == "" || Within(resolved, unitFolders...) || in.isInterpreter(link) {
		return false
	}
	for dir := link.Path; dir != "."; {
		dir = path.Dir(dir)
		if Within(in.onHost(dir), resolved) {
			return false // it would hold itself
		}
	}
	if in.follow != nil {
		return *in.follow
	}
	return in.Transport == "process" && !Within(resolved, runtimeFolders...)
}

// isInterpreter recognises a virtual environment's link to its Python, which finds its library by that link.
func (in linkedInput) isInterpreter(link *capture.InputFile) bool {
	dir := path.Dir(link.Path)
	return path.Base(dir) == "bin" && in.onHost(path.Join(dir, "../pyvenv.cfg")) != ""
}
