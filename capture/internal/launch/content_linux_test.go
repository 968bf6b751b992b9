package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/custody/custody/oracle/record"
)

// gather runs a unit, and spells each step as its end, its streams and its files. Long content is given by its size.
func (r *rig) gather(t *testing.T, u Unit) (steps []string) {
	t.Helper()
	content := map[string][]byte{}
	u.Content = func(_ int, source string, piece []byte) error {
		content[source] = append(content[source], piece...)
		return nil
	}
	spell := func(source string, inline record.Bytes) string {
		text := string(content[source]) + string(inline)
		if len(text) > 100 {
			return fmt.Sprint(len(text), " bytes")
		}
		return strings.TrimSpace(text)
	}
	err := r.Run(t.Context(), withSubject(u), func(o *record.Observation, _ []byte) error {
		words := []string{o.End, spell(record.Stdout, o.Stdout) + spell(record.Stderr, o.Stderr)}
		for _, file := range o.Files {
			words = append(words, file.Path+"="+file.Problem+spell(record.FilePrefix+file.Path, ""))
		}
		steps = append(steps, strings.Join(words, "|"))
		clear(content)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return steps
}

func writing(script string, outputs ...string) record.Step {
	return with(shell(script), func(s *record.Step) { s.Outputs = outputs })
}

func (r *rig) expectContent(t *testing.T, inputs map[string]string, rows ...row) {
	t.Helper()
	u := Unit{Inputs: inputs}
	for _, row := range rows {
		u.Steps = append(u.Steps, row.step)
	}
	for i, got := range r.gather(t, u) {
		if got != rows[i].want {
			t.Errorf("%q:\n got %.300q\nwant %.300q", rows[i].step.Argv, got, rows[i].want)
		}
	}
}

func TestStreamsAndFilesOnEveryTransport(t *testing.T) {
	for _, g := range targets {
		t.Run(g.String(), func(t *testing.T) {
			r := g.openV2(t, func(c *Config) { c.Limits.OutputBytes = 6 << 20 })
			r.expectContent(t, nil,
				row{shell("head -c 6291456 /dev/zero"), "exit|6291456 bytes"},
				row{shell("head -c 6291457 /dev/zero >&2"), "output_limit|6291456 bytes"},
				row{shell("echo early; sleep 0.15; echo late"), "exit|early\nlate"},
				row{writing("head -c 3000000 /dev/zero >f; : >empty", "f", "empty"), "exit||empty=|f=3000000 bytes"},
				row{writing("dd of=f bs=1 seek=7000000 count=0 2>/dev/null", "f"), "exit||f=too large"},
				row{writing("mkdir -p l/sub; echo 1 >l/a.json; echo 2 >l/sub/b.json; echo 3 >l/c", "l/*.json", "none/*"), "exit||l/a.json=1|none/*=missing"},
				row{writing("mkdir -p l/sub; echo 1 >a.json; echo 2 >l/sub/b.json; echo 3 >l/c", "**/*.json"), "exit||a.json=1|l/sub/b.json=2"},
				row{writing(`mkdir d; echo 1 >d/$(printf 'a\377'); mkfifo d/pipe; ln -s . d/loop`, "d"), "exit||d/a%FF=1"},
				row{writing("mkdir e3; echo w >e3/w; ln -s e3 last; ln -s $PWD/e3/w best.txt", "best.txt", "last"), "exit||best.txt=w|last/w=w"},
				row{writing("ln -s /proc/self/environ f; ln -s gone g", "f", "g"), "exit||f=a link that leads out of the unit's folders|g=missing"},
			)
		})
	}
}

func TestAnInputsFileIsAnOutputOnlyOnceWritten(t *testing.T) {
	const stale = "it was there before, and the run did not write it"
	for _, g := range targets {
		t.Run(g.String(), func(t *testing.T) {
			r := g.openV2(t, func(*Config) {})
			log := filepath.Join(t.TempDir(), "log.csv")
			check(os.WriteFile(log, []byte("1\n2\n"), 0o644))
			check(os.Chtimes(log, time.Time{}, time.Now().Add(-time.Hour)))
			inCopy := func(script string, outputs ...string) record.Step {
				return with(writing(script, outputs...), func(s *record.Step) { s.Dir = "/scratch" })
			}
			r.expectContent(t, map[string]string{"log": log},
				row{build("copy", "cp $CUSTODY_INPUTS/log log.csv; chmod u+w log.csv; touch -t 200001010000 log.csv; echo made >built"), "exit|"},
				row{inCopy("echo 6 >>log.csv; wc -l <log.csv", "log.csv"), "exit|3|log.csv=1\n2\n6"},
				row{inCopy("echo 7 >>log.csv; wc -l <log.csv", "log.csv"), "exit|3|log.csv=1\n2\n7"},
				row{inCopy("chmod 600 log.csv", "log.csv", "built"), "exit||built=made|log.csv=" + stale},
				row{inCopy("echo new >new.csv", "*.csv"), "exit||new.csv=new"},
				row{inCopy("true", "*.csv"), "exit||*.csv=" + stale},
				row{with(inCopy("echo x >x"), func(s *record.Step) { s.Keep.Written = true }), "exit||x=x"},
			)
		})
	}
}

func TestMemoryDoesNotStopAFileThatScratchAllows(t *testing.T) {
	for _, g := range targets {
		t.Run(g.String(), func(t *testing.T) {
			r := g.openV2(t, func(c *Config) {
				l := &c.Limits
				l.MemoryBytes, l.ScratchBytes, l.OutputBytes, l.SeparateScratch = 24<<20, 64<<20, 64<<20, true
			})
			r.expectContent(t, nil,
				row{writing("head -c 50000000 /dev/zero >f; sleep 0.1", "f"), "exit||f=50000000 bytes"},
				row{shell("exec 2>/dev/null; head -c 70000000 /dev/zero >f; sleep 20"), "scratch_limit|"},
				row{shell("echo 1 >$CUSTODY_SCRATCH/a; echo 2 >$TMPDIR/b"), "exit|"},
				row{shell("ls $CUSTODY_SCRATCH $TMPDIR/b 2>/dev/null | grep -c -e ^a -e /b"), "exit|0"},
			)
		})
	}
}

// The host takes nothing until the step's process has gone, so only the observer can have ended it.
func TestAStepIsEndedOnTimeThoughTheHostDoesNotRead(t *testing.T) {
	r := targets[0].openV2(t, func(c *Config) { c.Limits.OutputBytes, c.Limits.TimeoutNS = 1<<40, int64(500*time.Millisecond) })
	marker := fmt.Sprint("unread-", os.Getpid())
	u := Unit{Steps: []record.Step{{Kind: record.KindCase, Argv: []string{"yes", marker}}}}
	received := 0
	u.Content = func(_ int, _ string, piece []byte) error {
		if received == 0 {
			eventually(t, "the step is ended", func() bool { return processesWith(marker) == 0 })
		}
		received += len(piece)
		return nil
	}
	check(r.Run(t.Context(), withSubject(u), func(o *record.Observation, _ []byte) error {
		if o.End != record.EndTimeout || received == 0 || received > 12<<20 {
			t.Errorf("it ended with %s after %d bytes", o.End, received)
		}
		return nil
	}))
}
