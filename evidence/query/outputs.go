package query

import (
	"fmt"
	"io"

	"github.com/custody/custody/evidence/query/internal/engine"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// output is a stream or a file that a run wrote.
type output struct {
	path string
	// of names the run, for messages.
	of   string
	open func() (io.ReadCloser, error)
}

func stdoutOf(row *replay.Row) output {
	return output{"stdout", row.Role + " on " + row.Case, func() (io.ReadCloser, error) {
		return row.Observation.Open(record.Stdout)
	}}
}

// filesOf leaves out the files that the run was meant to write and did not, which its verdict tells of.
func filesOf(w writer) []output {
	var files []output
	for _, file := range w.files.Files {
		if file.Problem != "" {
			continue
		}
		files = append(files, output{file.Path, w.name, func() (io.ReadCloser, error) {
			return w.files.Open(record.FilePrefix + file.Path)
		}})
	}
	return files
}

func (o output) read(use func(io.Reader) error) error {
	content, err := o.open()
	if err != nil {
		return err
	}
	defer content.Close()
	return use(content)
}

func (o output) cannotBeRead(why error) error {
	return fmt.Errorf("%q of %s cannot be read: %w", o.path, o.of, why)
}

var errTooLarge = fmt.Errorf("one value may take %d MiB", engine.MaxValueBytes>>20)

// readValue reads what must fit in one cell.
func readValue(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, engine.MaxValueBytes+1))
	if len(data) > engine.MaxValueBytes {
		return nil, errTooLarge
	}
	return data, err
}
