package planner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/source"
)

// Input is one entry of the [inputs] table: a path, a URL with its digest, or another trial's outputs.
type Input struct {
	Path    string `toml:"path"`
	URL     string `toml:"url"`
	SHA256  string `toml:"sha256"`
	Size    int64  `toml:"size"`
	License string `toml:"license"`
	// PerCase lets a case see, and so depend on, only those of its files that it names.
	PerCase bool `toml:"per_case"`
	// Mount shows it at another path too: its own if that is "same", as it is by default for an environment of conda.
	Mount string `toml:"mount"`
	// From names a recipe, a trial or a bundle, and Select a part of its outputs.
	From   string `toml:"from"`
	Select string `toml:"select"`
	// Exclude holds globs of the files and folders to leave out, as a .gitignore does.
	Exclude []string `toml:"exclude"`
	// FollowLinks pins what its links to elsewhere lead to. By default only the transport process does so.
	FollowLinks *bool `toml:"follow_links"`
	// Embed has the trial itself keep the files, as it does a built-in recipe's.
	Embed bool `toml:"embed"`
}

// AddInputs hashes and stages the recipe's inputs, and returns their manifests.
func (p *Planner) AddInputs(ctx context.Context, c *Common) (map[string]record.Manifest, error) {
	manifests := map[string]record.Manifest{}
	p.inputs = c.Inputs
	if err := p.planMounts(c); err != nil {
		return nil, err
	}
	var pending error
	for _, name := range slices.Sorted(maps.Keys(c.Inputs)) {
		manifest, err := p.addInput(ctx, name, c.Inputs[name])
		if err == nil && c.Inputs[name].Embed && p.Sources[name] == "" {
			err = p.embedStaged(name, manifest)
		}
		if errors.Is(err, ErrUpstreamPending) {
			pending = ErrUpstreamPending // the other inputs are still checked before anything runs
		} else if err != nil {
			return nil, p.File.Errorf("inputs."+name, "%w", err)
		}
		manifests[name] = manifest
	}
	return manifests, pending
}

func (p *Planner) addInput(ctx context.Context, name string, in Input) (record.Manifest, error) {
	if in.From != "" {
		return p.addFrom(ctx, name, in)
	}
	about := record.Input{Mount: p.mounts[name], License: in.License, Source: source.Public(in.URL)}
	pin := source.Pin{URL: in.URL, SHA256: strings.ToLower(strings.TrimPrefix(in.SHA256, "sha256:")), Size: in.Size}
	path := p.Source(name)
	var err error
	switch {
	case (in.Path == "") == (in.URL == ""):
		return nil, errors.New("an input needs either a path or a url, or else from")
	case in.Select != "":
		return nil, errors.New("select goes with from; exclude leaves files out of a folder")
	case in.SHA256 == "" && (in.URL != "" || in.Size != 0):
		return nil, errors.New("an input with a url or a size needs its sha256")
	case path != "":
	case in.URL != "":
		path = source.CachePath(p.Cache, pin)
		if p.fits(capture.HostFile(".", path), pin) {
			break
		}
		if path, err = source.Get(ctx, p.Cache, pin, p.Fetch); err != nil {
			return nil, err
		}
	case p.Builtin != nil:
		return nil, p.Embed(name, p.Builtin, in.Path, about)
	default:
		path = p.Path(in.Path)
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("input %s: %s does not exist; a recipe's paths start at its own folder, and --source %[1]s=PATH at the current one", name, path)
	}
	if in.SHA256 != "" {
		return p.AddPinned(name, map[string]Pinned{".": {path, pin}}, about)
	}
	files, err := p.listFiles(name, path, in, p.nestedEnvironments(name, path))
	if err != nil {
		return nil, err
	}
	if p.Worked[name] || !in.PerCase && slices.ContainsFunc(files, isMakefile) {
		return p.Draft.AddOrderedInput(name, files, about)
	}
	return p.Draft.AddInput(name, files, about)
}

