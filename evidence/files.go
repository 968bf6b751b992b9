package evidence

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/userfile"
)

// streamsFolder holds streams beside the roles' folders. No role's name starts as it does.
const streamsFolder = "_streams"

// WriteFiles writes each case's output files to dir/ROLE/CASE/PATH, and each stream
// that is too long for a row to dir/_streams/ROLE/CASE.stdout or .stderr. It holds none
// in memory. No name and no link can lead them out of dir, which it makes only if it writes,
// and it replaces no file that custody did not write.
func (v *Verified) WriteFiles(dir string) (written WrittenFiles, err error) {
	out := &outputFolder{dir: dir}
	defer func() { err = errors.Join(err, out.close()) }()
	err = v.Rows(func(row *Row) error {
		run := path.Join(folderName(row.Role), folderName(row.Case))
		keep := func(source, name string, count *int) error {
			content, err := row.Open(source)
			switch {
			case errors.Is(err, record.ErrAbsent):
				return nil
			case errors.Is(err, record.ErrDigestOnly):
				written.DigestOnly++
				return nil
			case err != nil:
				return err
			}
			*count++
			return out.write(name, content)
		}
		for _, file := range row.Files {
			if err := keep(record.FilePrefix+file.Path, path.Join(run, path.Clean("/"+file.Path)), &written.Files); err != nil {
				return err
			}
		}
		for _, stream := range [...]string{record.Stdout, record.Stderr} {
			if _, blob, _ := row.Observation().Locate(stream); blob != nil {
				if err := keep(stream, path.Join(streamsFolder, run+"."+stream), &written.Streams); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return written, err
	}
	return written, v.writePrinted(out, &written)
}

// WrittenFiles counts what WriteFiles wrote, and what it could not since only its digest was kept.
type WrittenFiles struct{ Files, Streams, DigestOnly int }

// writePrinted writes what interrupted steps had printed, to _streams/ROLE/STEP.interrupted-N.stdout or .stderr.
func (v *Verified) writePrinted(out *outputFolder, written *WrittenFiles) error {
	for i, unit := range capture.UnfinishedUnits(v.Source.ledger, v.Trial) {
		for _, stream := range [...]string{record.Stdout, record.Stderr} {
			content, err := unit.Open(stream)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				return err
			}
			name := fmt.Sprintf("%s.interrupted-%d.%s", folderName(unit.Step.Name), i+1, stream)
			if err := out.write(path.Join(streamsFolder, folderName(unit.Step.Role), name), content); err != nil {
				return err
			}
			written.Streams++
		}
	}
	return nil
}

// outputFolder is made when its first file is.
type outputFolder struct {
	dir    string
	folder *userfile.Folder
}

// write copies content, and closes it.
func (f *outputFolder) write(name string, content io.ReadCloser) (err error) {
	defer content.Close()
	if f.folder == nil {
		if f.folder, err = userfile.OpenFolder(f.dir); err != nil {
			return err
		}
	}
	return f.folder.Write(name, func(w io.Writer) error {
		_, err := io.Copy(w, content)
		return err
	})
}

func (f *outputFolder) close() error {
	if f.folder == nil {
		return nil
	}
	return f.folder.Close()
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
