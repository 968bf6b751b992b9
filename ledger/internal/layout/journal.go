package layout

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/opencontainers/go-digest"
)

// JournalEnd is where the next line of a journal goes.
type JournalEnd struct {
	// Offset follows the last whole line, whose digest is Head.
	Offset int64
	Head   digest.Digest
	Torn   bool
}

// WalkJournal checks the chain of digests, and visits each whole line. It decodes none, which takes twenty times as long.
func WalkJournal(text io.Reader, visit func(number int, line []byte) error) (JournalEnd, error) {
	end := JournalEnd{Head: digest.FromBytes(nil)}
	lines := bufio.NewReaderSize(text, MaxSmallFileBytes)
	// link is how a line names the one before it. Its digits are written in place, since there may be a million lines.
	const key = `,"previous":"`
	link := []byte(key + end.Head)
	for number := 1; ; number++ {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			return end, fmt.Errorf("journal line %d: longer than %d bytes", number, MaxSmallFileBytes)
		}
		if errors.Is(err, io.EOF) {
			end.Head, end.Torn = digest.Digest(link[len(key):]), len(line) > 0
			return end, nil
		}
		if err != nil {
			return end, err
		}
		end.Offset += int64(len(line))
		line = WithoutCarriageReturns(line)
		if err := visit(number, line); err != nil {
			return end, err
		}
		if !bytes.Contains(line, link) {
			return end, fmt.Errorf("journal line %d does not follow the line before it: a line was changed or removed", number)
		}
		sum := sha256.Sum256(line)
		hex.Encode(link[len(link)-2*len(sum):], sum[:])
	}
}

// WithoutCarriageReturns undoes a checkout's conversion of line ends in a file that has a digest to
// prove the result. A ledger that shares its folder has no .gitattributes to prevent it.
func WithoutCarriageReturns(text []byte) []byte {
	if !bytes.Contains(text, []byte("\r\n")) {
		return text
	}
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
}

// JournalPath is that of the journal of the ledger in dir.
func JournalPath(dir string) string { return filepath.Join(dir, BundleJournal) }

// BrokenJournal says what to do about the journal of the ledger in dir.
func BrokenJournal(dir string, err error) error {
	return fmt.Errorf("%s: %w; restore it, or use another --ledger", dir, err)
}
