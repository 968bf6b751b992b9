//go:build linux

package main

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
)

// geographer stands in for a model. It is right now and then, answers equal requests differently and out of order, and uses a tool when it has one.
type geographer struct{ calls atomic.Int64 }

func (g *geographer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var asked struct {
		Model    string `json:"model"`
		Tools    []any  `json:"tools"`
		Messages []struct {
			Role    string `json:"role"`
			Content any    `json:"content"`
		} `json:"messages"`
	}
	if json.UnmarshalRead(r.Body, &asked) != nil || len(asked.Messages) == 0 {
		http.NotFound(w, r)
		return
	}
	n, last := g.calls.Add(1), asked.Messages[len(asked.Messages)-1]
	prompt, message := fmt.Sprint(last.Content), map[string]any{"role": "assistant"}
	time.Sleep(time.Duration(n*7%5) * 10 * time.Millisecond)
	switch {
	case asked.Tools != nil && last.Role == "user":
		country := strings.TrimSuffix(strings.TrimPrefix(prompt, "Look up "), ".")
		use := map[string]string{"name": "atlas", "arguments": fmt.Sprintf(`{"country": %q}`, country)}
		message["tool_calls"] = []any{map[string]any{"id": fmt.Sprint("call-", n), "type": "function", "function": use}}
	case strings.Contains(prompt, "[BEGIN SUBMISSION"):
		message["content"] = []string{"Yes", "No", "Yes"}[n%3]
	case strings.HasSuffix(prompt, "Answer with one word."):
		// Right for one question in six on every run, since the harness prints a round score with fewer digits.
		message["content"] = "Paris"
	case n%3 == 0:
		message["content"] = fmt.Sprintf("Guess %d: Atlantis.", n)
	default:
		message["content"] = fmt.Sprintf("Guess %d: Paris, Tokyo, Ottawa, Ankara, Thimphu or Lilongwe.", n)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.MarshalWrite(w, map[string]any{ // a client that left shows in the trial
		"id": fmt.Sprint("reply-", n), "object": "chat.completion", "created": 1, "model": asked.Model,
		"choices": []any{map[string]any{"index": 0, "message": message, "finish_reason": "stop"}},
		"usage":   map[string]int{"prompt_tokens": 10, "completion_tokens": 3, "total_tokens": 13},
	})
}

// TestRealHarnesses records Inspect and lm-evaluation-harness, and replays them CUSTODY_TEST_REPLAYS times with no server.
func TestRealHarnesses(t *testing.T) {
	packages := os.Getenv("CUSTODY_TEST_HARNESSES")
	if packages == "" && os.Getenv("CI") == "" {
		t.Skip("needs CUSTODY_TEST_HARNESSES: see .ci/setup/60-harnesses.sh")
	}
	t.Parallel()
	w := workbench{t, t.TempDir()}
	w.check(os.CopyFS(w.dir, os.DirFS("testdata/harnesses")))
	w.check(os.Symlink(packages, filepath.Join(w.dir, "packages")))
	server := httptest.NewServer(new(geographer))
	defer server.Close()

	guide, err := follow(t, "guides/evaluation.md", w.dir, "OLLAMA_HOST="+server.Listener.Addr().String(), "CUSTODY_CACHE="+filepath.Join(w.dir, "cache"))
	for _, want := range []string{`capitals, includes: score over 6 samples`, `DIFFERENCE .* PASS@2`, `large +large +12 +120 +36`, `1 of 1 claims? supported`, `The outcomes are the same`, `strictly`} {
		if err != nil || !regexp.MustCompile(want).MatchString(guide) {
			t.Fatalf("the guide lacks %q: %v\n%s", want, err, guide)
		}
	}

	template, err := os.ReadFile("testdata/harnesses/recipe.toml")
	w.check(err)
	run := func(connections int, args ...string) {
		w.write("recipe.toml", strings.NewReplacer("$MODEL", "small", "$GRADER", "large", "$CONNECTIONS", strconv.Itoa(connections)).Replace(string(template)))
		w.expect(w.start(append([]string{"run", "recipe.toml"}, args...)...), 0, "passed 2")
	}
	run(8, "--trial", "recorded", "--config", "models.toml")
	server.Close()

	// Each harness's own figures, as it printed them, are those of the table samples.
	const agreeing = `with scores as (select role, task, avg(score) as mean, stderr(score, sample) as error from samples group by 1, 2)
		select 'agree: ' || group_concat(task, ' ' order by task) from scores join runs using (role) where instr(stdout, iif(role = 'inspect',
		printf('inspect,%s,%.9f,%.9f', task, mean, error), printf('|%.4f|±  |%.4f|', mean, error)))`
	w.expect(w.start("query", "recorded", "--sql", agreeing), 0, "agree: agent capitals epochs graded")
	w.expect(w.start("query", "recorded", "--sql", `select count(*) || ' tool results' from calls where request like '%call-%'`), 0, "6 tool results")

	replays, err := strconv.Atoi(cmp.Or(os.Getenv("CUSTODY_TEST_REPLAYS"), "1"))
	w.check(err)
	for i := range replays {
		trial := fmt.Sprint("replayed-", i)
		run([]int{3, 1, 16, 2, 5}[i%5], "--trial", trial, "--model-replay", "recorded", "--jobs", strconv.Itoa(1+i%2))
		w.expect(w.start("diff", "recorded", trial), 0, "The outcomes are the same")
		w.expect(w.start("verify", trial), 0, "6 answered only thanks to volatile")
	}
}
