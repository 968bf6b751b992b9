package evidence

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/capture/lineage"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/userfile"
)

// WriteFiles writes each case's output files to dir/ROLE/CASE/PATH, and each stream
// that is too long for a row to dir/_streams/ROLE/CASE.stdout or .stderr. It holds none
// in memory. No name and no link can lead them out of dir, which it makes only if it writes,
// and it replaces no file that custody did not write.
func (v *Verified) WriteFiles(dir string) (WrittenFiles, error) { return v.writeFiles(dir, v.Rows) }

// WriteCSVAndFiles is WriteCSV and WriteFiles in one reading of the trial.
func (v *Verified) WriteCSVAndFiles(table io.Writer, dir string) (WrittenFiles, error) {
	return v.writeFiles(dir, func(visit func(*Row) error) error { return v.writeCSV(table, visit) })
}

func (v *Verified) writeFiles(dir string, rows func(visit func(*Row) error) error) (written WrittenFiles, err error) {
	out := &outputFolder{dir: dir}
	defer func() { err = errors.Join(err, out.close()) }()
	err = rows(func(row *Row) error {
		for source, name := range lineage.LayOut(row.Role, row.Case, row.Observation()) {
			content, err := row.Open(source)
			switch {
			case errors.Is(err, record.ErrDigestOnly):
				written.DigestOnly++
				continue
			case err != nil:
				return err
			case strings.HasPrefix(source, record.FilePrefix):
				written.Files++
			default:
				written.Streams++
			}
			if err := out.write(name, content); err != nil {
				return err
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
			name := fmt.Sprintf("%s.interrupted-%d.%s", lineage.FolderName(unit.Step.Name), i+1, stream)
			if err := out.write(path.Join(lineage.StreamsFolder, lineage.FolderName(unit.Step.Role), name), content); err != nil {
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
