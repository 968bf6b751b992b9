package scanners

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"deps.dev/util/pypi"
	"github.com/go-json-experiment/json"

	"github.com/custody/custody/transports/userfile"
)

const (
	maxDatabaseBytes = 1 << 30
	maxAdvisoryBytes = 16 << 20
)

// Database is an OSV database for PyPI.
type Database struct {
	Zip []byte
	// Package at Version is a release that one of its advisories affects.
	Package, Version string
}

// ReadDatabase reads OSV's all.zip, a folder that holds it where OSV-Scanner keeps it, or a folder of advisories.
// Its errors name no host path, since they go into the plan.
func ReadDatabase(name string) (*Database, error) {
	data, err := findZip(name)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, failed.Err
	} else if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	// Every advisory is read, because OSV-Scanner passes over one that is damaged.
	database := &Database{Zip: data}
	for _, member := range archive.File {
		if path.Ext(member.Name) == ".json" {
			if err := database.read(member); err != nil {
				return nil, fmt.Errorf("%.100q is no OSV advisory: %w", member.Name, err)
			}
		}
	}
	if database.Package == "" {
		return nil, errors.New("it holds no advisory for PyPI")
	}
	return database, nil
}

func findZip(name string) ([]byte, error) {
	for _, beneath := range []string{"", "osv-scalibr/PyPI/all.zip", "osv-scanner/PyPI/all.zip", "PyPI/all.zip", "all.zip"} {
		file := filepath.Join(name, beneath)
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
			if info.Size() > maxDatabaseBytes {
				return nil, errors.New("it is larger than 1 GiB")
			}
			return os.ReadFile(file)
		}
	}
	entries, err := os.ReadDir(name)
	if err != nil {
		return nil, err
	}
	// The archive has no times and no compression, so its digest depends on the advisories alone.
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		text, err := os.ReadFile(filepath.Join(name, entry.Name()))
		if err == nil {
			text, err = userfile.Text(entry.Name(), text)
		}
		if err != nil {
			return nil, err
		}
		member, err := archive.CreateHeader(&zip.FileHeader{Name: entry.Name()})
		if err == nil {
			_, err = member.Write(text)
		}
		if err != nil {
			return nil, err
		}
	}
	err = archive.Close()
	return data.Bytes(), err
}

func (d *Database) read(member *zip.File) error {
	content, err := member.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	var advisory struct {
		Withdrawn string     `json:"withdrawn"`
		Affected  []affected `json:"affected"`
	}
	if err := json.UnmarshalRead(io.LimitReader(content, maxAdvisoryBytes), &advisory); err != nil || d.Package != "" || advisory.Withdrawn != "" {
		return err
	}
	for _, affected := range advisory.Affected {
		versions := affected.Versions
		for _, span := range affected.Ranges {
			if span.Type == "ECOSYSTEM" && len(span.Events) > 0 {
				versions = append(versions, span.Events[0].Introduced)
			}
		}
		name := affected.Package.Name
		if affected.Package.Ecosystem == "PyPI" && len(versions) > 0 && IsRelease(name, versions[0]) && name == pypi.CanonPackageName(name) {
			d.Package, d.Version = name, versions[0]
		}
	}
	return nil
}
