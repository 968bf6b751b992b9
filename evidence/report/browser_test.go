package report_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/google/go-cmp/cmp"

	"github.com/custody/custody/evidence/internal/trialtest"
	"github.com/custody/custody/transports/userfile"
)

// One Chromium serves all the tests, since to start it takes longer than most of them.
var (
	stopChromium = func() {}
	chromium     = sync.OnceValues(func() (context.Context, error) {
		program, err := exec.LookPath("chromium")
		if err != nil {
			return nil, err
		}
		options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.WSURLReadTimeout(2*time.Minute),
			chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.DisableGPU,
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true))
		ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
		ctx, leave := chromedp.NewContext(ctx)
		stopChromium = func() { leave(); stop() }
		return ctx, chromedp.Do(ctx)
	})
)

func TestMain(m *testing.M) {
	defer func() { stopChromium() }()
	m.Run()
}

func need(t *testing.T, what string, present bool) {
	t.Helper()
	if !present && os.Getenv("CI") == "" {
		t.Skip(what + " is not installed")
	} else if !present {
		t.Fatal(what + " is not installed")
	}
}

func needChromium(t *testing.T) {
	t.Helper()
	_, err := exec.LookPath("chromium")
	need(t, "chromium", err == nil)
}

// tab is a page open in headless Chromium.
type tab struct {
	t   *testing.T
	ctx context.Context
	url string

	mu sync.Mutex
	// faults are exceptions, violations of the policy, and requests for anything but the page.
	faults []string
}

func open(t *testing.T, write func(io.Writer) error) *tab {
	t.Helper()
	needChromium(t)
	path := filepath.Join(t.TempDir(), "report.html")
	trialtest.Check(t, userfile.Replace(path, write))
	return openFile(t, path)
}

func openFile(t *testing.T, path string) *tab {
	t.Helper()
	browser, err := chromium()
	trialtest.Check(t, err)
	b := &tab{t: t, url: "file://" + path}
	ctx, cancel := context.WithTimeout(browser, 3*time.Minute)
	t.Cleanup(cancel)
	b.ctx, cancel = chromedp.NewContext(ctx, chromedp.WithListener(b.hear))
	t.Cleanup(cancel)
	b.desktop()
	b.do(chromedp.Navigate(b.url))
	b.settle()
	t.Cleanup(func() { equal(t, "", b.takeFaults()) })
	return b
}

func (b *tab) hear(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch event := event.(type) {
	case *runtime.EventExceptionThrown:
		b.faults = append(b.faults, (&chromedp.ExceptionError{ExceptionDetails: event.ExceptionDetails}).Error())
	case *log.EventEntryAdded:
		if event.Entry.Level == "error" {
			b.faults = append(b.faults, event.Entry.Text)
		}
	case *network.EventRequestWillBeSent:
		if event.Request.URL != b.url && !strings.HasPrefix(event.Request.URL, "data:") {
			b.faults = append(b.faults, "request for "+event.Request.URL)
		}
	}
}

func (b *tab) takeFaults() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	faults := strings.Join(b.faults, "\n")
	b.faults = nil
	return faults
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	trialtest.Check(b.t, chromedp.Do(b.ctx, steps...))
}

func (b *tab) desktop() { b.do(chromedp.EmulateViewport(1280, 800)) }

func (b *tab) phone() {
	b.do(chromedp.EmulateViewport(390, 740, chromedp.EmulateMobile, chromedp.EmulateTouch))
}

func (b *tab) eval(format string, args ...any) string {
	b.t.Helper()
	expression := "Promise.resolve(" + fmt.Sprintf(format, args...) + ").then(String)"
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](expression, chromedp.EvalAwaitPromise))
	trialtest.Check(b.t, err)
	return text
}

