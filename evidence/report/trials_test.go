package report_test

import (
	"bytes"
	"fmt"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/go-json-experiment/json"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/internal/trialtest"
	"github.com/custody/custody/evidence/report"
	"github.com/custody/custody/oracle/record"
)

// hostileAsShown is how the page spells trialtest.Hostile.
var hostileAsShown = strings.NewReplacer("\x1b", `\x1b`, "\a", `\x07`, "\u202e", `\u202e`).Replace(trialtest.Hostile)

func quoted(t *testing.T, text string) []byte {
	data, err := json.Marshal(text)
	trialtest.Check(t, err)
	return data
}

func write(w io.Writer, opts report.Options, verified ...*evidence.Verified) error {
	var trials []report.Trial
	for _, v := range verified {
		trials = append(trials, report.Trial{Name: v.Trial.Header.Trial, Verified: v})
	}
	page, err := report.Build(trials, opts)
	if err != nil {
		return err
	}
	return page.Write(w, nil)
}

func openTrials(t *testing.T, verified ...*evidence.Verified) *tab {
	t.Helper()
	return open(t, func(w io.Writer) error { return write(w, report.Options{}, verified...) })
}

func roles(names ...string) (text string) {
	for _, name := range names {
		text += fmt.Sprintf("[[role]]\nname = %q\nrun = [\"true\"]\n", name)
	}
	return text
}

func took(o *record.Observation, milliseconds int) {
	o.ElapsedNS, o.CPUNS = new(int64(milliseconds)*1e6), new(int64(milliseconds)*1e6)
}

func countTo(n int) string {
	var text strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintln(&text, i)
	}
	return text.String()
}

// benchmark is that of the guide, with known times: two roles that each print 20,000 lines.
func benchmark(t *testing.T, dir, trial string, general, numeric int) *evidence.Verified {
	needChromium(t)
	sorted := record.Bytes(countTo(20_000))
	recipe := "timing = true\nrepetitions = 5\n[runtime]\n" + roles("general", "numeric") + "[[case]]\nname = 'shuffled'\n"
	return trialtest.Invent(t, dir, trial, recipe, func(step record.Step, o *record.Observation) {
		took(o, map[string]int{"general": general, "numeric": numeric}[step.Role])
		o.Stdout = sorted
	})
}

func TestABenchmarkSaysWhichRoleIsFaster(t *testing.T) {
	b := openTrials(t, benchmark(t, t.TempDir(), "t", 120, 40))
	equal(t, "numeric is 3.00× faster than general, beyond noise.", b.texts(".headline"))
	equal(t, "120 ms|40 ms", b.texts(".value"))
	equal(t, "100.000%,33.333%", b.eval(`[...document.querySelectorAll(".stack rect")].map((e) => e.getAttribute("width"))`))
	b.requireInView(find(".headline", ""))
	b.requireInView(find(".plot", ""))
	b.requireInView(find(".caveats li", "All 10 runs passed."))
	b.requireAccessible()

	t.Run("on a phone", func(t *testing.T) {
		b.phone()
		defer b.desktop()
		b.requireInView(find(".value", "40 ms"))
		equal(t, "120 ms|40 ms", b.texts(".row .amount"))
	})

	t.Run("on paper", func(t *testing.T) {
		b.choose("role", "numeric")
		b.click("#theme", "")
		b.click("#theme", "")
		equal(t, "rgb(17, 20, 23)", b.eval("getComputedStyle(document.body).backgroundColor"))
		pages, pdf := b.printed()
		if len(pages) > 3 {
			t.Errorf("it prints as %d pages", len(pages))
		}
		contains(t, strings.Join(pages, ""), "numeric is 3.00× faster", "120 ms", "role: numeric", "the rest is on screen", "What was verified", "is not itself evidence")
		// Browsers print no backgrounds unless a page asks. The badges that say "passed" are pale green, on white paper.
		picture, err := png.Decode(bytes.NewReader(pipe(t, pdf, "pdftoppm", "-png", "-singlefile", "-r", "50", "-")))
		trialtest.Check(t, err)
		var green, dark int
		for y := range picture.Bounds().Dy() {
			for x := range picture.Bounds().Dx() {
				switch r, g, _, _ := picture.At(x, y).RGBA(); {
				case r > 0xc000 && g > r+0x0c00:
					green++
				case g < 0x3000:
					dark++
				}
			}
		}
		if green < 200 || dark > 20_000 {
			t.Errorf("the first page has %d pale green pixels and %d dark ones", green, dark)
		}
	})
}

