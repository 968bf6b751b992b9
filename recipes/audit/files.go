package audit

import (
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
