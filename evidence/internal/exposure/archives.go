package exposure

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/custody/custody/transports/compressed"
	"github.com/custody/custody/transports/secrets"
)

const (
	// startBytes of a file tell whether it is an archive.
	startBytes = 512
	// maxNesting counts each compression and each archive.
	maxNesting = 8
	// maxUnpacked bounds all that one file unpacks to.
	maxUnpacked = 64 << 30
	// maxZipInMemory is the largest ZIP that needs no temporary file.
	maxZipInMemory = 4 << 20
)

// packages are archives of other people's code, whose tests are full of passwords.
var packages = []string{".whl", ".egg", ".jar", ".conda", ".crate", ".gem"}

func isTar(start []byte) bool { return len(start) > 262 && string(start[257:262]) == "ustar" }

// isZip is false for a checkpoint of PyTorch, a ZIP that is often huge and compresses nothing.
func isZip(start []byte) bool {
	return bytes.HasPrefix(start, []byte("PK\x03\x04")) && !bytes.Contains(start[:min(len(start), 128)], []byte("/data.pklFB"))
}

func isPacked(start []byte) bool { return compressed.Is(start) || isTar(start) || isZip(start) }

// unpacking is the search of what one file holds.
type unpacking struct {
	unpacked int64
	// failure is one of this machine's. An archive that is damaged is searched as far as it goes.
	failure error
}

// searchPacked describes the first secret in an archive or a compressed file, or returns "".
func searchPacked(name string, rules secrets.Rules, content io.Reader) (string, error) {
	var u unpacking
	what := u.search(name, rules, content, 0)
	return what, u.failure
}

func (u *unpacking) search(name string, rules secrets.Rules, content io.Reader, depth int) string {
	buffered := bufio.NewReader(&counter{content, &u.unpacked})
	start, _ := buffered.Peek(startBytes)
	rules.CertainOnly = rules.CertainOnly || slices.Contains(packages, path.Ext(name))
	var what string
	switch {
	case !isPacked(start):
		secret, _ := rules.Search(buffered)
		what = describe(secret)
	case depth == maxNesting:
		what = "archives nested too deeply to search"
	case isTar(start):
		what = u.searchTar(rules, buffered, depth)
	case isZip(start):
		what = u.searchZip(rules, buffered, depth)
	default:
		what = u.searchCompressed(name, rules, buffered, depth)
	}
	if what == "" && u.unpacked > maxUnpacked {
		return fmt.Sprintf("more than the %d GiB that are unpacked to search", maxUnpacked>>30)
	}
	return what
}

// counter ends its stream once all streams together have passed the limit, or where it is damaged.
type counter struct {
	io.Reader
	total *int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	*c.total += int64(n)
	if err != nil || *c.total > maxUnpacked {
		return n, io.EOF
	}
	return n, nil
}

func (u *unpacking) searchCompressed(name string, rules secrets.Rules, content io.Reader, depth int) string {
	plain, err := compressed.Open(content)
	if err != nil {
		return ""
	}
	defer plain.Close()
	return u.searchFile(strings.TrimSuffix(name, path.Ext(name)), rules, plain, depth)
}

// searchFile goes by the name of a file that was packed, and then by its content.
func (u *unpacking) searchFile(name string, rules secrets.Rules, content io.Reader, depth int) string {
	own := secrets.RulesFor(name)
	rules = secrets.Rules{Code: rules.Code || own.Code, CertainOnly: rules.CertainOnly || own.CertainOnly}
	if !rules.CertainOnly && secrets.IsFileOfSecrets(name) {
		return namedSecrets
	}
	return u.search(name, rules, content, depth+1)
}

func (u *unpacking) searchMember(name string, rules secrets.Rules, content io.Reader, depth int) string {
	what := u.searchFile(name, rules, content, depth)
	if what == "" {
		return ""
	}
	return fmt.Sprintf("%.200q in it: %s", secrets.MaskTokens(name), what)
}

func (u *unpacking) searchTar(rules secrets.Rules, content io.Reader, depth int) string {
	archive := tar.NewReader(content)
	for {
		member, err := archive.Next()
		if err != nil {
			return ""
		}
		if member.Size == 0 {
			continue
		}
		if what := u.searchMember(member.Name, rules, archive, depth); what != "" {
			return what
		}
	}
}

func (u *unpacking) searchZip(rules secrets.Rules, content io.Reader, depth int) string {
	whole, release, err := spool(content)
	if err != nil {
		u.failure = err
		return ""
	}
	defer release()
	archive, err := zip.NewReader(whole, whole.Size())
	if err != nil {
		return ""
	}
	archive.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor())
	for _, member := range archive.File {
		if member.UncompressedSize64 == 0 || member.Mode()&fs.ModeSymlink != 0 {
			continue
		}
		plain, err := member.Open()
		if err != nil {
			plain = io.NopCloser(strings.NewReader("")) // its name still tells
		}
		what := u.searchMember(member.Name, rules, plain, depth)
		plain.Close()
		if what != "" {
			return what
		}
	}
	return ""
}

// spool makes a stream readable from its end, as a ZIP must be.
func spool(content io.Reader) (_ *io.SectionReader, release func(), _ error) {
	start, err := io.ReadAll(io.LimitReader(content, maxZipInMemory))
	if err != nil || len(start) < maxZipInMemory {
		return io.NewSectionReader(bytes.NewReader(start), 0, int64(len(start))), func() {}, err
	}
	file, err := os.CreateTemp("", "custody-zip-")
	if err != nil {
		return nil, nil, err
	}
	release = func() { _ = errors.Join(file.Close(), os.Remove(file.Name())) } // it has been read
	size, err := io.Copy(file, io.MultiReader(bytes.NewReader(start), content))
	if err != nil {
		release()
		return nil, nil, fmt.Errorf("%w; set TMPDIR to a folder with room for a copy of the archive", err)
	}
	return io.NewSectionReader(file, 0, size), release, nil
}
