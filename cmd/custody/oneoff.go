package main

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/custody/custody/capture/observer"
	"github.com/custody/custody/evidence"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// warnUnlikeShell says where a one-off command gets something else than the shell would have given it.
func (a *app) warnUnlikeShell(argv []string, image string) {
	if in, err := os.Stdin.Stat(); err == nil && (in.Mode()&fs.ModeNamedPipe != 0 || in.Mode().IsRegular() && in.Size() > 0) {
		a.warn("standard input does not reach the command; put it in a file in this folder")
	}
	if here, err := os.Getwd(); err == nil && slices.ContainsFunc(argv, func(arg string) bool { return strings.Contains(arg, here+"/") }) {
		a.warn("the command runs in a copy of this folder, so give the paths in it without " + here + "/")
	}
	program := argv[0]
	if strings.Contains(program, "/") || image != "" && image != record.Host {
		return
	}
	if own, err := exec.LookPath(program); err == nil && !slices.Contains(filepath.SplitList(observer.HostPath), filepath.Dir(own)) {
		a.warn(fmt.Sprintf("your shell's %s is %s, but the command's is looked for in /usr; name one in this folder by its relative path", program, own))
	}
}

// printStreams shows what a one-off command printed, and how it ended.
func (a *app) printStreams(result *replay.Result) error {
	echo := func(w io.Writer, text string) {
		for line := range strings.Lines(text) {
			cells := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
			for i, cell := range cells {
				cells[i] = safe(cell)
			}
			fmt.Fprintln(w, strings.Join(cells, "\t"))
		}
	}
	return (&evidence.Verified{Result: result}).Rows(func(row *evidence.Row) error {
		stdout, stderr := row.Streams()
		if blocker := row.BlockedBy(); blocker != nil {
			stderr = string(blocker.Stderr)
		}
		echo(a.stdout, stdout)
		echo(a.stderr, stderr)
		echo(a.stderr, row.Note)
		a.printf("\n")
		a.table([][]string{{"outcome", tableRow(row)[2]}})
		return nil
	})
}
