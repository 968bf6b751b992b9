package capture

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/store"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/secrets"
)

// A small file is compressed with its packet, and needs no sync of its own.
const (
	maxInlineFile = 64 << 10
	// maxInlineFiles bounds those of one step together, since a record is read whole.
	maxInlineFiles = 4 << 20
)

// keeper stores the streams and files of a unit's steps as they come, and holds little of them.
type keeper struct {
	packet *store.PacketWriter
	steps  []record.Step
	limit  int64
	live   func(source string, content []byte)
	hider  *secrets.Hider

	// All that follows is the running step's.
	step           *record.Step
	digestOnly     record.Selection
	announced      bool
	stdout, stderr *intake
	// Files come one after another: file is arriving, and files have.
	file   *intake
	files  map[string]record.OutputFile
	inline int
	masked bool
}

// intake is one source on its way in.
type intake struct {
	// entrance is where every byte goes first, and ends in the intake itself.
	entrance io.Writer
	// hiding is the entrance, where the plan passes secrets.
	hiding   *secrets.HidingWriter
	source   string
	received int64

	size int64
	// text is the content while a record can hold it, which is up to room bytes.
	text []byte
	room int
	// newBlob begins blob once that is needed: at once if spooled, and else when text has no room.
	newBlob func() (*store.BlobWriter, error)
	blob    *store.BlobWriter
	spooled bool
	// digester takes the place of all those for content that is kept only by digest.
	digester digest.Digester
	live     func(source string, content []byte)
}

func (k *keeper) enter(step int) {
	if k.step == nil {
		k.step = &k.steps[step]
		k.digestOnly = record.Select(k.step.Keep.DigestOnly, record.FilePrefix)
	}
}

// take is given each frame's content.
func (k *keeper) take(step int, source string, content []byte) error {
	k.enter(step)
	var in *intake
	switch {
	case source == "":
		return k.announce()
	case strings.HasPrefix(source, record.FilePrefix):
		source = record.FilePrefix + k.hider.Hide(strings.TrimPrefix(source, record.FilePrefix))
		if k.file == nil || k.file.source != source {
			if err := k.endFile(); err != nil {
				return err
			}
			k.file = k.begin(source)
		}
		in = k.file
	default:
		if err := k.announce(); err != nil {
			return err
		}
		in = k.stream(source)
		in.spooled, in.newBlob = true, func() (*store.BlobWriter, error) { return k.packet.NewPrinted(in.source) }
	}
	if in.received += int64(len(content)); in.received > k.limit || len(k.files) > record.MaxOutputFiles {
		return errors.New("the observer sent more than the plan's limits allow")
	}
	_, err := in.entrance.Write(content)
	return err
}

// announce says on disk which step is running, for `custody show` now and for the trial after a kill.
func (k *keeper) announce() error {
	if k.announced {
		return nil
	}
	k.announced = true
	note, err := ledger.Encode(RunningStep{Kind: k.step.Kind, Role: k.step.Role, Name: k.step.Name, Seen: time.Now().UTC().Format(time.RFC3339)})
	if err != nil {
		return err
	}
	file, err := k.packet.NewPrinted("step")
	if err != nil {
		return err
	}
	defer file.Abandon()
	_, err = file.Write(note)
	return err
}

func (k *keeper) stream(source string) *intake {
	slot := &k.stderr
	if source == record.Stdout {
		slot = &k.stdout
	} else {
		source = record.Stderr
	}
	if *slot == nil {
		*slot = k.begin(source)
	}
	return *slot
}

// begin is the one way in for the content of streams and files.
func (k *keeper) begin(source string) *intake {
	in := &intake{source: source, room: record.MaxInlineStream, newBlob: k.packet.NewBlob}
	digestOnly := slices.Contains(k.step.Keep.DigestOnly, source)
	if path, isFile := strings.CutPrefix(source, record.FilePrefix); isFile {
		in.room, digestOnly = min(maxInlineFile, maxInlineFiles-k.inline), k.digestOnly.Has(path)
	} else if k.step.Kind == record.KindCase {
		in.live = k.live
	}
	if digestOnly {
		in.digester = digest.SHA256.Digester()
	}
	in.entrance = in
	if k.hider != nil {
		in.hiding = k.hider.Writer(in)
		in.entrance = in.hiding
	}
	return in
}

func (in *intake) Write(content []byte) (n int, err error) {
	if in.live != nil {
		in.live(in.source, content)
	}
	in.size += int64(len(content))
	if in.digester != nil {
		return in.digester.Hash().Write(content)
	}
	fits := in.size <= int64(in.room)
	if in.blob == nil && (in.spooled || !fits) {
		if in.blob, err = in.newBlob(); err != nil {
			in.blob = nil
			return 0, err
		}
		if _, err := in.blob.Write(in.text); err != nil {
			return 0, err
		}
	}
	if fits {
		in.text = append(in.text, content...)
	}
	if in.blob == nil {
		return len(content), nil
	}
	return in.blob.Write(content)
}