func TestSeveralTrialsLeadWithTheSlowdown(t *testing.T) {
	dir := t.TempDir()
	b := openTrials(t, benchmark(t, dir, "before", 120, 40), benchmark(t, dir, "after", 121, 1200))
	equal(t, "numeric: after is 30× slower than before, beyond noise.|general: after and before are within noise of each other.", b.texts(".headline"))
	equal(t, "case|before/general|before/numeric|after/general|after/numeric", b.texts("#table th"))
	b.click(".bars a", "after")
	equal(t, "role: after/numeric", b.texts(".chip"))
	b.requireAccessible()
}

var compilers = []string{"baseline-gcc-O0", "baseline-gcc-O1", "baseline-gcc-O2", "baseline-gcc-O3", "baseline-gcc-Os"}

// race has 120 cases. The nth role times out on the last 10×n, and the last role gets case 7 wrong.
func race(t *testing.T) *evidence.Verified {
	needChromium(t)
	recipe := "batch = 500\n[runtime]\n[limits]\ncpu_time = '2s'\n" + roles(compilers...)
	for n := range 120 {
		recipe += fmt.Sprintf("[[case]]\nname = 'case-%d'\ntags = { family = 'f%d' }\nexpect.stdout = 'right'\n", n, n%3)
	}
	return trialtest.Invent(t, t.TempDir(), "t", recipe, func(step record.Step, o *record.Observation) {
		n, role := atoi(strings.TrimPrefix(step.Name, "case-")), strings.IndexByte("0123s", step.Role[len(step.Role)-1])
		took(o, (10+n)*(1+2*role))
		switch o.Stdout = "right"; {
		case n >= 120-10*role:
			o.End, o.ExitCode, o.Signal = record.EndCPUTime, nil, new(int64(9))
		case n == 7 && role == 4:
			o.Stdout, o.Stderr = "wrong", "pivot 17 is singular"
		}
	})
}

