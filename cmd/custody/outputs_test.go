//go:build linux

package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/custody/custody/ledger"
)

// declare adds keys to the workbench's last case.
func (w workbench) declare(keys string) { w.write("r.toml", w.read("r.toml")+keys+"\n") }

// bytesIn adds up the files beneath a folder.
func (w workbench) bytesIn(dir string) (total int64) {
	_ = filepath.WalkDir(filepath.Join(w.dir, dir), func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil // it may have gone meanwhile
		}
		if info, err := entry.Info(); err == nil {
			total += info.Size()
		}
		return nil
	})
	return total
}

// No command may take as much memory as one output has bytes. cmd/bench has the full size.
func TestLargeOutputsAreNeverHeldInMemory(t *testing.T) {
	const size = 128 << 20
	w := newWorkbench(t, fmt.Sprintf(`truncate -s %d big.bin; yes "a line of the log" | head -c %[1]d; cat $CUSTODY_INPUTS/data`, size), 1)
	w.declare(`outputs = ["big.bin"]`)
	w.avoidRaceDetector()
	run := func(code int, text string, args ...string) {
		t.Helper()
		p := w.start(args...)
		if peak := peakMiB(p.Process.Pid); peak >= size>>20 {
			t.Errorf("%v took %d MiB", args, peak)
		}
		w.expect(p, code, text)
	}
	run(0, "passed 1", "run", "r.toml", "--trial", "t")
	run(0, fmt.Sprintf(`"size":%d}`, size+len("pinned")), "show", "t", "--rows")
	run(0, "t.custody", "export", "t", "--out", "t.custody", "--with-inputs")
	run(0, "t.html", "report", "t.custody", "--out", "t.html")
	run(0, "wrote 1 long", "replay", "t.custody", "--out", "out")
	run(0, "the same", "reproduce", "t.custody")
	run(0, "Nothing was executed", "run", "--continue-from", "t", "--trial", "adopted")
	if got := w.bytesIn("out/sh") + w.bytesIn("out/_streams"); got != 2*size+int64(len("pinned")) {
		t.Errorf("replay wrote %d bytes", got)
	}
	w.write("data", "edited")
	run(0, "passed 1", "run", "r.toml", "--trial", "u")
	run(0, "edited", "diff", "t", "u")
}

func TestAKilledRunKeepsWhatItHadPrinted(t *testing.T) {
	t.Parallel()
	// The second case is in the midst of a long log, after a first that has finished.
	const script = `[ $1 = c0 ] || [ -e $2/gate ] || { head -c 3000000 /dev/zero; printf '\nepoch 7\n'; echo warned >&2; sleep 600; }`
	// Under nohup, custody would inherit that SIGHUP is ignored. A handler is not inherited.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGHUP} {
		w := newWorkbench(t, script, 2)
		run := []string{"run", "r.toml", "--trial", "t", "--jobs", "1", "--transport", "process"}
		p := w.start(run...)
		w.waitUntil("all is printed", func() bool {
			found, _ := filepath.Glob(w.dir + "/.custody/locks/t.unfinished/printed/*.stderr")
			return len(found) > 0 && w.bytesIn(".custody/locks/t.unfinished/printed") > 3000000+int64(len("\nepoch 7\n"))
		})
		shown := w.start("show", "t")
		w.expect(shown, 2, "s: case sh c1\n  stdout (2.9 MiB) ends:")
		if text := w.read(shown.log); !strings.Contains(text, "t of r: running for") || strings.Contains(text, "nterrupted") {
			t.Errorf("show does not say that it runs:\n%s", text)
		}
		w.expect(w.start("log"), 0, "running for")

		w.check(p.Process.Signal(signal))
		w.expect(p, -1, "")
		w.expect(w.start("log"), 0, " open ")
		w.expect(w.start("show", "t"), 2, "Interrupted: case sh c1")
		w.write("gate", "")
		w.expect(w.start(run...), 2, "interrupted 1, observations 1, passed 1")
		if litter := w.bytesIn(".custody/locks"); litter > 0 {
			t.Errorf("%d bytes are left beside the trial", litter)
		}
		w.expect(w.start("export", "t", "--out", "t.custody"), 0, "")
		w.expect(w.start("show", "t.custody"), 2, "    epoch 7\n  stderr (7 B) ends:\n    warned\n")
		w.expect(w.start("replay", "t.custody", "--out", "out"), 2, "")
		if got := w.read("out/_streams/sh/c1.interrupted-1.stdout"); got != string(make([]byte, 3000000))+"\nepoch 7\n" {
			t.Errorf("replay wrote %d other bytes", len(got))
		}
		w.expect(w.start("run", "--continue-from", "t", "--transport", "process"), 0, "passed 2")
	}
}

func TestAKillAmidAUnitsFilesLeavesNoneOfThem(t *testing.T) {
	t.Parallel()
	w := newWorkbench(t, `head -c 1000000 /dev/urandom >f; [ $1 = c0 ] || { touch $2/reached; sleep 600; }`, 0)
	w.write("r.toml", strings.Replace(w.read("r.toml"), "batch = 1", "batch = 2", 1))
	w.declare(fmt.Sprintf("[[case]]\nname = '{n}'\nmatrix = { n = ['c0', 'c1'] }\nargs = ['{n}', %q]\noutputs = ['f']", w.dir))
	run := []string{"run", "r.toml", "--trial", "t", "--transport", "process"}
	p := w.start(run...)
	w.waitUntil("the first file has arrived", func() bool {
		_, err := os.Stat(filepath.Join(w.dir, "reached"))
		return err == nil && w.bytesIn(".custody") > 1000000
	})
	w.check(p.Process.Kill())
	w.expect(p, -1, "")
	w.expect(w.start(run...), 2, "interrupted 2")
	if left := w.bytesIn(".custody"); left > 100000 || w.verify("t").Trial.Status() != ledger.StatusIncomplete {
		t.Errorf("the ledger holds %d bytes", left)
	}
}

func TestAOneOffCommandIsShownAsItPrints(t *testing.T) {
	t.Parallel()
	w, gate := workbench{t, t.TempDir()}, filepath.Join(t.TempDir(), "gate")
	p := w.start("run", "--transport", "process", "--", "sh", "-c", `printf '10%%\r20%%\033[2J'; until [ -e $0 ]; do sleep 0.02; done; printf 'done \303'; sleep 0.1; printf '\251'`, gate)
	w.waitUntil("its output is shown", func() bool { return strings.Contains(w.read(p.log), "10%\r20%") })
	w.check(os.WriteFile(gate, nil, 0o644))
	w.expect(p, 0, "resume\n10%\r20%\\x1b[2Jdone é\n\noutcome")
}
