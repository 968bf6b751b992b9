package process

import (
	_ "crypto/sha256" // for digest
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/opencontainers/go-digest"
)

// Installations are the inputs that all units use in one place, since they are too large to copy for each: those
// seen at their own paths, and environments. Nothing keeps a step from changing one, so each is checked before every unit.
type Installations struct {
	// Dir is where the copies of environments are made.
	Dir string

	mu sync.Mutex
	// copies holds the path of each one's by that of its pinned files, and seals what a path looked like when it was last read.
	copies map[string]string
	seals  map[[2]string]digest.Digest
}

// IsEnvironment reports whether a folder is one of conda's, or a virtual environment of Python.
func IsEnvironment(folder string) bool {
	_, notConda := os.Stat(filepath.Join(folder, "conda-meta"))
	_, notVirtual := os.Stat(filepath.Join(folder, "pyvenv.cfg"))
	return notConda == nil || notVirtual == nil
}

// CheckOriginal requires each file of a pinned copy to be the same at the path from which it
// was taken. With no mounts, a program that is run at its own path is the original.
func (in *Installations) CheckOriginal(pinned, original string) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.check(pinned, original)
}

// Copy returns an intact copy of an environment. It makes another only if a step has changed the last.
func (in *Installations) Copy(pinned string) (string, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if last := in.copies[pinned]; last != "" && in.check(pinned, last) == nil {
		return last, nil
	}
	parent, err := os.MkdirTemp(in.Dir, "environment-")
	if err != nil {
		return "", err
	}
	fresh := filepath.Join(parent, "root")
	if err := copyInput(pinned, fresh); err != nil {
		return "", err
	}
	if in.copies == nil {
		in.copies = map[string]string{}
	}
	in.copies[pinned] = fresh
	return fresh, in.check(pinned, fresh)
}

// check reads the files' content only if they look otherwise than the last time.
func (in *Installations) check(pinned, live string) error {
	key, now := [2]string{pinned, live}, sealOf(live)
	if in.seals[key] == now {
		return nil
	}
	if err := compare(pinned, live); err != nil {
		return fmt.Errorf("%w, and the process transport would use it; restore it, or use --transport sandbox", err)
	}
	if in.seals == nil {
		in.seals = map[[2]string]digest.Digest{}
	}
	in.seals[key] = now
	return nil
}

// compiled is where Python keeps what it derives from its sources, as it runs.
const compiled = "__pycache__"

// sealOf digests every entry's name, size and times. No program can write to a file and keep its time of change.
func sealOf(folder string) digest.Digest {
	digester := digest.SHA256.Digester()
	folder, _ = filepath.EvalSymlinks(folder) // compare reports one that is gone
	_ = filepath.WalkDir(folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() && entry.Name() == compiled {
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			fmt.Fprintln(digester.Hash(), name, info.Size(), info.ModTime().UnixNano(), changeTime(info))
		}
		return nil
	})
	return digester.Digest()
}

func compare(pinned, live string) error {
	isEnvironment := IsEnvironment(pinned)
	return filepath.WalkDir(pinned, func(name string, entry fs.DirEntry, err error) error {
		own := live + name[len(pinned):]
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == compiled:
			return fs.SkipDir
		case entry.IsDir() && isEnvironment && name != pinned: // at the top, a recipe excludes conda's caches
			return checkNothingAdded(name, own)
		case !entry.Type().IsRegular():
			return nil
		}
		want, err := digestOf(name)
		if err != nil {
			return err
		}
		if got, _ := digestOf(own); got != want {
			return fmt.Errorf("%s is not the file that the plan pinned", own)
		}
		return nil
	})
}

// checkNothingAdded is for environments, in which a new file, such as an Rprofile.site or a package, takes effect by being there.
func checkNothingAdded(pinned, live string) error {
	entries, _ := os.ReadDir(live) // the files that are missing are found one by one
	for _, entry := range entries {
		if _, err := os.Lstat(filepath.Join(pinned, entry.Name())); err != nil && entry.Name() != compiled && entry.Name() != ".git" {
			return fmt.Errorf("%s is not among the files that the plan pinned", filepath.Join(live, entry.Name()))
		}
	}
	return nil
}

func digestOf(name string) (digest.Digest, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return digest.SHA256.FromReader(file)
}
