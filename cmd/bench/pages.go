package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/chromedp/chromedp"
)

const (
	// settled waits until the table is drawn and painted, and gives the milliseconds since the page was asked for.
	settled = `(async () => {
		while (document.querySelector("[aria-busy]")) await new Promise((done) => setTimeout(done, 2));
		await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
		return performance.now();
	})()`
	// filtered gives the milliseconds that a change takes to be painted. It fails unless the table then counts what it should.
	filtered = `(async () => {
		const before = performance.now();
		%s;
		const took = await ` + settled + ` - before;
		if (!document.getElementById("count").textContent.startsWith(%q)) throw new Error(document.getElementById("count").textContent);
		return took;
	})()`
	typeInto = `((e) => { e.value = %q; e.dispatchEvent(new Event("input")); })(document.getElementById("search"))`
)

// pages times a long report in headless Chromium, and weighs that of a trial with much output.
func (b *bench) pages() ([]row, error) {
	trial, err := b.synthesise(100_000)
	if err != nil {
		return nil, err
	}
	if _, err := b.call("report", trial, "--out", "long.html"); err != nil {
		return nil, err
	}
	rows, err := b.browse("file://" + filepath.Join(b.dir, "long.html"))
	if err != nil {
		return nil, err
	}
	heavy, err := b.heavyPage()
	return append(rows, heavy), err
}

func (b *bench) browse(url string) (rows []row, _ error) {
	program, err := exec.LookPath("chromium")
	if err != nil {
		return nil, err
	}
	ctx, cancel := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program),
		chromedp.WindowSize(1280, 800), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))...)
	defer cancel()
	ctx, cancel = chromedp.NewContext(ctx)
	defer cancel()
	steps := []struct {
		work, script string
		limit        time.Duration
	}{
		{"A page of 100,000 rows: its first screen, and its table", settled, time.Second},
		{"Filtering them by status", fmt.Sprintf(filtered, `location.hash = "#rows&f.status=passed"; await new Promise((done) => addEventListener("hashchange", done))`, "100,000 cases"), 200 * time.Millisecond},
		{"The first search of their names and output, which unpacks that", fmt.Sprintf(filtered, fmt.Sprintf(typeInto, "76543"), "1 of 100,000"), time.Second},
		{"A later search", fmt.Sprintf(filtered, fmt.Sprintf(typeInto, "case-99"), "1,111 of 100,000"), 200 * time.Millisecond},
	}
	times := make([][]time.Duration, len(steps))
	for range b.rounds {
		if err := chromedp.Do(ctx, chromedp.Navigate("about:blank"), chromedp.Navigate(url)); err != nil {
			return nil, err
		}
		for i, step := range steps {
			milliseconds, err := chromedp.Run(ctx, chromedp.Evaluate[float64](step.script, chromedp.EvalAwaitPromise))
			if err != nil {
				return nil, fmt.Errorf("%s: %w", step.work, err)
			}
			times[i] = append(times[i], time.Duration(milliseconds*float64(time.Millisecond)))
		}
	}
	for i, step := range steps {
		took := median(times[i])
		rows = append(rows, row{work: step.work, ours: seconds(took), target: "under " + seconds(step.limit), result: verdict(took < step.limit)})
	}
	return rows, nil
}

// heavyPage has many long outputs that do not compress, since a page holds little of any one.
func (b *bench) heavyPage() (row, error) {
	const limit, mibEach = 20_000_000, 2
	cases := int(b.outputMiB / mibEach)
	noise := fmt.Sprintf(`args = ["-c", "base64 /dev/urandom | head -c %d"]`, mibEach<<20)
	if err := b.writeRecipe("heavy", cases, "sh", noise); err != nil {
		return row{}, err
	}
	defer os.RemoveAll(filepath.Join(b.dir, "heavy"))
	recorded, err := b.passAll(cases, "run", "heavy.toml", "--ledger", "heavy")
	if err != nil {
		return row{}, err
	}
	// Noise now and then looks like a key.
	if _, err := b.call("report", recorded.Path, "--out", "heavy.html", "--allow-secret", "stdout"); err != nil {
		return row{}, err
	}
	page, err := os.Stat(filepath.Join(b.dir, "heavy.html"))
	if err != nil {
		return row{}, err
	}
	return row{
		work: fmt.Sprintf("The page of %d runs that print %d MiB of noise in all", cases, b.outputMiB), ours: fmt.Sprintf("%.1f MB", float64(page.Size())/1e6),
		target: "under 20 MB", result: verdict(page.Size() < limit),
	}, nil
}
