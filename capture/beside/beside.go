// Package beside holds what a trial keeps beside its plan, for its readers: the recipe as it was
// written, the tables that it names, and the versions of the tools.
//
// The receipt lists these files, so a signature covers them. They are still the author's own
// word: no verdict rests on them, and verification does not plan the recipe again.
package beside

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/zstd"

	"github.com/custody/custody/ledger"
)

// The files, each of which a trial may lack.
const (
	RecipeFile = ledger.RecipeFile
	TablesFile = ledger.TablesFile
	ToolsFile  = ledger.ToolsFile
)

// MaxTablesBytes bounds a recipe's tables together, unpacked.
const MaxTablesBytes = 1 << 30

// Tools is ToolsFile.
type Tools struct {
	// System is the image's. That of the host is in each unit's conditions.
	System string `json:"system,omitzero"`
	Tools  []Tool `json:"tools"`
}

// Tool is a program that the plan starts. What is not known of it is empty.
type Tool struct {
	Name    string `json:"name"`
	Version string `json:"version,omitzero"`
	Package string `json:"package,omitzero"`
}

// Read returns one of the files, or nil.
func Read(trial *ledger.Trial, name string) ([]byte, error) {
	file := trial.File(name)
	if file.Path == "" {
		return nil, nil
	}
	var content bytes.Buffer
	open := func() (io.ReadCloser, error) { return trial.FS().Open(name) }
	err := ledger.Member{File: file, Open: open}.CopyTo(&content)
	return content.Bytes(), err
}

// ToolsOf reads a trial's ToolsFile. It is empty if there is none.
func ToolsOf(trial *ledger.Trial) (tools Tools, _ error) {
	data, err := Read(trial, ToolsFile)
	if data == nil || err != nil {
		return tools, err
	}
	if err := json.Unmarshal(data, &tools); err != nil {
		return tools, fmt.Errorf("%s: %w", ToolsFile, err)
	}
	return tools, nil
}

// Table is a file of cases.
type Table struct {
	// Written is its path as the stored recipe has it. Name is the file's, which differs where it was rewritten as JSON Lines.
	Written, Name string
	Size          int64
	Content       io.Reader
}

// PackTables returns TablesFile, a tar in zstd.
func PackTables(tables []Table) ([]byte, error) {
	var packed bytes.Buffer
	compressor, err := zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	archive := tar.NewWriter(compressor)
	for _, table := range tables {
		header := &tar.Header{Name: table.Name, Size: table.Size, Mode: 0o644, ModTime: time.Unix(0, 0), PAXRecords: map[string]string{writtenKey: table.Written}}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := io.Copy(archive, table.Content); err != nil {
			return nil, fmt.Errorf("the table %s: %w", table.Written, err)
		}
	}
	err = errors.Join(archive.Close(), compressor.Close())
	return packed.Bytes(), err
}

const writtenKey = "CUSTODY.table"

// EachTable visits the tables that a trial keeps.
func EachTable(trial *ledger.Trial, visit func(Table) error) error {
	data, err := Read(trial, TablesFile)
	if data == nil || err != nil {
		return err
	}
	plain, err := zstd.NewReader(bytes.NewReader(data), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(8<<20))
	if err != nil {
		return err
	}
	defer plain.Close()
	archive := tar.NewReader(io.LimitReader(plain, 2*MaxTablesBytes))
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil && (header.Typeflag != tar.TypeReg || header.Size > MaxTablesBytes) {
			err = fs.ErrInvalid
		}
		if err != nil {
			return fmt.Errorf("%s: %w", TablesFile, err)
		}
		if err := visit(Table{header.PAXRecords[writtenKey], header.Name, header.Size, archive}); err != nil {
			return err
		}
	}
}
