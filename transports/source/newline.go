package source

import (
	"bytes"
	"crypto/sha256"
	"io"
)

// maxText bounds the files that are examined for converted line endings. The
// diagnosis is a courtesy, and must not delay the refusal of a wrong archive.
const maxText = 32 << 20

// convertedLineEndings names the conversion that would have turned the pinned
// file into this one, or returns "" when there is none.
func convertedLineEndings(file *io.SectionReader, pin Pin) string {
	if file.Size() > maxText {
		return ""
	}
	text, err := io.ReadAll(file)
	if err != nil {
		return ""
	}
	matches := func(candidate []byte) bool {
		sum := sha256.Sum256(candidate)
		return !bytes.Equal(candidate, text) && compareDigest(sum[:], pin) == nil
	}
	unix := bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	switch {
	case matches(unix):
		return "LF to CRLF"
	case matches(bytes.ReplaceAll(unix, []byte("\n"), []byte("\r\n"))):
		return "CRLF to LF"
	}
	return ""
}
