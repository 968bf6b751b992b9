package lineage

import (
	"fmt"
	"iter"
	"path"
	"strings"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// StreamsFolder holds streams beside the roles' folders. No role's name starts as it does.
const StreamsFolder = "_streams"

// runFolder holds the output files of one role on one case.
func runFolder(role, name string) string { return FolderName(role) + "/" + FolderName(name) }

// LayOut gives each of a run's output files its path, ROLE/CASE/PATH, and each stream
// that is too long for a row _streams/ROLE/CASE.stdout or .stderr. It yields sources for Observation.Open.
func LayOut(role, name string, o *record.Observation) iter.Seq2[string, string] {
	return func(yield func(source, path string) bool) {
		if o == nil {
			return
		}
		for _, file := range o.Files {
			if file.Problem == "" && !yield(record.FilePrefix+file.Path, runFolder(role, name)+path.Clean("/"+file.Path)) {
				return
			}
		}
		for _, stream := range [...]string{record.Stdout, record.Stderr} {
			if _, blob, _ := o.Locate(stream); blob != nil && !yield(stream, StreamsFolder+"/"+runFolder(role, name)+"."+stream) {
				return
			}
		}
	}
}

// FolderName spells a name with %XX for what a file system could refuse or act on.
func FolderName(name string) string {
	const longest = 200
	var out strings.Builder
	for i, b := range []byte(name) {
		if b < ' ' || strings.IndexByte("%/\\:*?\"<>|\x7f", b) >= 0 || (b == '.' || b == ' ') && (i == 0 || i == len(name)-1) {
			fmt.Fprintf(&out, "%%%02X", b)
		} else {
			out.WriteByte(b)
		}
	}
	if out.Len() > longest {
		return strings.ToValidUTF8(out.String()[:longest], "") + "~" + ledger.Sum([]byte(name)).Encoded()[:16]
	}
	return out.String()
}
