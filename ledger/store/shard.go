package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/internal/layout"
)

// A trial's shards meet in shards/<trial>/open. They own units by creating
// owner records there exclusively, and store packets in folders of their own.
// The producer shuts them out by renaming that folder, then imports it; a late
// shard finds its paths gone.
const (
	openShards   = "open"
	closedShards = "closed"
	// dismissedFile, in the open folder, asks the shards to begin no more units.
	dismissedFile = "dismissed"
)

// Shard records units of a trial that another process holds.
type Shard struct {
	Recorder
	shared string
}

func (l book) shardsDir(id, state string) string {
	return filepath.Join(l.dir, "shards", id, state)
}

// AdmitShards lets shards join until ImportShards.
func (p *Producer) AdmitShards() error {
	return p.folder.disk.mkdirAll(filepath.Join(p.ledger.shardsDir(p.id, openShards), layout.OwnersDir))
}

// DismissShards asks the shards to end once their running units have.
func (p *Producer) DismissShards() error {
	return os.WriteFile(filepath.Join(p.ledger.shardsDir(p.id, openShards), dismissedFile), nil, 0o644)
}

// ShardPackets counts the packets that the shards have stored so far, as far as it can see them.
func (p *Producer) ShardPackets() (count int) {
	shards, _ := layout.Subfolders(p.ledger.shardsDir(p.id, openShards))
	for _, dir := range shards {
		packets, _ := os.ReadDir(filepath.Join(dir, layout.PacketsDir))
		count += len(packets)
	}
	return count
}

// Join makes this process a shard of the trial with this ID.
func Join(at *ledger.Ledger, id string) (*Shard, error) {
	l := open(at)
	dir, err := l.Find(id)
	if err != nil {
		return nil, err
	}
	if dir == "" {
		return nil, fmt.Errorf("%s has no trial %s", l.dir, id)
	}
	s := &Shard{shared: l.shardsDir(id, openShards)}
	own := filepath.Join(s.shared, "shard-"+randomHex(8))
	s.folder, s.claim = folder{disk: l.disk, dir: own, tmp: filepath.Join(own, "tmp")}, s.createExclusively
	// Not MkdirAll, which would open the closed folder again.
	for _, sub := range []string{".", "tmp", "blobs", layout.BlobsDir, "packets", layout.PacketsDir} {
		if err := os.Mkdir(filepath.Join(own, sub), 0o755); err != nil {
			return nil, fmt.Errorf("trial %s in %s is not waiting for shards (%w); `custody plan --trial %[1]s --shards` admits them", id, l.dir, layout.BareCause(err))
		}
		if err := l.disk.syncDir(filepath.Dir(filepath.Join(own, sub))); err != nil {
			return nil, err
		}
	}
	if s.Trial, err = ledger.Open(overlay{os.DirFS(dir), os.DirFS(own), os.DirFS(s.shared)}); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return s, nil
}

// Dismissed reports whether the shard should begin no more units.
func (s *Shard) Dismissed() bool {
	_, err := os.Lstat(filepath.Join(s.shared, dismissedFile))
	return err == nil
}

// ClaimAll succeeds for one shard only, and gives the others ErrTaken.
func (s *Shard) ClaimAll() error {
	_, err := s.createExclusively("alone", nil)
	return err
}

// createExclusively links a finished file into place, which is atomic on NFS too.
func (s *Shard) createExclusively(name string, data []byte) (ledger.File, error) {
	target, temp := filepath.Join(s.shared, name), s.folder.tempName()
	if _, err := os.Lstat(target); err == nil {
		return ledger.File{}, ErrTaken // spares a sync for each unit that others did
	}
	defer os.Remove(temp)
	file, err := s.folder.disk.create(temp, bytes.NewReader(data))
	if err != nil {
		return ledger.File{}, err
	}
	if err := os.Link(temp, target); errors.Is(err, fs.ErrExist) {
		return ledger.File{}, ErrTaken
	} else if err != nil {
		return ledger.File{}, err
	}
	file.Path = name
	return file, s.folder.disk.syncDir(filepath.Dir(target))
}

// Agree returns the context that the first shard gave under the same name.
func (s *Shard) Agree(context ledger.Context) (first ledger.Context, err error) {
	data, err := ledger.Encode(context)
	if err != nil {
		return first, err
	}
	name := "context-" + ledger.Sum([]byte(context.Name)).Encoded()
	if _, err := s.createExclusively(name, data); !errors.Is(err, ErrTaken) {
		return context, err
	}
	if data, err = os.ReadFile(filepath.Join(s.shared, name)); err != nil {
		return first, err
	}
	return first, ledger.Decode(data, &first)
}

// ImportShards shuts the shards out, moves their records into the trial and
// opens it again. A unit that a shard owned and did not finish is interrupted.
func (p *Producer) ImportShards() error {
	admitting, closed := p.ledger.shardsDir(p.id, openShards), p.ledger.shardsDir(p.id, closedShards)
	if _, err := os.Lstat(admitting); err == nil {
		if err := p.folder.disk.rename(admitting, closed); err != nil {
			return err
		}
	}
	shards, err := layout.Subfolders(closed)
	if err != nil {
		return err
	}
	// Listed in the reverse of the order in which shards write, and moved in that order.
	var moves [][2]string
	for _, sub := range []string{layout.PacketsDir, layout.BlobsDir, layout.OwnersDir} {
		for _, dir := range append(shards, closed) {
			entries, err := os.ReadDir(filepath.Join(dir, sub))
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			for _, entry := range entries {
				name := path.Join(sub, entry.Name())
				moves = append(moves, [2]string{filepath.Join(dir, name), filepath.Join(p.folder.dir, name)})
			}
		}
	}
	for i := len(moves) - 1; i >= 0; i-- {
		if err := p.folder.disk.rename(moves[i][0], moves[i][1]); err != nil {
			return err
		}
	}
	if err := p.load(); err != nil {
		return err
	}
	unfinished := []string{p.folder.tmp}
	for _, dir := range shards {
		unfinished = append(unfinished, filepath.Join(dir, "tmp"))
	}
	if err := p.keepPrinted(unfinished...); err != nil {
		return err
	}
	if err := os.RemoveAll(closed); err != nil {
		return err
	}
	os.Remove(filepath.Dir(closed)) // unless it holds someone else's files
	return nil
}

// overlay shows a trial's folder, and behind it the files that a shard has added elsewhere.
type overlay []fs.FS

func (o overlay) Open(name string) (file fs.File, err error) {
	for _, layer := range o {
		if file, err = layer.Open(name); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return file, err
}
