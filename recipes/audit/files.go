package audit

import (
	"path/filepath"

	"github.com/custody/custody/transports/userfile"
)

const (
	// maxOperatorFile bounds the small files that an operator writes.
	maxOperatorFile = 16 << 20
	// maxToolFile bounds what a program wrote: a report, an SBOM, a result.
	maxToolFile = 256 << 20
)

func readOperatorFile(name string) (userfile.TOML, error) {
	text, err := userfile.Read(name, maxOperatorFile)
	return userfile.TOML{Name: name, Text: text}, err
}

// beside resolves a path that is written in file.
func beside(file userfile.TOML, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(file.Name), name)
}