// end returns the content for the record to hold, or the blob that stands for it.
func (in *intake) end() (record.Bytes, *record.Blob, error) {
	if in.digester != nil {
		return "", &record.Blob{Digest: string(in.digester.Digest()), Size: in.size, DigestOnly: true}, nil
	}
	if in.size > int64(in.room) {
		sum, err := in.blob.Keep()
		return "", &record.Blob{Digest: string(sum), Size: in.size}, err
	}
	if in.blob != nil {
		in.blob.Discard()
	}
	return record.Bytes(in.text), nil, nil
}

func (k *keeper) endFile() error {
	in := k.file
	if in == nil {
		return nil
	}
	if err := k.flush(in); err != nil {
		return err
	}
	file, err := in.file(strings.TrimPrefix(in.source, record.FilePrefix))
	if k.files == nil {
		k.files = map[string]record.OutputFile{}
	}
	k.files[file.Path] = *file
	k.file, k.inline = nil, k.inline+len(file.Data)
	return err
}

// file is end for a source that a record lists by its digest.
func (in *intake) file(path string) (*record.OutputFile, error) {
	text, blob, err := in.end()
	if blob == nil {
		blob = &record.Blob{Digest: string(ledger.Sum(in.text)), Size: in.size}
	}
	return &record.OutputFile{Path: path, Data: text, Digest: blob.Digest, Size: blob.Size, DigestOnly: blob.DigestOnly}, err
}

// complete gives a step's observation the content that was kept, or its digests.
func (k *keeper) complete(step int, o *record.Observation) (err error) {
	if !record.Executed(o) {
		k.reset()
		return nil
	}
	k.enter(step)
	if err := k.completeFiles(o.Files); err != nil {
		return err
	}
	if o.Stdout, o.StdoutBlob, err = k.completeStream(record.Stdout, o.Stdout); err != nil {
		return err
	}
	if o.Stderr, o.StderrBlob, err = k.completeStream(record.Stderr, o.Stderr); err != nil {
		return err
	}
	o.Masked, k.masked = o.Masked || k.masked, false
	k.reset()
	return nil
}

func (k *keeper) completeFiles(files []record.OutputFile) error {
	if err := errors.Join(k.endFile(), k.hideNames(files)); err != nil {
		return err
	}
	for i, file := range files {
		if file.Problem != "" {
			continue
		}
		if _, arrived := k.files[file.Path]; !arrived { // an empty file has no frame
			k.file = k.begin(record.FilePrefix + file.Path)
			if err := k.endFile(); err != nil {
				return err
			}
		}
		files[i] = k.files[file.Path]
	}
	return nil
}

// hideNames takes the secrets out of the files' paths, which stay in order.
func (k *keeper) hideNames(files []record.OutputFile) error {
	if k.hider == nil {
		return nil
	}
	declared := record.Select(k.step.Outputs, "")
	for i, file := range files {
		hidden := k.hider.Hide(file.Path)
		if hidden == file.Path {
			continue
		}
		taken := slices.ContainsFunc(files, func(other record.OutputFile) bool { return other.Path == hidden })
		if taken || !slices.Equal(declared.Covering(hidden), declared.Covering(file.Path)) {
			return fmt.Errorf("a secret is in the name of an output file, which cannot be kept as %.80q", hidden)
		}
		files[i].Path, k.masked = hidden, true
	}
	slices.SortFunc(files, func(a, b record.OutputFile) int { return strings.Compare(a.Path, b.Path) })
	return nil
}

func (k *keeper) completeStream(source string, unsent record.Bytes) (record.Bytes, *record.Blob, error) {
	in := k.stream(source)
	if unsent != "" {
		if _, err := io.WriteString(in.entrance, string(unsent)); err != nil {
			return "", nil, fmt.Errorf("keep its %s: %w", source, err)
		}
	}
	if err := k.flush(in); err != nil {
		return "", nil, err
	}
	return in.end()
}

// flush lets the last bytes of a source in, and notes whether a secret was among them all.
func (k *keeper) flush(in *intake) error {
	if in.hiding == nil {
		return nil
	}
	err := in.hiding.Close()
	k.masked = k.masked || in.hiding.Hid
	return err
}

func (k *keeper) reset() {
	if k.announced {
		k.packet.DropPrinted()
	}
	k.step, k.announced, k.stdout, k.stderr, k.file, k.files, k.inline = nil, false, nil, nil, nil, nil, 0
}

// abandon closes what a step that did not end has left open. The ledger keeps what it had printed.
func (k *keeper) abandon() {
	for _, in := range [...]*intake{k.stdout, k.stderr, k.file} {
		if blob := cmp.Or(in, new(intake)).blob; blob != nil {
			blob.Abandon()
		}
	}
}