func TestARace(t *testing.T) {
	b := openTrials(t, race(t))
	equal(t, "baseline-gcc-O0 solved 120 of 120 cases, baseline-gcc-O1 110, baseline-gcc-O2 100, baseline-gcc-O3 90 and the rest at most 79.", b.texts(".first .headline"))
	contains(t, b.texts(".caveats li"), "101 of 600 runs did not pass.", "Left out: 41 of 120 cases")
	b.requireAccessible()
	each := func(name string, test func(t *testing.T)) {
		t.Run(name, func(t *testing.T) {
			defer func(own *testing.T) { b.t = own }(b.t)
			b.t = t
			b.desktop()
			b.eval(`location.hash = "#rows"`)
			b.settle()
			test(t)
		})
	}

	each("five roles are told apart", func(t *testing.T) {
		equal(t, "case|"+strings.Join(compilers, "|"), b.texts("#table th"))
		b.click(".row button", "case-7")
		equal(t, strings.Join(compilers, "|"), b.texts(".side .heading > b"))
		const clipped = `[...document.querySelectorAll("#table th, #table td, .bars b")].filter((e) => e.scrollWidth > e.clientWidth + 1 && e.clientWidth).length`
		equal(t, "0", b.eval(clipped))
		b.phone()
		equal(t, "0", b.eval(clipped))
		equal(t, `"baseline-gcc-Os"`, b.eval(`getComputedStyle(document.querySelector(".row .cell:last-child"), "::before").content`))
	})

	each("each count leads to as many cases", func(t *testing.T) {
		for _, count := range []string{"40 timed out", "1 wrong", "79 solved", "10 solved by it alone"} {
			b.click(".counts a", count)
			contains(t, b.texts("#count"), strings.Fields(count)[0]+" of 120 cases")
			b.requireInView(find("#count", ""))
		}
	})

	each("filters last through a reload", func(t *testing.T) {
		b.choose("family", "f1")
		b.choose("reason", "cpu_time")
		b.choose("What cells show", "wall_s")
		b.search("case-11")
		b.click("#table th button", "case")
		b.click("#table th button", "case")
		b.click(".row button", "case-115")
		shown := func() string { return b.texts(".chip, #count, .row, .opened .heading") }
		before := shown()
		equal(t, "case-118|case-115|case-112", b.texts(".row .name"))
		b.do(chromedp.Reload())
		b.settle()
		equal(t, before, shown())
		equal(t, "f1 case-11", b.eval(`document.querySelector('[aria-label="family"]').value + " " + document.getElementById("search").value`))
		b.click("#clear", "")
		contains(t, b.texts("#count"), "120 cases, 600 runs.")
	})

	each("the search reads output", func(t *testing.T) {
		b.search(`"17 is singular"`)
		equal(t, "case-7", b.texts(".row .name"))
		equal(t, "17 is singular", b.texts(".found"))
		b.search("singular O3")
		equal(t, "No case matches, of 120.", b.texts("#count"))
	})

	each("the keyboard's focus stays in view", func(t *testing.T) {
		b.eval(`document.getElementById("next").focus()`)
		b.press(kb.Enter)
		contains(t, b.texts("#count"), "Showing 51 to 100.")
		equal(t, "true", b.eval(`document.activeElement === document.querySelector(".row button")`))
		b.requireInView("document.activeElement")
		b.press(kb.ArrowUp)
		contains(t, b.texts("#count"), "Showing 1 to 50.")
		b.requireInView("document.activeElement")

		b.press("/case-80" + kb.ArrowDown)
		b.phone()
		b.eval(`[...document.querySelectorAll(".opened pre.on-screen, .opened pre:not(.on-paper)")].at(-1).focus()`)
		b.press(kb.Escape)
		equal(t, "case-80", b.eval("document.activeElement.textContent"))
		equal(t, "", b.texts(".opened"))
		b.requireInView("document.activeElement")
	})

	each("a point leads to its rows", func(t *testing.T) {
		point := find(".answer:not(.first) .targets rect", "baseline-gcc-Os 7")
		name, _, _ := strings.Cut(b.eval("%s.textContent", point), ":")
		b.do(chromedp.MouseClickXY(b.middle(point)))
		b.settle()
		equal(t, name, b.texts(".row .name"))

		b.phone()
		b.do(chromedp.TapXY(b.middle(find(".first .targets rect", "baseline-gcc-O0 on case-0:"))))
		b.await(`location.hash.includes("side")`)
		b.settle()
		equal(t, "case-0", b.texts(".row .name"))
		b.requireInView(find(".row button", ""))
	})
}

