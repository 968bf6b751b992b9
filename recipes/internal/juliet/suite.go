package juliet

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes/internal/planner"
	"github.com/custody/custody/transports/source"
)

const (
	suiteLicense = "CC0-1.0"
	// maxSourceBytes is thirty times the suite's largest case, and bounds what a ZIP may unpack to.
	maxSourceBytes = 1 << 20
)

// suiteSpec is the [suite] table.
type suiteSpec struct {
	// Path is the user's copy, unless --source names one.
	Path string `toml:"path"`
	// Mirror and Files pin the few files of a pair.
	Mirror string       `toml:"mirror"`
	Files  []pinnedFile `toml:"files"`
}

type pinnedFile struct {
	Path   string `toml:"path"`
	Size   int64  `toml:"size"`
	SHA256 string `toml:"sha256"`
}

// location is the host path of the user's copy, or "".
func (s *suiteSpec) location(p *planner.Planner) string {
	if given := p.Source(suiteInput); given != "" || s.Path == "" {
		return given
	}
	return p.Path(s.Path)
}

// suite is the user's copy, from the folder that holds testcases and testcasesupport.
type suite struct {
	fs.FS
	location string
	// dir is that folder on the host; a ZIP has archive instead.
	dir     string
	archive io.Closer
}

func openSuite(location string) (*suite, error) {
	info, err := os.Stat(location)
	if err != nil {
		return nil, fmt.Errorf("the Juliet suite: %w", err)
	}
	s := &suite{FS: os.DirFS(location), location: location}
	if !info.IsDir() {
		if !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is neither a folder nor a ZIP file", location)
		}
		archive, err := zip.OpenReader(location)
		if err != nil {
			return nil, fmt.Errorf("%s: %w; name the suite's folder or its official ZIP", location, err)
		}
		s.FS, s.archive = archive, archive
	}
	// The official ZIP keeps the suite in C, and unpacking it may add a folder above that.
	for _, above := range []string{"", "*/", "*/C/"} {
		if found, _ := fs.Glob(s.FS, above+"testcasesupport"); len(found) == 1 {
			root := path.Dir(found[0])
			if info.IsDir() {
				s.dir = filepath.Join(location, root)
			}
			s.FS, err = fs.Sub(s.FS, root)
			return s, err
		}
	}
	s.close()
	return nil, fmt.Errorf("%s is not one copy of the Juliet C/C++ suite; name the folder that holds testcases and testcasesupport, or the official ZIP", location)
}

func (s *suite) close() {
	if s.archive != nil {
		s.archive.Close()
	}
}

func (s *suite) read(name string) ([]byte, error) {
	info, err := fs.Stat(s.FS, name)
	if err == nil && (!info.Mode().IsRegular() || info.Size() > maxSourceBytes) {
		err = fmt.Errorf("%s is not a regular file of at most %d MiB", name, maxSourceBytes>>20)
	}
	var data []byte
	if err == nil {
		data, err = fs.ReadFile(s.FS, name)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.location, err)
	}
	return data, nil
}

// stage makes the named files the plan's input.
func (s *suite) stage(p *planner.Planner, names []string) (record.Manifest, error) {
	files := make([]capture.InputFile, len(names))
	for i, name := range names {
		files[i] = capture.InputFile{Path: name, Open: func() (io.ReadCloser, error) { return s.Open(name) }}
	}
	return p.Draft.AddInput(suiteInput, files, record.Input{License: suiteLicense, Source: "NIST SARD test suite 112, Juliet C/C++ 1.3"})
}

// Restaged is the input that Restage stages.
const Restaged = suiteInput

// Restage puts the files that a plan took from the suite back in the cache, if sources names a copy of it.
func Restage(from *replay.Result, cache string, sources map[string]string) error {
	if sources[suiteInput] == "" {
		return nil
	}
	manifest, err := replay.ManifestOf(from.Trial, from.Plan.Inputs[suiteInput])
	if err != nil {
		return err
	}
	own, err := openSuite(sources[suiteInput])
	if err != nil {
		return err
	}
	defer own.close()
	err = capture.Stage(manifest, cache, func(_ int, entry record.Entry) (io.ReadCloser, error) {
		data, err := own.read(string(entry.Path))
		return io.NopCloser(bytes.NewReader(data)), err
	})
	if err != nil {
		return &capture.InputError{Name: suiteInput, Err: err}
	}
	return nil
}

// addPinned stages the pinned files from the user's copy, or else from the mirror.
func (s *suiteSpec) addPinned(ctx context.Context, p *planner.Planner) error {
	locate := func(_ pinnedFile, pin source.Pin) (string, error) { return source.Get(ctx, p.Cache, pin, p.Fetch) }
	if location := s.location(p); location != "" {
		own, err := openSuite(location)
		if err != nil {
			return err
		}
		defer own.close()
		unpacked, err := os.MkdirTemp("", "custody-juliet-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(unpacked)
		locate = func(file pinnedFile, _ source.Pin) (string, error) { return own.hostPath(file.Path, unpacked) }
	}
	pinned := map[string]planner.Pinned{}
	for _, file := range s.Files {
		pin := source.Pin{URL: strings.TrimSuffix(s.Mirror, "/") + "/" + file.Path, SHA256: file.SHA256, Size: file.Size}
		hostPath, err := locate(file, pin)
		switch {
		case file.Path == "LICENSE" && errors.Is(err, fs.ErrNotExist): // the mirror has one, and NIST's own ZIP has none
		case err != nil:
			return p.File.Errorf("suite", "input %s: %w", suiteInput, err)
		default:
			pinned[file.Path] = planner.Pinned{HostPath: hostPath, Pin: pin}
		}
	}
	_, err := p.AddPinned(suiteInput, pinned, record.Input{License: suiteLicense, Source: source.Public(s.Mirror)})
	return err
}

// hostPath is where a file of the suite is on the host. One in a ZIP is unpacked into temp.
func (s *suite) hostPath(name, temp string) (string, error) {
	data, err := s.read(name)
	if err != nil || s.archive == nil {
		return filepath.Join(s.dir, name), err
	}
	unpacked := filepath.Join(temp, path.Base(name))
	return unpacked, os.WriteFile(unpacked, data, 0o600)
}
