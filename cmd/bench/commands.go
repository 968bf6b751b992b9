package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// readers are the commands that take a trial, which stands where TRIAL does.
var readers = []string{
	"verify TRIAL",
	"show TRIAL",
	"show TRIAL --rows",
	"show TRIAL --format csv",
	"compare TRIAL",
	"diff TRIAL TRIAL",
	"unpack TRIAL --out out",
	"export TRIAL --out out",
	"report TRIAL --out out.html",
	"sign TRIAL --key custody.key",
}

// commands times each of them on a small trial, and on two large ones of which one has ten times the rows.
func (b *bench) commands() (rows []row, err error) {
	if _, err := os.Stat(filepath.Join(b.dir, "custody.key")); err != nil {
		if _, _, err := b.execute(b.custody, "keygen"); err != nil {
			return nil, err
		}
	}
	for _, command := range readers {
		times, err := b.atThreeSizes(min(b.rounds, 3), million, func(trial string, _ int) error {
			if err := os.RemoveAll(filepath.Join(b.dir, "out")); err != nil {
				return err
			}
			_, _, err := b.execute("sh", "-c", `"$0" `+strings.ReplaceAll(command, "TRIAL", trial)+" >/dev/null", b.custody)
			return err
		})
		if err != nil {
			return nil, err
		}
		name, _, _ := strings.Cut(strings.ReplaceAll(command, " TRIAL", ""), " --out")
		rows = append(rows, atMost(12, fmt.Sprintf("`%s`, 1,000,000 rows (20 rows: %s)", name, seconds(times[2])), times[0], "100,000", times[1]))
	}
	return rows, nil
}
