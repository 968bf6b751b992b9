package main

import (
	"bytes"
	"compress/gzip"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/rogpeppe/go-internal/testscript"
)

const standInToken = "token-of-the-test"

func TestAuditInDailyUse(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("git"); err != nil {
		lacking(t, "git")
	}
	params := scriptParams(t, "testdata/daily")
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		server := httptest.NewServer(standIn(filepath.Join(env.WorkDir, "server")).handler())
		env.Defer(server.Close)
		now := time.Now().UTC()
		env.Vars = append(env.Vars, "GITHUB_API_URL="+server.URL, "SERVER="+server.URL, "GITHUB_TOKEN="+standInToken, "GIT_CONFIG_NOSYSTEM=1",
			"HOUR_AGO="+now.Add(-time.Hour).Format("15:04"), "IN_AN_HOUR="+now.Add(time.Hour).Format("15:04"))
		return setup(env)
	}
	params.Cmds["commit"] = commitAll
	params.Cmds["expand"] = func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o644))
	}
	params.Cmds["hmac"] = func(ts *testscript.TestScript, _ bool, args []string) {
		mac := hmac.New(sha256.New, []byte(args[1]))
		mac.Write([]byte(ts.ReadFile(args[0])))
		ts.Setenv("SIGNATURE", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	}
	testscript.Run(t, params)
}

// commitAll commits a folder, and puts the commit's ID in a variable: commit repo MAIN
func commitAll(ts *testscript.TestScript, _ bool, args []string) {
	for _, command := range [][]string{{"init", "-q"}, {"add", "-A"}, {"commit", "-qm", args[1]}, {"rev-parse", "HEAD"}} {
		ts.Check(ts.Exec("git", append([]string{"-C", args[0], "-c", "user.name=test", "-c", "user.email=test@example.invalid"}, command...)...))
	}
	ts.Setenv(args[1], strings.TrimSpace(ts.ReadFile("stdout")))
}

// standIn answers as GitHub's API is documented to, and as a service's health check. Its state is the files of a folder.
type standIn string

func (s standIn) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(string(s), name))
	return strings.TrimSpace(string(data))
}

func (s standIn) write(name, text string) {
	_ = os.WriteFile(filepath.Join(string(s), name), []byte(text), 0o644) // the script checks the file
}

func (s standIn) handler() http.Handler {
	mux := http.NewServeMux()
	api := func(pattern string, answer func(body map[string]string) (int, any)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			s.write("log", s.read("log")+"\n"+r.Method+" "+r.URL.Path+"\n")
			var body map[string]string
			status, value := http.StatusUnauthorized, any(map[string]string{"message": "Bad credentials"})
			if r.Header.Get("Authorization") == "Bearer "+standInToken && r.Header.Get("X-GitHub-Api-Version") != "" &&
				(r.Method == http.MethodGet || json.UnmarshalRead(r.Body, &body) == nil) {
				status, value = answer(body)
			}
			w.WriteHeader(status)
			_ = json.MarshalWrite(w, value)
		})
	}
	type object = map[string]any
	comment := func(status int) func(map[string]string) (int, any) {
		return func(body map[string]string) (int, any) {
			s.write("comment.md", body["body"])
			return status, object{"id": 2, "html_url": "comment-2"}
		}
	}
	const repo = " /repos/acme/shop"
	api("GET /user", func(map[string]string) (int, any) { return http.StatusForbidden, object{} })
	api("GET"+repo+"/pulls/7", func(map[string]string) (int, any) {
		return http.StatusOK, object{"head": object{"sha": s.read("head")}}
	})
	api("GET"+repo+"/git/ref/heads/main", func(map[string]string) (int, any) {
		return http.StatusOK, object{"object": object{"sha": s.read("head")}}
	})
	api("GET"+repo+"/issues/7/comments", func(map[string]string) (int, any) {
		body := s.read("comment.md") // and a person has copied it
		return http.StatusOK, []object{{"id": 2, "body": body, "user": object{"type": "Bot"}}, {"id": 3, "body": body, "user": object{"type": "User"}}}
	})
	api("POST"+repo+"/issues/7/comments", comment(http.StatusCreated))
	api("PATCH"+repo+"/issues/comments/2", comment(http.StatusOK))
	api("POST"+repo+"/code-scanning/sarifs", s.upload)
	mux.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) {
		if s.read("running") == "" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprintf(w, `{"database":"private-detail","build":{"commit":%q}}`, s.read("running"))
	})
	mux.Handle("GET /moved", http.RedirectHandler("/health", http.StatusFound))
	return mux
}

func (s standIn) upload(body map[string]string) (int, any) {
	packed, _ := base64.StdEncoding.DecodeString(body["sarif"])
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return http.StatusBadRequest, map[string]string{"message": err.Error()}
	}
	sarif, _ := io.ReadAll(reader)
	s.write("upload.sarif", string(sarif))
	s.write("upload", body["ref"]+" "+body["commit_sha"])
	return http.StatusAccepted, map[string]string{"id": "upload-1"}
}

func TestTheDocumentedWorkflowPassesActionlint(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("actionlint"); err != nil {
		lacking(t, "actionlint")
	}
	if output, err := exec.CommandContext(t.Context(), "actionlint", "../../docs/audit-workflow.yml").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
