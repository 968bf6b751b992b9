package capture

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/custody/custody/ledger"
)

// stamp is what the file system says of a file. No program can write to a file and keep
// its time of change, so a file with the same stamp has the same content.
type stamp struct {
	device, inode           uint64
	size, modified, changed int64
}

// settled reports whether any write after now must give another stamp. File systems
// read a coarse clock, so a write in the tick of the last change would not.
func (s stamp) settled(now time.Time) bool {
	tick := 20 * time.Millisecond
	if s.changed%int64(time.Second) == 0 {
		tick += 2 * time.Second
	}
	return s.changed < now.Add(-tick).UnixNano()
}

// A slot holds a digest, and a checksum of it with the stamp. So a slot that is
// stale, torn or another file's only fails to match, and nobody needs a lock.
const (
	slotBytes = 2 * sha256.Size
	pageSlots = 1 << 10
	pageCount = 1 << 16
)

// place gives neighbouring inodes one page, since a folder's files mostly are.
func (s stamp) place() (page uint64, offset int) {
	const spread = 40503 // odd, so devices start at different pages
	return (s.inode/pageSlots + s.device*spread) % pageCount, int(s.inode%pageSlots) * slotBytes
}

func (s stamp) checksum(sum []byte) [sha256.Size]byte {
	text := append(make([]byte, 0, 128), sum...)
	for _, field := range [...]uint64{s.device, s.inode, uint64(s.size), uint64(s.modified), uint64(s.changed)} {
		text = binary.LittleEndian.AppendUint64(text, field)
	}
	return sha256.Sum256(text)
}

// digests remembers in the cache what files hashed to, by their stamps. Losing it costs only time.
type digests struct {
	dir   string
	mu    sync.Mutex
	pages map[uint64]*digestPage
}

type digestPage struct {
	slots []byte
	// written holds the offsets of the slots that are not yet saved.
	written []int
}

func openDigests(cache string) *digests {
	return &digests{dir: filepath.Join(cache, "digests"), pages: map[uint64]*digestPage{}}
}

// hash returns the digest and size of a file. Info may be nil.
func (d *digests) hash(info fs.FileInfo, open func() (io.ReadCloser, error)) (ledger.Digest, int64, error) {
	before, stamped := stampOf(info)
	if stamped {
		if sum := d.recall(before); sum != "" {
			return sum, before.size, nil
		}
	}
	settled := stamped && before.settled(time.Now())
	content, err := open()
	if err != nil {
		return "", 0, err
	}
	defer content.Close()
	sum, size, err := copyHashed(io.Discard, content)
	if file, onHost := content.(*os.File); onHost && settled && err == nil && size == before.size {
		info, _ := file.Stat() // without it, there is no stamp
		if after, _ := stampOf(info); after == before {
			d.remember(before, sum)
		}
	}
	return sum, size, err
}

// hashHostFile is hash for one file, whose digest it saves at once.
func hashHostFile(cache, path string) (ledger.Digest, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	known := openDigests(cache)
	defer known.save()
	sum, _, err := known.hash(info, func() (io.ReadCloser, error) { return os.Open(path) })
	return sum, err
}

func (d *digests) recall(s stamp) ledger.Digest {
	var slot [slotBytes]byte
	number, offset := s.place()
	d.mu.Lock()
	if slots := d.page(number).slots; offset < len(slots) {
		copy(slot[:], slots[offset:])
	}
	d.mu.Unlock()
	sum := slot[:sha256.Size]
	if checksum := s.checksum(sum); !bytes.Equal(checksum[:], slot[sha256.Size:]) {
		return ""
	}
	return digest.Digest("sha256:" + hex.EncodeToString(sum))
}

func (d *digests) remember(s stamp, sum ledger.Digest) {
	raw, _ := hex.DecodeString(sum.Encoded()) // it was computed here
	checksum := s.checksum(raw)
	number, offset := s.place()
	d.mu.Lock()
	defer d.mu.Unlock()
	page := d.page(number)
	page.slots = append(page.slots, make([]byte, max(0, offset+slotBytes-len(page.slots)))...)
	copy(page.slots[offset:], append(raw, checksum[:]...))
	page.written = append(page.written, offset)
}

func (d *digests) page(number uint64) *digestPage {
	if d.pages[number] == nil {
		slots, _ := os.ReadFile(d.path(number)) // one that cannot be read is empty
		d.pages[number] = &digestPage{slots: slots}
	}
	return d.pages[number]
}

func (d *digests) path(page uint64) string { return filepath.Join(d.dir, strconv.FormatUint(page, 16)) }

// save writes slot by slot, so that it undoes nothing of another process's. It may fail in silence.
func (d *digests) save() {
	for number, page := range d.pages {
		if len(page.written) == 0 || os.MkdirAll(d.dir, 0o700) != nil {
			continue
		}
		file, err := os.OpenFile(d.path(number), os.O_WRONLY|os.O_CREATE, 0o600)
		if err != nil {
			continue
		}
		for _, offset := range page.written {
			_, _ = file.WriteAt(page.slots[offset:offset+slotBytes], int64(offset))
		}
		file.Close()
	}
}
