package report

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/google/go-cmp/cmp"

	"github.com/custody/custody/evidence/internal/trialtest"
	"github.com/custody/custody/transports/userfile"
)

// tab is a report open in headless Chromium.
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
	program, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("chromium is not installed")
	}
	trialtest.Check(t, err)
	path := filepath.Join(t.TempDir(), "report.html")
	trialtest.Check(t, userfile.Replace(path, write))

	b := &tab{t: t, url: "file://" + path}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.WSURLReadTimeout(2*time.Minute), chromedp.WindowSize(1280, 900), chromedp.NoSandbox,
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true))...)
	t.Cleanup(cancel)
	b.ctx, cancel = chromedp.NewContext(ctx, chromedp.WithListener(b.hear))
	t.Cleanup(cancel)
	b.do(chromedp.Navigate(b.url))
	b.await(`!document.querySelector("[aria-busy]")`)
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
		if event.Request.URL != b.url {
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

func (b *tab) eval(expression string) string {
	b.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("Promise.resolve("+expression+").then(String)", chromedp.EvalAwaitPromise))
	trialtest.Check(b.t, err)
	return text
}

// await polls from outside, since the page's policy refuses code made from strings.
func (b *tab) await(condition string) {
	b.t.Helper()
	for b.eval("Boolean("+condition+")") != "true" {
		if faults := b.takeFaults(); faults != "" {
			b.t.Fatal(faults)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// texts joins the text of all that match the selector.
func (b *tab) texts(selector string) string {
	b.t.Helper()
	return b.eval("[...document.querySelectorAll('" + selector + "')].map((e) => e.textContent.trim()).join('|')")
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.eval("document.querySelector('" + selector + "').click()")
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
}

func (b *tab) awaitDetails() {
	b.t.Helper()
	b.await(`document.querySelector(".opened") && !document.querySelector(".opened:empty")`)
}

func equal(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func contains(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%q is not in %.2000q", want, text)
	}
}
