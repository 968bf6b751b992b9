package evidence

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/custody/custody/ledger"
)

// MayHoldFiles is false for a trial whose cases left no output file.
func (v *Verified) MayHoldFiles() bool {
	return slices.ContainsFunc(v.Trial.Units(), func(u *ledger.Unit) bool { return u.Packet != nil && len(u.Packet.Blobs) > 0 })
}

// WriteFiles writes each case's output files to dir/ROLE/CASE/PATH, one at a
// time, and counts them. No name and no link can lead them out of dir.
func (v *Verified) WriteFiles(dir string) (count int, err error) {
	if !v.MayHoldFiles() {
		return 0, nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return 0, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return 0, err
	}
	defer root.Close()
	err = v.Rows(func(row *Row) error {
		for _, file := range row.Files {
			if file.Problem != "" {
				continue
			}
			data, err := v.Trial.Blob(ledger.Digest(file.Digest))
			if err != nil {
				return err
			}
			name := path.Join(folderName(row.Role), folderName(row.Case), path.Clean("/"+file.Path))
			if err = root.MkdirAll(path.Dir(name), 0o755); err == nil {
				err = root.WriteFile(name, data, 0o644)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", dir, err)
			}
			count++
		}
		return nil
	})
	return count, err
}

// folderName spells a name with %XX for what a file system could refuse or act on.
func folderName(name string) string {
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
