package model

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

const testKey = "test/key+0123456789abcdef"

// TestMain keeps the keys and the commands of whoever runs the tests out of them.
func TestMain(m *testing.M) {
	for _, variable := range commandKeys {
		os.Unsetenv(variable)
	}
	os.Setenv("PATH", "")
	os.Setenv("CLAUDE_CONFIG_DIR", "testdata/absent")
	os.Setenv("CODEX_HOME", "testdata/absent")
	os.Exit(m.Run())
}

// serve starts a server, and returns settings that declare it and its count of requests.
func serve(t *testing.T, handler http.HandlerFunc) (*Settings, *atomic.Int64) {
	t.Helper()
	requests := new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return &Settings{Model: "m", URL: server.URL, MinMemoryMiB: new(int64(0)), Cache: t.TempDir()}, requests
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

// hangUp ends a connection after what has been written.
func hangUp(w http.ResponseWriter) {
	http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}

func mustOpen(t *testing.T, settings *Settings) *Client {
	t.Helper()
	client, err := settings.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func saved(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}
