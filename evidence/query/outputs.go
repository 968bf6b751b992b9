package query

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/custody/custody/evidence/query/internal/engine"
	"github.com/custody/custody/ledger"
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
		return io.NopCloser(strings.NewReader(string(row.Observation.Stdout))), nil
	}}
}

// filesOf leaves out the files that the run was meant to write and did not, which its verdict tells of.
func filesOf(w writer, result *replay.Result) []output {
	var files []output
	for _, file := range w.files {
		if file.Problem != "" {
			continue
		}
		files = append(files, output{file.Path, w.name, func() (io.ReadCloser, error) {
			data, err := result.Trial.Blob(ledger.Digest(file.Digest))
			return io.NopCloser(bytes.NewReader(data)), err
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
