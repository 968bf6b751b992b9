package userfile

import (
	"bytes"
	"io"
	"os"
	"slices"
)

// markedBytes is how far into a file the mark of its maker is looked for.
const markedBytes = 64 << 10

// ForeignError says that writing would replace a file that custody did not write.
type ForeignError struct{ Path string }

func (e *ForeignError) Error() string {
	return e.Path + " exists, and is not as custody wrote it; remove it or choose another --out"
}

// CheckOwn refuses a file that holds anything but custody's earlier output, which
// it knows by one of the marks near its start. An absent or empty file is no loss.
func CheckOwn(path string, marks ...string) error {
	return CheckReplaceable(path, func(file *io.SectionReader) bool {
		head, _ := io.ReadAll(io.LimitReader(file, markedBytes)) // what cannot be read has no mark
		return slices.ContainsFunc(marks, func(mark string) bool { return bytes.Contains(head, []byte(mark)) })
	})
}

// CheckReplaceable is CheckOwn where isOwn judges the file.
func CheckReplaceable(path string, isOwn func(*io.SectionReader) bool) error {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return nil // what else is wrong with the path, writing finds
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if !isOwn(io.NewSectionReader(file, 0, info.Size())) {
		return &ForeignError{path}
	}
	return nil
}