// embedStaged makes blobs of an input's files.
func (p *Planner) embedStaged(name string, manifest record.Manifest) error {
	const maxEmbeddedBytes, maxEmbeddedFiles = 16 << 20, 10_000
	input := p.Draft.Plan.Inputs[name]
	if input.Bytes > maxEmbeddedBytes || input.Files > maxEmbeddedFiles {
		return fmt.Errorf("embed is for up to %d MiB and %d files; `custody export --with-inputs` takes a larger input along", maxEmbeddedBytes>>20, maxEmbeddedFiles)
	}
	for _, entry := range manifest {
		if entry.Digest == "" {
			continue
		}
		data, err := os.ReadFile(filepath.Join(capture.Staged(input, p.Cache), filepath.FromSlash(string(entry.Path))))
		if err == nil {
			_, err = p.Draft.AddBlob(data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isMakefile marks an input whose times matter though no role says so: a script may copy it, or run make -C in it.
func isMakefile(file capture.InputFile) bool {
	return slices.Contains(makefiles, file.Path) || file.Path == "build.ninja"
}

var makefiles = []string{"GNUmakefile", "Makefile", "makefile"}

// listFiles lists the files under root that no glob excludes. StandIns gives, by path, the other inputs that links stand in for.
func (p *Planner) listFiles(name, root string, in Input, standIns map[string]string) ([]capture.InputFile, error) {
	exclusions, err := ParseExclusions(in.Exclude, root)
	if err != nil {
		return nil, err
	}
	unread := []string{p.Ledger, p.Cache}
	for inside := range standIns {
		unread = append(unread, filepath.Join(root, filepath.FromSlash(inside)))
	}
	var leftOut []string
	excluded := func(name string, mode fs.FileMode) bool {
		excludes := exclusions.Excludes(name, mode)
		if excludes {
			leftOut = append(leftOut, name)
		}
		return excludes
	}
	files, err := p.listLinked(name, root, in.FollowLinks, func(at, hostPath string) ([]capture.InputFile, error) {
		files, err := capture.ListFilesAs(at, hostPath, excluded, unread...)
		for inside, other := range standIns {
			if at == "." && !exclusions.excludesPath(inside) {
				files = capture.WithLink(files, inside, standIn(inside, other))
			}
		}
		return files, err
	})
	p.warnOfNamesakes(name, exclusions, leftOut)
	return files, err
}

// Path resolves a path that the recipe gives.
func (p *Planner) Path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(p.Dir, filepath.FromSlash(path))
}

// Pinned is a file on the host and what it must be.
type Pinned struct {
	HostPath string
	Pin      source.Pin
}

// AddPinned adds an input of pinned files, by their paths inside it.
func (p *Planner) AddPinned(name string, pinned map[string]Pinned, about record.Input) (record.Manifest, error) {
	var files []capture.InputFile
	for _, path := range slices.Sorted(maps.Keys(pinned)) {
		file := capture.HostFile(path, pinned[path].HostPath)
		if !p.fits(file, pinned[path].Pin) {
			if err := source.Check(pinned[path].HostPath, pinned[path].Pin); err != nil {
				return nil, err
			}
		}
		files = append(files, file)
	}
	manifest, err := p.Draft.AddInput(name, files, about)
	for _, entry := range manifest {
		if file := pinned[string(entry.Path)]; entry.Digest.Encoded() != file.Pin.SHA256 {
			return nil, errors.New(file.HostPath + " changed while it was being staged")
		}
	}
	return manifest, err
}

// fits reads the file only if the cache does not recognise it.
func (p *Planner) fits(file capture.InputFile, pin source.Pin) bool {
	manifest, err := capture.Hash([]capture.InputFile{file}, p.Cache)
	return err == nil && manifest[0].Digest.Encoded() == pin.SHA256 && (pin.Size == 0 || pin.Size == manifest[0].Size)
}

// Embed adds a folder of custody's own files as an input that the trial keeps.
func (p *Planner) Embed(name string, fsys fs.FS, dir string, about record.Input) error {
	files := map[string][]byte{}
	err := fs.WalkDir(fsys, dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[strings.TrimPrefix(path, dir+"/")], err = fs.ReadFile(fsys, path)
		}
		return err
	})
	if err != nil {
		return err
	}
	_, err = p.Draft.EmbedInput(name, files, about)
	return err
}
