package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// largeRun writes a file of $1 bytes that does not compress, and prints $2 bytes of log.
const largeRun = `head -c "$1" /dev/urandom > big.bin; seq -f 'step %.0f: nothing to report, and the loss is as it was before' 1e12 | head -c "$2"`

// outputs records a run with large outputs, and takes it through every command that reads them.
func (b *bench) outputs() ([]row, error) {
	const memoryLimit = 200 << 20
	if _, err := exec.LookPath("zstd"); err != nil {
		return nil, err
	}
	file, log := fmt.Sprint(b.outputMiB<<20), fmt.Sprint(b.outputMiB<<19)
	err := b.write("large.toml", fmt.Sprintf(`schema = "custody/recipe/v1"
name = "large"
kind = "command"
labels = ["benchmark"]
[[role]]
name = "subject"
run = ["sh", "-c", %q, "sh"]
[[case]]
name = "large"
args = [%q, %q]
outputs = [{ path = "big.bin", compare = false }]
`, largeRun, file, log))
	if err != nil {
		return nil, err
	}
	work := fmt.Sprintf("a file of %d MiB and %d MiB of log", b.outputMiB, b.outputMiB/2)
	var ledgers []string
	var recorded outcome
	forgetOwnPeak()
	times, err := takeTurns(min(b.rounds, 3), func() (err error) {
		ledgers = append(ledgers, fmt.Sprint("large-", len(ledgers)))
		recorded, err = b.passAll(1, "run", "large.toml", "--ledger", ledgers[len(ledgers)-1])
		return err
	}, func() error {
		const keep = `(` + largeRun + `) | zstd | tee log.zst | sha256sum; zstd < big.bin | tee big.zst | sha256sum`
		_, _, err := b.execute("sh", "-ec", keep, "sh", file, log)
		return err
	})
	defer func() {
		for _, name := range append(ledgers, "big.bin", "big.zst", "log.zst", "large.custody", "large.html", "replayed") {
			os.RemoveAll(filepath.Join(b.dir, name))
		}
	}()
	if err != nil {
		return nil, err
	}
	rows := []row{atMost(1.5, "Recording "+work, times[0], "Writing them, through `zstd` and `sha256sum`", times[1])}
	peak := peakBytes(recorded.process)
	for _, args := range [][]string{
		{"verify", recorded.Path}, {"export", recorded.Path, "--out", "large.custody"}, {"report", "large.custody", "--out", "large.html"},
		{"replay", "large.custody", "--out", "replayed"}, {"reproduce", "large.custody", "--ledger", ledgers[0]},
	} {
		forgetOwnPeak()
		_, process, failure := b.execute(b.custody, append([]string{"--quiet", "--cache", "cache"}, args...)...)
		if err = errors.Join(err, failure); failure == nil {
			peak = max(peak, peakBytes(process))
		}
	}
	return append(rows, row{
		work: "Peak memory to run, verify, export, report, replay and reproduce it", ours: fmt.Sprintf("%d MiB", peak>>20),
		target: fmt.Sprintf("under %d MiB", memoryLimit>>20), result: verdict(peak < memoryLimit),
	}), err
}
