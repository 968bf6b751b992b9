package source

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const content = "first\nsecond\n"

func pinOf(url, text string) Pin {
	return Pin{URL: url, SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(text))), Size: int64(len(text))}
}

func serve(t *testing.T, handler http.HandlerFunc) (string, downloader) {
	t.Helper()
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	d := newDownloader()
	d.transport, d.maxSize = server.Client().Transport, 1<<20
	return server.URL, d
}

func TestGetDownloadsOnlyWhenAllowedAndChecksEveryUse(t *testing.T) {
	var requests atomic.Int32
	url, d := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/old" {
			http.Redirect(w, r, "/new", http.StatusFound)
			return
		}
		requests.Add(1)
		fmt.Fprint(w, content)
	})
	cache, pin := t.TempDir(), pinOf(url+"/old", content)
	step := func(fetch bool, wantErr error, wantRequests int32) {
		t.Helper()
		path, err := d.get(t.Context(), cache, pin, fetch)
		if !errors.Is(err, wantErr) || requests.Load() != wantRequests {
			t.Fatalf("got %v after %d requests, want %v after %d", err, requests.Load(), wantErr, wantRequests)
		}
		if got, _ := os.ReadFile(path); err == nil && string(got) != content {
			t.Fatalf("content is %q", got)
		}
	}
	step(false, errNotFetched, 0)
	step(true, nil, 1)
	step(false, nil, 1)
	step(true, nil, 1)
	if err := os.WriteFile(CachePath(cache, pin), []byte(strings.ToUpper(content)), 0o644); err != nil {
		t.Fatal(err)
	}
	step(false, errMismatch, 1)
	step(true, nil, 2)
}

func TestContentEncodingIsPartOfTheFile(t *testing.T) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	fmt.Fprint(zipper, content)
	if err := zipper.Close(); err != nil {
		t.Fatal(err)
	}
	url, d := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		fmt.Fprint(w, packed.String())
	})
	if _, err := d.get(t.Context(), t.TempDir(), pinOf(url, packed.String()), true); err != nil {
		t.Fatal(err)
	}
}

func TestRefusedDownloadsLeaveNothing(t *testing.T) {
	plain := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("a request went out over plain HTTP")
	}))
	defer plain.Close()
	url, d := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/other":
			fmt.Fprint(w, strings.ToUpper(content))
		case "/short":
			fmt.Fprint(w, "x")
		case "/endless":
			for r.Context().Err() == nil {
				fmt.Fprint(w, strings.Repeat("x", 4096))
			}
		case "/downgrade":
			http.Redirect(w, r, plain.URL, http.StatusFound)
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		case "/silent":
			<-r.Context().Done()
		default:
			http.NotFound(w, r)
		}
	})
	for _, test := range []struct {
		url, want string
		edit      func(*Pin, *downloader)
	}{
		{url + "/other", "its sha256 is", nil},
		{url + "/short", "it has 1 bytes, not 13", nil},
		{url + "/endless", "more than 13 bytes", nil},
		{url + "/endless", "download limit", func(p *Pin, _ *downloader) { p.Size = 0 }},
		{url + "/other", "download limit", func(p *Pin, _ *downloader) { p.Size = 1 << 40 }},
		{url + "/other", "hexadecimal", func(p *Pin, _ *downloader) { p.SHA256 = "../x" }},
		{url + "/downgrade", "not HTTPS", nil},
		{url + "/loop", "redirects more than", nil},
		{url + "/absent", "404", nil},
		{url + "/silent", "sent nothing", func(_ *Pin, d *downloader) { d.patience = 50 * time.Millisecond }},
		{plain.URL, "only https://", nil},
	} {
		t.Run(test.want, func(t *testing.T) {
			cache, pin, d := t.TempDir(), pinOf(test.url+"?token=secret", content), d
			if test.edit != nil {
				test.edit(&pin, &d)
			}
			_, err := d.get(t.Context(), cache, pin, true)
			if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "secret") {
				t.Errorf("got %v", err)
			}
			if left, _ := fs.Glob(os.DirFS(cache), "sources/*/*"); left != nil {
				t.Errorf("left %v", left)
			}
		})
	}
}

func TestCheckNamesTheCause(t *testing.T) {
	crlf := strings.ReplaceAll(content, "\n", "\r\n")
	for _, test := range []struct{ pinned, found, want string }{
		{content, crlf, "from LF to CRLF"},
		{crlf, content, "from CRLF to LF"},
		{content, "first\r\nother\r\n", "it has 14 bytes, not 13"},
		{content, strings.ToUpper(content), "its sha256 is"},
	} {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, []byte(test.found), 0o644); err != nil {
			t.Fatal(err)
		}
		if err := Check(path, pinOf("", test.found)); err != nil {
			t.Error(err)
		}
		if err := Check(path, pinOf("", test.pinned)); !errors.Is(err, errMismatch) || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %s", err, test.want)
		}
	}
}
