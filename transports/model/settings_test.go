package model

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

// Nothing here is ever contacted: choosing a named model opens no connection.
var config = `
[[model]]
name = "org/coder:7b"
url = "http://localhost:1"
weights = "sha256:` + strings.Repeat("a", 64) + `"
min_memory_mib = 0

[[model]]
name = "hosted"
model = "large-2"
url = "https://models.invalid/v1"
`

func TestConfigAsPeopleSaveIt(t *testing.T) {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(config)
	for _, content := range []string{config, "\uFEFF" + strings.ReplaceAll(config, "\n", "\r\n"), wide} {
		settings := &Settings{Config: saved(t, "c.toml", content), Model: "org/coder:7b", AllowRemote: true}
		if got := mustOpen(t, settings).Choice(); got != (Choice{"org/coder:7b", openAI, "org/coder:7b", "sha256:" + strings.Repeat("a", 64), false, false}) || got.Samples() != 3 {
			t.Errorf("%+v", got)
		}
		second, err := settings.Lookup("hosted")
		if err != nil {
			t.Fatal(err)
		}
		if got := second.Choice(); got != (Choice{"hosted", openAI, "large-2", "unpinned", true, true}) || got.Samples() != 1 {
			t.Errorf("%+v", got)
		}
	}
}

func TestConfigMistakesAreNamed(t *testing.T) {
	const url = "url = 'http://localhost:1'\n"
	for table, want := range map[string]string{
		"args = ['--yolo']":                    `c.toml:3: unknown key "args"`,
		url + "[[models]]":                     `did you mean "model"`,
		"key_env = sk-hunter2":                 "c.toml:3",
		url + "[[model]]":                      "c.toml:4: the model needs a name",
		"url = 5":                              "c.toml:3: expected a string",
		"":                                     "needs a URL",
		"url = 'localhost:8080'":               "needs a URL",
		"url = 'http://u:hunter2@localhost'":   "no password",
		"url = 'http://localhost?key=hunter2'": "no password",
		url + "key_env = 'sk-hunter2'":         "not the key",
		url + "key_env = 'CUSTODY_TEST_UNSET'": "CUSTODY_TEST_UNSET is not set",
		url + "timeout = '5'":                  "not a duration",
		url + "weights = 'abc'":                "64 lower-case hex",
		url + "[[model]]\nname = 'm'\n" + url:  "two models are named m",
		"protocol = 'bash'":                    "unknown protocol",
		"protocol = 'claude'\nmodel = '--x'":   "not a model name",
		"protocol = 'claude'\nmodel = './x'":   "not a model name",
	} {
		_, err := (&Settings{Config: saved(t, "c.toml", "[[model]]\nname = 'm'\n"+table), Model: "m"}).Open(t.Context())
		if wantError(t, err, want); strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("the error repeats a secret: %v", err)
		}
	}
}

func TestURLsAsPeopleTypeThem(t *testing.T) {
	for _, test := range [][3]string{
		{"", "http://h:1", "openai http://h:1/v1"},
		{"", "http://h:1/v1/", "openai http://h:1/v1"},
		{"", "http://h/v1/chat/completions", "openai http://h/v1"},
		{"", "https://h/v1beta/openai", "openai https://h/v1beta/openai"},
		{"", "https://api.anthropic.com", "anthropic https://api.anthropic.com/v1"},
		{anthropic, "", "anthropic https://api.anthropic.com/v1"},
		{anthropic, "http://h/gateway", "anthropic http://h/gateway/v1"},
	} {
		d := Declaration{Name: "m", Protocol: test[0], URL: test[1]}
		if err := d.complete(); err != nil || d.Protocol+" "+d.URL != test[2] {
			t.Errorf("%q: got %s %s, %v", test, d.Protocol, d.URL, err)
		}
	}
}

func TestAbuseTokenIsOnlyAKey(t *testing.T) {
	settings := &Settings{Config: saved(t, "c.toml", config), AllowRemote: true}
	for _, token := range []string{"", "--model", "/bin/sh", "a/../b", "hosted; id", "hosted\n", "$(id)", "hosted --x", strings.Repeat("a", 201)} {
		_, err := settings.Lookup(token)
		wantError(t, err, "not a model name")
	}
	for _, token := range []string{"claude", "large-2", "HOSTED", "http://localhost:1"} {
		_, err := settings.Lookup(token)
		wantError(t, err, "not declared; these are: org/coder:7b, hosted")
	}
}

func TestAbuseRemoteIsDeniedByDefault(t *testing.T) {
	for _, settings := range []Settings{
		{URL: "https://models.invalid"}, {URL: "http://localhost.invalid"}, {URL: "http://127.0.0.1.invalid"},
		{URL: "http://192.0.2.1"}, {URL: "http://0.0.0.0"}, {Protocol: anthropic}, {Protocol: claude}, {Protocol: codex},
	} {
		settings.Model = "m"
		_, err := settings.Open(t.Context())
		wantError(t, err, "--allow-remote")
	}
}