// await polls from outside, since the page's policy refuses code made from strings.
func (b *tab) await(condition string) {
	b.t.Helper()
	for b.eval("Boolean(%s)", condition) != "true" {
		if faults := b.takeFaults(); faults != "" {
			b.t.Fatal(faults)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// settle lets a change of address reach the page, and waits until the page has answered.
func (b *tab) settle() {
	b.t.Helper()
	b.eval("new Promise((done) => requestAnimationFrame(() => setTimeout(done, 10)))")
	b.await(`!document.querySelector('[aria-busy], .row:has([aria-expanded="true"]) + .opened[hidden]')`)
}

// find is the first element that matches the selector and has the text.
func find(selector, text string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].find((e) => e.textContent.includes(%q))", selector, text)
}

// texts joins the text of all that match the selector and are displayed.
func (b *tab) texts(selector string) string {
	b.t.Helper()
	return b.eval("[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility()).map((e) => e.textContent.trim()).join('|')", selector)
}

func (b *tab) click(selector, text string) {
	b.t.Helper()
	b.eval("%s.click()", find(selector, text))
	b.settle()
}

// middle scrolls to an element, and gives its place on the screen.
func (b *tab) middle(element string) (x, y float64) {
	b.t.Helper()
	place := b.eval("((e) => { e.scrollIntoView({block: 'center'}); const r = e.getBoundingClientRect(); return [r.x + r.width / 2, r.y + r.height / 2].join(' '); })(%s)", element)
	_, err := fmt.Sscan(place, &x, &y)
	trialtest.Check(b.t, err)
	return x, y
}

func (b *tab) choose(menu, value string) {
	b.t.Helper()
	b.eval(`((e) => { e.value = %q; e.dispatchEvent(new Event("change")); })(document.querySelector(%q))`, value, `select[aria-label="`+menu+`"]`)
	b.settle()
}

func (b *tab) search(words string) {
	b.t.Helper()
	b.eval(`((e) => { e.value = %q; e.dispatchEvent(new Event("input")); })(document.getElementById("search"))`, words)
	b.settle()
}

// press sends "/" as a keyboard does. KeyEvent would type it even after the page has taken the key.
func (b *tab) press(keys string) {
	b.t.Helper()
	for i, typed := range strings.Split(keys, "/") {
		if i > 0 {
			_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "/", Text: "/"})
			trialtest.Check(b.t, err)
		}
		b.do(chromedp.KeyEvent(typed))
	}
	b.settle()
}

// requireInView also fails for what a pane has scrolled away, or another element covers.
func (b *tab) requireInView(element string) {
	b.t.Helper()
	seen := b.eval(`((e) => {
		const r = e.getClientRects()[0];
		return r.top >= 0 && r.bottom <= innerHeight && e.contains(document.elementFromPoint(r.x + r.width / 2, r.y + r.height / 2));
	})(%s)`, element)
	if seen != "true" {
		b.t.Errorf("%s is not on screen", element)
	}
}

func (b *tab) emulate(media, scheme string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Media: media, Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	trialtest.Check(b.t, err)
}

// requireAccessible has axe-core look at the page as it stands: wide and light, and then narrow and dark.
func (b *tab) requireAccessible() {
	b.t.Helper()
	b.t.Run("axe", func(t *testing.T) {
		source, err := os.ReadFile(os.Getenv("CUSTODY_TEST_AXE"))
		need(t, "axe-core, which CUSTODY_TEST_AXE names,", err == nil)
		_, err = chromedp.Run(b.ctx, chromedp.Evaluate[bool](string(source)+";true"))
		trialtest.Check(t, err)
		// The first lines of a table stand for the rest, which are alike.
		const serious = `axe.run({ exclude: [["#table tbody > :nth-child(n + 13)"]] }, { resultTypes: ["violations"] }).then(({ violations }) => violations
			.filter(({ impact }) => impact === "serious" || impact === "critical").map(({ id, nodes }) => id + ": " + nodes[0].html).join("\n"))`
		b.desktop()
		equal(t, "", b.eval(serious))
		b.phone()
		b.emulate("", "dark")
		equal(t, "", b.eval(serious))
		equal(t, "390 390", b.eval(`innerWidth + " " + document.documentElement.scrollWidth`))
		b.desktop()
		b.emulate("", "light")
	})
}

// printed gives the text of each page, as the browser prints it by default.
func (b *tab) printed() (pages []string, pdf []byte) {
	b.t.Helper()
	_, err := exec.LookPath("pdftotext")
	need(b.t, "pdftotext", err == nil)
	result, err := chromedp.Call(b.ctx, page.PrintToPDF, page.PrintToPDFParams{})
	trialtest.Check(b.t, err)
	text := pipe(b.t, result.Data, "pdftotext", "-layout", "-", "-")
	return strings.Split(strings.TrimSuffix(string(text), "\f"), "\f"), result.Data
}

func pipe(t *testing.T, in []byte, program string, args ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdin = bytes.NewReader(in)
	out, err := cmd.Output()
	trialtest.Check(t, err)
	return out
}

func equal(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in %.2000q", want, text)
		}
	}
}

func atoi(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}
