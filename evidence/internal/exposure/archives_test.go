package exposure

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"io"
	"strings"
	"testing"

	"github.com/custody/custody/transports/secrets"
)

func gzipped(content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, content)
	_ = w.Close()
	return out.String()
}

func tarred(name, content string) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	_ = w.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))})
	_, _ = io.WriteString(w, content)
	_ = w.Close()
	return out.String()
}

// zipped takes names and contents in turn.
func zipped(members ...string) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for i := 0; i < len(members); i += 2 {
		member, _ := w.Create(members[i])
		_, _ = io.WriteString(member, members[i+1])
	}
	_ = w.Close()
	return out.String()
}

func TestSecretsInsideArchivesAreFound(t *testing.T) {
	const settings = "host: db\npassword: hunter22\n"
	noise := make([]byte, maxZipInMemory)
	_, _ = rand.Read(noise)
	nested := settings
	for range maxNesting + 1 {
		nested = gzipped(nested)
	}
	log := gzipped(settings + strings.Repeat("done\n", 100))
	for _, test := range []struct{ name, content, want string }{
		{"run.log.gz", log, "password or key, on line 2"},
		{"cut.gz", log[:len(log)-6], "password or key, on line 2"},
		{".env.gz", gzipped("PIN=1\n"), namedSecrets},
		{"src.tgz", gzipped(tarred("src/.env", "PIN=1\n")), `"src/.env" in it: ` + namedSecrets},
		{"large.zip", zipped("weights", string(noise), "in.zip", zipped("db.yml", settings)), `"in.zip" in it: "db.yml" in it: password or key, on line 2`},
		{"deep.gz", nested, "archives nested too deeply to search"},
		{"data.zip", zipped("a.csv", "1,2\n", ".env", ""), ""},
		{"library.whl", zipped("tests/db.yml", settings), ""},
		{"broken.zip", "PK\x03\x04", ""},
	} {
		got, err := searchPacked(test.name, secrets.Rules{}, strings.NewReader(test.content))
		if got != test.want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", test.name, got, err, test.want)
		}
	}
}