func TestAbuseStoredChoiceIsCheckedAgain(t *testing.T) {
	settings := Settings{Config: saved(t, "c.toml", config), Model: "hosted", AllowRemote: true}
	stored := mustOpen(t, &settings).Choice()
	if _, err := settings.Reopen(t.Context(), stored); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		want  string
		forge func(*Settings, *Choice)
	}{
		{"not a model name", func(_ *Settings, c *Choice) { c.Name = "--yolo" }},
		{"not declared", func(_ *Settings, c *Choice) { c.Name = "other" }},
		{"declared now", func(_ *Settings, c *Choice) { c.Model = "--yolo" }},
		{"declared now", func(_ *Settings, c *Choice) { c.Protocol = claude }},
		{"declared now", func(s *Settings, _ *Choice) { s.Weights = "sha256:" + strings.Repeat("b", 64) }},
		{"not declared", func(s *Settings, _ *Choice) { s.Config = "" }},
		{"--allow-remote", func(s *Settings, c *Choice) { s.AllowRemote, c.Remote = false, false }},
	} {
		now, choice := settings, stored
		test.forge(&now, &choice)
		_, err := now.Reopen(t.Context(), choice)
		wantError(t, err, test.want)
	}
}

func TestDiscoveryNeedsExactlyOneModel(t *testing.T) {
	for list, want := range map[string]string{
		`{"data":[]}`:                      "lists no model",
		`{"data":null}`:                    "lists no model",
		`{"data":[{"id":"a"},{"id":"b"}]}`: `["a" "b"]: choose one with --model`,
		`{"data":[{"id":"--yolo"}]}`:       "not a model name",
		`{"data":[{"id":"$(id)/a"}]}`:      "not a model name",
		`<html>`:                           "no list",
	} {
		settings, _ := serve(t, answering(200, list))
		settings.Model = ""
		_, err := settings.Open(t.Context())
		wantError(t, err, want)
	}
	settings, _ := serve(t, answering(200, `{"data":[{"id":"/models/tiny.gguf"}]}`))
	settings.Model = ""
	choice := mustOpen(t, settings).Choice()
	if _, err := settings.Reopen(t.Context(), choice); err != nil || choice.Name != "tiny.gguf" || choice.Model != "/models/tiny.gguf" {
		t.Errorf("%+v, %v", choice, err)
	}
	choice.Model = "other"
	_, err := settings.Reopen(t.Context(), choice)
	wantError(t, err, "declared now")
}

func TestMemoryGuardIsForLoopbackOnly(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux says how much memory is available")
	}
	huge := new(int64(1 << 40))
	mustOpen(t, &Settings{Model: "m", URL: "https://models.invalid", AllowRemote: true, MinMemoryMiB: huge})

	settings, requests := serve(t, answering(200, ""))
	client := mustOpen(t, settings)
	client.declared.MinMemoryMiB, settings.MinMemoryMiB = huge, huge
	if reply := client.Send(t.Context(), nil); reply.Problem != LowMemory || requests.Load() != 0 {
		t.Errorf("%+v", reply)
	}
	_, err := settings.Open(t.Context())
	wantError(t, err, "--model-min-memory")
}

func TestCheckWithholdsUntilItPasses(t *testing.T) {
	var status atomic.Int64
	settings, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(int(status.Load())) })
	for _, step := range []struct {
		status   int64
		withheld bool
	}{{500, false}, {404, true}, {500, true}, {200, false}} {
		status.Store(step.status)
		if _, _, err := settings.Check(t.Context(), "", func(Choice) ([]byte, error) { return nil, nil }); err != nil {
			t.Fatal(err)
		}
		if _, err := settings.Open(t.Context()); (err != nil) != step.withheld {
			t.Errorf("after status %d: %v", step.status, err)
		}
	}
}

func TestAbuseCacheAddsNoModel(t *testing.T) {
	settings, _ := serve(t, answering(200, ""))
	path := mustOpen(t, settings).refusalPath()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	forged := `{"status":200,"name":"other","url":"http://localhost:1","at":"%s"}`
	for content, withheld := range map[string]bool{
		fmt.Sprintf(forged, time.Now().Format(time.RFC3339)): true,
		fmt.Sprintf(forged, "2001-01-01T00:00:00Z"):          false,
		fmt.Sprintf(forged, "2999-01-01T00:00:00Z"):          false,
		"garbage": false,
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := settings.Open(t.Context()); (err != nil) != withheld {
			t.Errorf("%s: %v", content, err)
		}
		_, err := settings.Lookup("other")
		wantError(t, err, "not declared")
	}
}

func FuzzDeclaration(f *testing.F) {
	f.Add("org/m:7b", "claude", "")
	f.Add("-m", "codex", "")
	f.Add("m", "", "http://[::1]:80/v1/")
	f.Fuzz(func(t *testing.T, name, protocol, url string) {
		d := Declaration{Name: name, Protocol: protocol, URL: url}
		if d.complete() == nil && (d.Model[0] == '-' || strings.ContainsAny(d.Model, " \n\"'$;|&") || strings.ContainsAny(d.URL, "?#")) {
			t.Errorf("accepted %+v", d)
		}
	})
}
