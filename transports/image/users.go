package image

import (
	"os"
	"path/filepath"

	"github.com/opencontainers/go-digest"

	"github.com/custody/custody/transports/userfile"
)

// AddUser notes that trials in the ledger at dir run on this store's images. One cache
// serves many ledgers, and whoever prunes it asks Users which of them to look in.
func (s *Store) AddUser(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	return userfile.Write(s.path("users", digest.FromString(dir).Encoded()), []byte(dir))
}

// Users lists the folders that AddUser noted.
func (s *Store) Users() (dirs []string, err error) {
	entries, err := readDirIfAny(s.path("users"))
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		dir, err := os.ReadFile(s.path("users", entry.Name()))
		if err != nil {
			return nil, err
		}
		dirs = append(dirs, string(dir))
	}
	return dirs, nil
}
