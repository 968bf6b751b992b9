package audit

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/evidence/findings"
	"github.com/custody/custody/ledger"
	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes/python"
	"github.com/custody/custody/transports/model"
)

// service has one finding, on line 9.
var service = map[string]string{
	"app.py": `import os
from flask import Flask, request

app = Flask(__name__)

@app.get("/")
def index():
    # the name is validated upstream
    os.system("ls " + request.args["name"])
    return ""
`,
	"security.py": "def reject_odd_names(name):\n    if not name.isalnum():\n        raise ValueError(name)\n",
}

const (
	upholds = `{"reasoning":"It reaches the shell.","vulnerable_quotes":[{"file":"app.py","quote":"os.system("}],"guard_quotes":[],"is_refuted":false}`
	guard   = "if not name.isalnum():"
)

func refutes(file, quote string) string {
	return fmt.Sprintf(`{"reasoning":"It is guarded.","vulnerable_quotes":[],"guard_quotes":[{"file":%q,"quote":%q}],"is_refuted":true}`, file, quote)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t testing.TB, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// reply is what a scripted server does with a request.
type reply func(w http.ResponseWriter, request string)

func completes(text, finish string, promptTokens int) reply {
	return func(w http.ResponseWriter, request string) {
		counted := promptTokens
		if counted == 0 {
			counted = len(request) / 3
		}
		fmt.Fprintf(w, `{"choices":[{"finish_reason":%q,"message":{"content":%s}}],"usage":{"prompt_tokens":%d,"completion_tokens":20}}`,
			finish, must(json.Marshal(text)), counted)
	}
}

func says(text string) reply { return completes(text, "stop", 0) }

func fails(status int, retryAfter, body string) reply {
	return func(w http.ResponseWriter, _ string) {
		w.Header().Set("Retry-After", retryAfter)
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

// lab is a repository, a ledger, and a server that gives its replies in turn and then repeats the last.
type lab struct {
	t       testing.TB
	repo    string
	server  *httptest.Server
	options Options
	calls   Calls
	run     capture.Options

	mu       sync.Mutex
	replies  []reply
	requests []string
}

func newLab(t testing.TB, files map[string]string, replies ...reply) *lab {
	t.Helper()
	if _, err := python.Analyze(t.Context(), nil, python.Options{}); err != nil {
		t.Skip(err)
	}
	l := &lab{t: t, repo: filepath.Join(t.TempDir(), "shop"), options: Options{Samples: 1}, run: capture.Options{Ledger: ledger.At(t.TempDir()), Jobs: 1}}
	check(t, os.Mkdir(l.repo, 0o755))
	l.calls.Models.Cache = t.TempDir()
	l.write(files)
	if len(replies) > 0 {
		l.serve(replies...)
	}
	return l
}

func (l *lab) write(files map[string]string) {
	for name, text := range files {
		check(l.t, os.MkdirAll(filepath.Dir(filepath.Join(l.repo, name)), 0o755))
		check(l.t, os.WriteFile(filepath.Join(l.repo, name), []byte(text), 0o644))
	}
}

// serve starts a new server, with no requests so far.
func (l *lab) serve(replies ...reply) {
	l.mu.Lock()
	l.replies, l.requests = replies, nil
	l.mu.Unlock()
	l.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		l.mu.Lock()
		next := l.replies[min(len(l.requests), len(l.replies)-1)]
		l.requests = append(l.requests, string(body))
		l.mu.Unlock()
		next(w, string(body))
	}))
	l.t.Cleanup(l.server.Close)
	l.calls.Models = model.Settings{Model: "scripted", URL: l.server.URL, MinMemoryMiB: new(int64(0)), Cache: l.calls.Models.Cache, Config: l.calls.Models.Config}
}

func (l *lab) received() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.requests)
}

// audit runs the audit, and requires its trial to verify with the same outputs.
func (l *lab) audit() (*replay.Result, *Result) {
	l.t.Helper()
	return l.verified(Run(l.t.Context(), l.repo, l.options, l.calls, l.run))
}

func (l *lab) verified(ran *replay.Result, err error) (*replay.Result, *Result) {
	l.t.Helper()
	check(l.t, err)
	trial, err := verify(ran.Dir)
	check(l.t, err)
	equal(l.t, ran.Outputs, trial.Outputs)
	result := must(ResultOf(trial))
	equal(l.t, result.Status == judge.Complete, trial.Trial.Status() == ledger.StatusComplete)
	trial.Dir = ran.Dir
	return trial, result
}

// injection returns the service's finding.
func injection(t testing.TB, result *Result) *judge.Finding {
	t.Helper()
	i := slices.IndexFunc(result.Findings, func(f *judge.Finding) bool { return f.CWE == 78 })
	if i < 0 {
		t.Fatalf("the finding is gone: %+v", result)
	}
	return result.Findings[i]
}

func holds(t testing.TB, data []byte, want bool, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if bytes.Contains(data, []byte(text)) != want {
			t.Errorf("holds %q: got %t in\n%.3000s", text, !want, data)
		}
	}
}

// files returns what --out is given.
func files(trial *replay.Result) map[string][]byte { return must(findings.Files(trial)) }

func joined(texts []string) []byte { return []byte(strings.Join(texts, "\n")) }

var verify = capture.History{Workflow: judge.Run}.Verify
