package ledger

import (
	"fmt"
	"io/fs"
)

// PaperIndex is the first file of a paper's bundle.
const PaperIndex = "paper.json"

// Collection is a tar that holds bundles among its files, as a paper's does. It is read in place, under the rules for a bundle.
type Collection struct{ files *archive }

// OpenCollection indexes the tar at name. CheckName refuses the files that it may not hold.
func OpenCollection(name string, checkName func(string) error) (*Collection, error) {
	files, err := indexArchive(name, nil, checkName)
	return &Collection{files}, err
}

// Names lists its files in order.
func (c *Collection) Names() (names []string) {
	for _, m := range c.files.members {
		names = append(names, m.name)
	}
	return names
}

// Read returns a file of at most limit bytes.
func (c *Collection) Read(name string, limit int64) ([]byte, error) {
	return readLimited(c.files, name, limit)
}

// Bundle opens one of its files as OpenBundle would.
func (c *Collection) Bundle(name string) (*Bundle, error) {
	i, found := c.files.search(name)
	if !found {
		return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	return openArchive(c.files.path, &c.files.members[i])
}
