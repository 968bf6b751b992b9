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

// streamOf may be kept, since it holds nothing else that the run printed or asked.
func streamOf(row *replay.Row, name string) output {
	o := *row.Observation
	o.Files, o.Model, o.Calls = nil, nil, nil
	if name == record.Stdout {
		o.Stderr = ""
	} else {
		o.Stdout = ""
	}
	return output{name, row.Role + " on " + row.Case, func() (io.ReadCloser, error) { return o.Open(name) }}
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

func (o output) text() (string, error) {
	var content []byte
	err := o.read(func(r io.Reader) (err error) {
		content, err = readValue(r)
		return err
	})
	if err != nil {
		return "", o.cannotBeRead(err)
	}
	return string(content), nil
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
