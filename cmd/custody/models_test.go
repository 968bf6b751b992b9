package main

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/rogpeppe/go-internal/testscript"
)

const standInKey = "operator-key-0123456789"

// standInModel speaks both vendors' protocols, wants the operator's key, and numbers its answers to each request.
type standInModel struct {
	answers sync.Map
	// paid counts the calls that it has answered. It leaves the one that stallAt numbers unanswered, and closes stalled.
	paid, stallAt atomic.Int64
	stalled       chan struct{}
}

func (m *standInModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Set-Cookie", "session=planted")
	key := r.Header.Get("X-Api-Key") + strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if key != standInKey || bytes.Contains(body, []byte("refuse")) {
		w.WriteHeader(map[bool]int{true: http.StatusBadRequest, false: http.StatusUnauthorized}[key == standInKey])
		fmt.Fprintf(w, `{"error":{"message":%q}}`, fmt.Sprint("refused ", key, r.Header["Cookie"], r.URL.RawQuery))
		return
	}
	if r.Method == http.MethodPost {
		if m.stallAt.CompareAndSwap(m.paid.Load()+1, 0) {
			close(m.stalled)
			<-r.Context().Done()
			return
		}
		m.paid.Add(1)
	}
	answers, _ := m.answers.LoadOrStore(r.URL.Path+string(body), new(atomic.Int64))
	text := strconv.Quote(fmt.Sprintf(`{"answer":%d}`, answers.(*atomic.Int64).Add(1)))
	switch anthropic, stream := r.URL.Path == "/v1/messages", bytes.Contains(body, []byte(`"stream":true`)); {
	case r.URL.Path == "/v1/models":
		fmt.Fprint(w, `{"data":[{"id":"org/only"}]}`)
	case anthropic && stream:
		sendEvents(w,
			"message_start", `{"type":"message_start","message":{"role":"assistant","content":[],"usage":{"input_tokens":1,"output_tokens":1}}}`,
			"content_block_start", `{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`,
			"content_block_delta", `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":`+text+`}}`,
			"content_block_stop", `{"type":"content_block_stop","index":0}`,
			"message_stop", `{"type":"message_stop"}`)
	case anthropic:
		fmt.Fprint(w, `{"type":"message","role":"assistant","content":[{"type":"text","text":`+text+`}],"stop_reason":"end_turn"}`)
	case stream:
		sendEvents(w, "", `{"choices":[{"delta":{"content":`+text+`}}]}`, "", `{"choices":[{"delta":{},"finish_reason":"stop"}]}`, "", "[DONE]")
	default:
		fmt.Fprint(w, `{"choices":[{"message":{"role":"assistant","content":`+text+`},"finish_reason":"stop"}]}`)
	}
}

func sendEvents(w http.ResponseWriter, namesAndData ...string) {
	w.Header().Set("Content-Type", "text/event-stream")
	for i := 0; i < len(namesAndData); i += 2 {
		if name := namesAndData[i]; name != "" {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", namesAndData[i+1])
		http.NewResponseController(w).Flush()
	}
}

// TestModelScripts gives each script a stand-in server at $URL that wants $KEY.
func TestModelScripts(t *testing.T) {
	params := scriptParams(t, "testdata/script/models")
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		server := httptest.NewServer(&standInModel{stalled: make(chan struct{})})
		env.Defer(server.Close)
		env.Values["model"] = server
		env.Setenv("URL", server.URL)
		env.Setenv("KEY", standInKey)
		env.Setenv("SDKS", os.Getenv("CUSTODY_TEST_SDKS"))
		return setup(env)
	}
	// In CI the scripts run, and fail, without the SDKs.
	params.Condition = func(name string) (bool, error) {
		if name != "sdks" {
			return false, fmt.Errorf("unknown condition %q", name)
		}
		return os.Getenv("CUSTODY_TEST_SDKS") != "" || os.Getenv("CI") != "", nil
	}
	params.Cmds["stop-model"] = func(ts *testscript.TestScript, _ bool, _ []string) { ts.Value("model").(*httptest.Server).Close() }
	standIn := func(ts *testscript.TestScript) *standInModel {
		return ts.Value("model").(*httptest.Server).Config.Handler.(*standInModel)
	}
	params.Cmds["stall-at"] = func(ts *testscript.TestScript, _ bool, args []string) {
		call, err := strconv.ParseInt(args[0], 10, 64)
		ts.Check(err)
		standIn(ts).stallAt.Store(call)
	}
	params.Cmds["await-stall"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		select {
		case <-standIn(ts).stalled:
		case <-time.After(5 * time.Minute):
			ts.Fatalf("the call never came")
		}
	}
	params.Cmds["paid"] = func(ts *testscript.TestScript, _ bool, args []string) {
		if paid := fmt.Sprint(standIn(ts).paid.Load()); paid != args[0] {
			ts.Fatalf("the model has answered %s calls", paid)
		}
	}
	params.Cmds["stores"] = stores
	params.Cmds["expand"] = func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o600))
	}
	testscript.Run(t, params)
}

var inlineLog = regexp.MustCompile(`"calls":\{"path":"calls","data":\{"base64":"([^"]*)"`)

// stores requires a text in some file of a folder, with packets and logs of calls decompressed: ! stores .custody $KEY
func stores(ts *testscript.TestScript, neg bool, args []string) {
	decoder, err := zstd.NewReader(nil)
	ts.Check(err)
	defer decoder.Close()
	found := ""
	ts.Check(filepath.WalkDir(ts.MkAbs(args[0]), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if plain, _ := decoder.DecodeAll(data, nil); len(plain) > 0 { // a killed run's log has no end
			data = plain
		}
		for _, log := range inlineLog.FindAllSubmatch(data, -1) {
			packed, decodeErr := base64.StdEncoding.AppendDecode(nil, log[1])
			plain, unpackErr := decoder.DecodeAll(packed, nil)
			data, err = append(slices.Clip(data), plain...), errors.Join(err, decodeErr, unpackErr)
		}
		if bytes.Contains(data, []byte(args[1])) {
			found = path
		}
		return err
	}))
	if (found != "") == neg {
		ts.Fatalf("%q is stored in %q", args[1], found)
	}
}
