package propose

import (
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/transform"

	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/recipes/audit/internal/snapshot"
	"github.com/custody/custody/recipes/python"
)

// pythonNames turns Python's own names for encodings into registered ones.
var pythonNames = strings.NewReplacer(
	"latin-", "latin", "iso8859-", "iso-8859-", "shift-jis", "shift_jis", "shiftjis", "shift_jis", "cp932", "shift_jis", "mskanji", "shift_jis",
	"eucjp", "euc-jp", "ujis", "euc-jp", "euckr", "euc-kr", "cp949", "euc-kr", "uhc", "euc-kr", "cp936", "gbk", "euc-cn", "gbk", "cp950", "big5",
	"big5hkscs", "big5", "cp874", "windows-874", "mac-roman", "macintosh", "mac-cyrillic", "x-mac-cyrillic",
)

// declaredEncoding returns the decoder that a Python file's coding line asks for. Without one that is known, the bytes stay as they are.
func declaredEncoding(file snapshot.File) transform.Transformer {
	start := file.Data[:min(len(file.Data), 512)]
	name := python.DeclaredEncoding(start)
	if name == "" || !(judge.Source{Path: file.Path, Text: string(start)}).IsPython() {
		return transform.Nop
	}
	name = pythonNames.Replace(strings.ReplaceAll(strings.ToLower(name), "_", "-"))
	if strings.HasPrefix(name, "utf") || strings.Contains(name, "ascii") {
		return transform.Nop
	}
	// The web's index takes Latin-1 for Windows-1252, so it comes second.
	if encoding, err := ianaindex.IANA.Encoding(name); err == nil && encoding != nil {
		return encoding.NewDecoder()
	}
	if encoding, err := htmlindex.Get(name); err == nil {
		return encoding.NewDecoder()
	}
	return transform.Nop
}
