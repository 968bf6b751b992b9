package replay

import (
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// keeping returns what a step collects, and how.
func keeping(step *record.Step, c *record.Case) (outputs []string, keep *record.Keep) {
	switch {
	case c == nil:
		return step.Outputs, &step.Keep
	case len(step.Outputs) == 0:
		return c.Outputs, &c.Keep
	}
	return slices.Concat(step.Outputs, c.Outputs), &c.Keep
}

// admitOutputsV1 requires the declared files, in their order, and streams that the record holds.
func admitOutputsV1(o *record.Observation, outputs []string) error {
	if !slices.EqualFunc(o.Files, outputs, func(file record.OutputFile, path string) bool { return file.Path == path }) {
		return errors.New("holds other output files than it declares")
	}
	later := func(file record.OutputFile) bool { return file.Size != 0 || file.DigestOnly }
	if o.StdoutBlob != nil || o.StderrBlob != nil || slices.ContainsFunc(o.Files, later) {
		return errors.New("has a field that version 1 does not have")
	}
	return nil
}

// admitStreams requires each stream to be kept as the step asks, in the one place that its size gives.
func admitStreams(o *record.Observation, keep *record.Keep) error {
	for _, source := range [...]string{record.Stdout, record.Stderr} {
		text, blob, _ := o.Locate(source)
		fits := len(text) <= record.MaxInlineStream
		if blob != nil {
			fits = text == "" && wellFormed(blob) && (blob.DigestOnly || blob.Size > record.MaxInlineStream)
		}
		if !fits || (blob != nil && blob.DigestOnly) != slices.Contains(keep.DigestOnly, source) {
			return fmt.Errorf("does not keep its %s as the plan and its size require", source)
		}
	}
	return nil
}

func wellFormed(blob *record.Blob) bool {
	return blob.Size >= 0 && len(blob.Digest) == len("sha256:")+64 && ledger.Digest(blob.Digest).Validate() == nil
}

// admitFiles requires files that the outputs cover, by path, and for each output a file or a problem.
func admitFiles(o *record.Observation, outputs []string, keep *record.Keep, limit int64) error {
	if len(o.Files)+len(outputs) == 0 {
		return nil
	}
	declared, digestOnly := record.Select(outputs, ""), record.Select(keep.DigestOnly, record.FilePrefix)
	uncompared := record.Select(keep.Uncompared, "")
	if max(len(declared.Globs), len(digestOnly.Globs), len(uncompared.Globs)) > record.MaxGlobs {
		return fmt.Errorf("declares more than the limit of %d globs", record.MaxGlobs)
	}
	answered := map[string]bool{}
	for i := range o.Files {
		file := &o.Files[i]
		covering := declared.Covering(file.Path)
		if covering == nil && !keep.Written || path.Clean("/"+file.Path) != "/"+file.Path {
			return fmt.Errorf("holds the output file %.80q, which it does not declare", file.Path)
		}
		if i > 0 && file.Path <= o.Files[i-1].Path {
			return fmt.Errorf("holds the output file %.80q twice or out of order", file.Path)
		}
		for _, output := range covering {
			answered[output] = true
		}
		if !keptRightly(file, digestOnly.Has(file.Path)) || file.Problem == "" && file.Size > limit && !o.Masked {
			return fmt.Errorf("does not keep the output file %.80q as the plan, its size and its digest require", file.Path)
		}
		file.Uncompared = uncompared.Has(file.Path)
	}
	if i := slices.IndexFunc(outputs, func(output string) bool { return !answered[output] }); i >= 0 {
		return fmt.Errorf("says nothing of its output %.80q", outputs[i])
	}
	return nil
}

func keptRightly(file *record.OutputFile, digestOnly bool) bool {
	switch blob := file.Blob(); {
	case file.Problem != "":
		return file.Data == "" && file.Digest == "" && file.Size >= 0 && !file.DigestOnly
	case blob != nil:
		return file.Data == "" && wellFormed(blob) && blob.DigestOnly == digestOnly
	}
	return !digestOnly && int64(len(file.Data)) == file.Size && file.Digest == string(ledger.Sum([]byte(file.Data)))
}

// blobStore gives a unit's observations the blobs that its packet lists.
type blobStore struct {
	*ledger.Unit
	listed map[string]bool
}

func (s *blobStore) size(digest string) (int64, error) {
	if s.listed == nil {
		s.listed = map[string]bool{}
		for _, d := range s.Packet.Blobs {
			s.listed[string(d)] = true
		}
	}
	if !s.listed[digest] {
		return 0, errors.New("is not one of the packet's blobs")
	}
	return s.BlobSize(ledger.Digest(digest))
}

// check requires a blob that an observation names to be the packet's, with that size.
func (s *blobStore) check(blob *record.Blob) error {
	if blob == nil || blob.DigestOnly {
		return nil
	}
	size, err := s.size(blob.Digest)
	if err == nil && size != blob.Size {
		err = fmt.Errorf("has %d bytes, not %d", size, blob.Size)
	}
	return err
}

// resolve checks an observation's blobs, and lets it open them.
func (s *blobStore) resolve(o *record.Observation, version record.Version) error {
	o.ReadFrom(s)
	if err := errors.Join(s.check(o.StdoutBlob), s.check(o.StderrBlob)); err != nil {
		return fmt.Errorf("one of its streams %w", err)
	}
	for i := range o.Files {
		file := &o.Files[i]
		err := s.check(file.Blob())
		if version == record.V1 {
			err = s.resolveV1(file)
		}
		if err != nil {
			return fmt.Errorf("its output file %.80q %w", file.Path, err)
		}
	}
	return nil
}

// resolveV1 finds the size of a file, which in version 1 is always a blob.
func (s *blobStore) resolveV1(file *record.OutputFile) (err error) {
	file.Size, err = s.size(file.Digest)
	if file.Data != "" || (file.Problem == "") != (err == nil) {
		return errors.New("is not one of the packet's blobs")
	}
	if file.Size > ledger.MaxBlobBytes { // its judges read a file whole
		return fmt.Errorf("is larger than the limit of %d MiB", ledger.MaxBlobBytes>>20)
	}
	return nil
}

// loadStreams puts streams that are blobs into the observation, for a judge that reads them whole.
func loadStreams(o *record.Observation) error {
	if max(o.Size(record.Stdout), o.Size(record.Stderr)) > maxStreamBytes {
		return fmt.Errorf("has a stream that is longer than the limit of %d MiB", maxStreamBytes>>20)
	}
	stdout, errOut := o.Head(record.Stdout, maxStreamBytes)
	stderr, errErr := o.Head(record.Stderr, maxStreamBytes)
	o.Stdout, o.Stderr, o.StdoutBlob, o.StderrBlob = record.Bytes(stdout), record.Bytes(stderr), nil, nil
	return errors.Join(errOut, errErr)
}

// noteReduced remembers what a step keeps only by digest, or leaves out of comparisons.
func (w *World) noteReduced(keep *record.Keep) {
	if len(keep.DigestOnly)+len(keep.Uncompared) == 0 {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, source := range keep.DigestOnly {
		w.results.digestOnly[source] = true
	}
	for _, output := range keep.Uncompared {
		w.results.uncompared[output] = true
	}
}
