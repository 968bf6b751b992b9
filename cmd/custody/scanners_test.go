package main

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/rogpeppe/go-internal/testscript"
)

// TestScanners runs the real Semgrep and OSV-Scanner. $SCANNERS is a cache that holds their images,
// and each script's own cache stays empty, as on a machine with no scanner.
func TestScanners(t *testing.T) {
	t.Parallel()
	cache := os.Getenv("CUSTODY_TEST_SCANNERS")
	if cache == "" {
		lacking(t, "CUSTODY_TEST_SCANNERS, a cache into which `make image-semgrep image-osv` has imported")
	}
	params := toolParams(t, "testdata/scanners")
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("SCANNERS", cache)
		return setup(env)
	}
	testscript.Run(t, params)
}

func TestPatches(t *testing.T) {
	t.Parallel()
	if exec.Command("/usr/bin/dpkg-query", "--status", "python3-pytest").Run() != nil {
		lacking(t, "Debian's python3-pytest")
	}
	testscript.Run(t, toolParams(t, "testdata/patches"))
}

func toolParams(t *testing.T, dir string) testscript.Params {
	t.Helper()
	params := scriptParams(t, dir)
	params.Cmds["stored"] = stored
	params.Condition = func(string) (bool, error) { return os.Getuid() == 0, nil } // [superuser]
	return params
}

// stored requires a text to be in some file beneath the folders, packets included: ! stored TEXT .custody
func stored(ts *testscript.TestScript, negated bool, args []string) {
	decoder, err := zstd.NewReader(nil)
	ts.Check(err)
	defer decoder.Close()
	var holders []string
	for _, dir := range args[1:] {
		ts.Check(filepath.WalkDir(ts.MkAbs(dir), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			data, err := os.ReadFile(path)
			if err == nil && strings.Contains(filepath.ToSlash(path), "/packets/") {
				data, err = decoder.DecodeAll(data, nil)
			}
			if bytes.Contains(data, []byte(args[0])) {
				holders = append(holders, path)
			}
			return err
		}))
	}
	if negated == (len(holders) > 0) {
		ts.Fatalf("%q is stored in %q", args[0], holders)
	}
}
