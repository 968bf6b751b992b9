package main

import (
	"bufio"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/findings"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/lazy"
	"github.com/custody/custody/transports/userfile"
)

// outputMarks knows an audit's files from a user's of the same names, by how they begin.
var outputMarks = map[string]func() *regexp.Regexp{
	"report.md": lazy.Regexp(`^# (?:(?:Security audit|Attack surface): (?:complete|partial|failed)|` +
		`Impact: \d+ of \d+ deployments are affected, and \d+ may be|The fix \w+ runs in \d+ of \d+ deployments)\r?\n`),
	"result.json":  lazy.Regexp(`^\{\s*"schema": "custody/audit-`),
	"result.sarif": lazy.Regexp(`"driver": \{[^{]*"name": "custody"`),
}

// checkMarked refuses a folder in which an audit's files would replace someone's work.
func checkMarked(dir string, names ...string) error {
	for _, name := range names {
		mark := outputMarks[name]
		err := userfile.CheckReplaceable(filepath.Join(dir, name), func(file *io.SectionReader) bool {
			return mark().MatchReader(bufio.NewReader(file))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// writeOutputs writes a workflow's files, unless one of them would replace a file that is not custody's.
func (a *app) writeOutputs(dir string, trial *replay.Result) (err error) {
	outputs, err := findings.Files(trial)
	if err != nil {
		return err
	}
	if err := evidence.CheckOutside(dir); err != nil {
		return err
	}
	folder, err := userfile.OpenFolder(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, folder.Close()) }()
	names := slices.Sorted(maps.Keys(outputs))
	for _, name := range names {
		if outputMarks[name] != nil {
			err = checkMarked(dir, name)
		} else {
			err = folder.Check(name, ledger.Sum(outputs[name]))
		}
		if err != nil {
			return err
		}
	}
	for _, name := range names {
		if outputMarks[name] != nil {
			err = folder.WriteMarked(name, outputs[name])
		} else {
			err = folder.Write(name, userfile.Content(outputs[name]))
		}
		if err != nil {
			return err
		}
		a.say("wrote %s", filepath.Join(dir, name))
	}
	return nil
}