func TestTheFirstDifferenceIsOnScreen(t *testing.T) {
	needChromium(t)
	want := countTo(20_000)
	printed := map[string]string{
		"late":  strings.Replace(want, "\n19999\n", "\n19990\n", 1),
		"early": strings.Replace(want, "\n5000\n", "\nfive thousand\n", 1),
		"short": countTo(700),
	}
	recipe := roles("r") + "[[case]]\nname = 'near'\nexpect = { stdout = \"1.0\\n2.0\\n3.0\\n\", tolerance = { absolute = 0.1 } }\n"
	for _, name := range []string{"late", "early", "short"} {
		recipe += fmt.Sprintf("[[case]]\nname = %q\nexpect.stdout = %s\n", name, quoted(t, want))
	}
	printed["near"] = "1.01\n2.02\n3.5\n"
	b := openTrials(t, trialtest.Invent(t, t.TempDir(), "t", recipe, func(step record.Step, o *record.Observation) {
		took(o, 1)
		o.Stdout = record.Bytes(printed[step.Name])
	}))
	for _, c := range []struct{ name, line, marks string }{
		{"late", "19,999", "19999|19990"}, {"early", "5,000", "5000|five thousand"}, {"short", "701", "701↵|it ends here"}, {"near", "3", "0|5"},
	} {
		b.click(".row button", c.name)
		contains(t, b.texts(".opened .title"), "stdout first differs at line "+c.line+"|")
		equal(t, c.marks, b.texts("mark"))
		b.requireInView(`[...document.querySelectorAll(".opened:not([hidden]) mark")].at(-1)`)
		b.click(".row button", c.name)
	}
	b.click(".row button", "late")
	b.requireAccessible()
}

func TestTextStaysTextAndNothingIsRequested(t *testing.T) {
	needChromium(t)
	name := `</data></script><img src=x onerror="document.title='owned'">&f.role=x#`
	v := trialtest.Run(t, t.TempDir(), "t", fmt.Sprintf(`repetitions = 2
timing = true
[runtime]
[[role]]
name = "r"
run = ["sh", "-c", '''cat; printf ' \377'; echo '<svg xmlns="http://www.w3.org/2000/svg" width="30" height="20"><script>top.document.title="owned"</script></svg>' > a.svg''']
[[case]]
name = %s
stdin = %s
tags = { note = %[1]s }
outputs = ["a.svg"]
`, quoted(t, name), quoted(t, trialtest.Hostile)))
	v.Summary.Labels = []string{trialtest.Hostile}
	v.Summary.Interventions = []record.Intervention{{Name: "n", Detail: trialtest.Hostile}}
	v.Summary.Metrics[trialtest.Hostile] = "1"
	b := openTrials(t, v)
	b.do(chromedp.MouseClickXY(b.middle(find(".targets rect", "onerror"))))
	b.settle()
	equal(t, name, b.texts(".row .name"))
	contains(t, b.texts(".chip"), "case: "+name)
	equal(t, hostileAsShown+` \xff`, b.texts(".opened pre"))
	contains(t, b.texts("header .label"), "<img src=x")
	b.await(`document.images[0].complete`)
	equal(t, "test · t · custody, 1 image, 30 wide, 1 script",
		b.eval("`${document.title}, ${document.images.length} image, ${document.images[0].naturalWidth} wide, ${document.scripts.length} script`"))

	// Even code in the page could reach nothing, here the test's own listener.
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	equal(t, "", b.takeFaults())
	equal(t, "refused", b.eval(`fetch(%q, {mode: "no-cors"}).then(() => "reached", () => "refused")`, server.URL))
	equal(t, "refused", b.eval(`Object.assign(new Image(), {src: %q}).decode().then(() => "reached", () => "refused")`, server.URL))
	equal(t, "TypeError", b.eval(`(async () => { document.body.innerHTML = "<b>"; })().catch((e) => e.name)`))
	equal(t, int64(0), requests.Load())
	b.settle()
	contains(t, b.takeFaults(), "Content Security Policy")
}

