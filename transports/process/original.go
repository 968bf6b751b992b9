package process

import (
	_ "crypto/sha256" // for digest
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/opencontainers/go-digest"
)

// CheckOriginal requires each file of a pinned copy to be the same at the path from which it
// was taken. With no mounts, a program that is run at its own path is the original.
func CheckOriginal(pinned, original string) error {
	return filepath.WalkDir(pinned, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		want, err := digestOf(name)
		if err != nil {
			return err
		}
		live := original + name[len(pinned):]
		if got, _ := digestOf(live); got != want {
			return fmt.Errorf("%s is not the file that the plan pinned, and the process transport would use it; restore it, or use --transport sandbox", live)
		}
		return nil
	})
}

func digestOf(name string) (digest.Digest, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return digest.SHA256.FromReader(file)
}