func TestWhatAMeanLeavesOutStandsBesideIt(t *testing.T) {
	needChromium(t)
	recipe := roles("r") + "[[case]]\nname = 'seed-{n}'\nmatrix.n = [1, 2, 3, 4]\n[[metric]]\nname = 'loss'\npattern = 'loss (\\S+)'\n"
	b := openTrials(t, trialtest.Invent(t, t.TempDir(), "t", recipe, func(step record.Step, o *record.Observation) {
		took(o, 1)
		o.Stdout = map[string]record.Bytes{"seed-1": "loss 0.25", "seed-2": "loss 0.75", "seed-3": "loss NaN"}[step.Name]
	}))
	equal(t, "r has a mean loss of 0.5 over 2 cases.", b.texts(".first .headline"))
	b.requireInView(find(".caveats li", "r: from 2 of 4 runs"))
	equal(t, "0.25|0.75", b.texts(".row .amount"))
	b.click(".caveats a", "1 run printed a metric that is no number")
	equal(t, "seed-3|loss NaN", b.texts(".row .name, .opened pre"))
}

func TestAnEvaluationHasItsSamples(t *testing.T) {
	needChromium(t)
	// An Inspect log of twelve samples, of which a model gets so many right.
	log := func(model string, right int) string {
		var samples []string
		for id := 1; id <= 12; id++ {
			grade, answer := "C", id+id
			if id > right {
				grade, answer = "I", 0
			}
			samples = append(samples, fmt.Sprintf(`{"id": %d, "epoch": 1, "target": "%d", "scores": {"match": {"value": %q}, "polite": {"value": 1}}, "messages": [
				{"role": "user", "content": "What is %[1]d + %[1]d?"}, {"role": "assistant", "content": [{"type": "text", "text": "It is %[4]d."}]}]}`, id, id+id, grade, answer))
		}
		return fmt.Sprintf(`{"version": 2, "status": "success", "eval": {"task": "sums", "model": %q}, "samples": [%s]}`, model, strings.Join(samples, ","))
	}
	recipe := ""
	for i, name := range []string{"small", "large"} {
		recipe += fmt.Sprintf("[[role]]\nname = %q\nrun = ['sh', '-c', 'printenv LOG > log.json']\nenv.LOG = %s\n", name, quoted(t, log("mock/"+name, 3+6*i)))
	}
	b := openTrials(t, trialtest.Run(t, t.TempDir(), "t", recipe+"[[case]]\nname = 'all'\noutputs = ['log.json']\n"))
	contains(t, b.texts(".headline"), "Of 2 scores, large is higher than small on 1, lower on 0, and not told apart on 1.|"+
		"Mean score is 0.75 for large and 0.25 for small. large is higher than small, beyond noise.")
	equal(t, "Evaluated: mock/small and mock/large.", b.texts(".subject"))
	equal(t, "12 samples, 48 scores.", b.texts("#count"))
	b.click(".first .bars a", "sums (match): large")
	b.choose("outcome", "scored_0")
	equal(t, "sums · 10|sums · 11|sums · 12", b.texts(".row .name"))
	b.click(".row button", "11")
	equal(t, "What is 11 + 11?|It is 0.|22", b.texts(".side:last-child pre"))
	b.requireAccessible()
	b.click("#sheets button", "cases")
	contains(t, b.texts(".opened .title"), "File log.json")
}

func TestCasesThatNumberTheirSamplesAlikeAreScoredApart(t *testing.T) {
	needChromium(t)
	recipe := "[[role]]\nname = 'model'\nrun = ['sh', '-c', 'printenv LOG > log.json']\n"
	for _, c := range [][2]string{{"easy", "C"}, {"hard", "I"}} {
		log := `{"version": 2, "status": "success", "eval": {"task": "sums"}, "samples": [{"id": 1, "epoch": 1, "scores": {"match": {"value": "` + c[1] + `"}}}]}`
		recipe += fmt.Sprintf("[[case]]\nname = %q\noutputs = ['log.json']\nenv.LOG = %s\n", c[0], quoted(t, log))
	}
	b := openTrials(t, trialtest.Run(t, t.TempDir(), "t", recipe))
	contains(t, b.texts(".headline"), "Mean scores run from 0 on sums in hard (match) to 1 on sums in easy (match).")
	b.click(".first .bars a", "sums in hard")
	equal(t, "hard · sums · 1", b.texts(".row .name"))
}
