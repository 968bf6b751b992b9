package diff

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"strconv"

	"github.com/custody/custody/evidence"
)

// part is one piece of a row, and the grade of a change to it that is not noise.
// It may be gigabytes long, so it is read only as a stream.
type part struct {
	name  string
	grade grade
	// exact stands for the part as it was recorded: a stream or a file by its size and digest.
	exact string
	// write gives the content, with what varies masked or not. Without it, exact is all that is compared.
	write func(w io.Writer, masked bool) error
}

// exactly stands for a source as it was recorded, and reads nothing.
func exactly(row *evidence.Row, source string) string {
	if file := row.Observation().File(source); file != nil {
		if file.Problem != "" {
			return "(" + file.Problem + ")"
		}
		return describe(file.Size, file.Digest)
	}
	text, blob, _ := row.Observation().Locate(source)
	if blob != nil {
		return describe(blob.Size, blob.Digest)
	}
	sum := sha256.Sum256([]byte(text))
	return describe(int64(len(text)), "sha256:"+hex.EncodeToString(sum[:]))
}

func uncompared(row *evidence.Row, source string) bool {
	file := row.Observation().File(source)
	return file != nil && file.Uncompared
}

func describe(size int64, digest string) string {
	return "(" + strconv.FormatInt(size, 10) + " bytes, " + digest + ")"
}

// contentPart is a stream or a file. One that the row's partner has too, byte for byte, need not be masked.
func (r *reader) contentPart(name, source string, g grade, row, partner *evidence.Row) part {
	p := part{name: name, grade: g, exact: exactly(row, source)}
	_, blob, absent := row.Observation().Locate(source)
	switch {
	case absent != nil:
	case blob != nil && blob.DigestOnly:
	case partner != nil && exactly(partner, source) == p.exact:
	default:
		p.write = func(w io.Writer, masked bool) error {
			content, err := row.Open(source)
			if err != nil {
				return err
			}
			defer content.Close()
			if masked {
				// Without pieces, each window would be copied whole to be written.
				pieces := bufio.NewWriterSize(w, int(min(row.Observation().Size(source)+1, 4<<10)))
				return errors.Join(r.masks.copy(pieces, row, source, content), pieces.Flush())
			}
			_, err = io.Copy(w, content)
			return err
		}
	}
	return p
}

// writeAt writes the part as it is compared at a grade.
func (p *part) writeAt(w io.Writer, g grade) error {
	if p.write == nil {
		_, err := io.WriteString(w, p.exact)
		return err
	}
	return p.write(w, g != noise)
}

// aroundDifference reads two parts side by side, and returns the text around the first byte in which they differ.
func aroundDifference(parts [2]*part, g grade) (texts [2]string, err error) {
	const piece, context = 64 << 10, 256
	var readers [2]*io.PipeReader
	done := make(chan struct{}, len(parts))
	for i, p := range parts {
		reader, writer := io.Pipe()
		readers[i] = reader
		go func() {
			writer.CloseWithError(cmp.Or(p, new(part)).writeAt(writer, g))
			done <- struct{}{}
		}()
		defer func() { <-done }()
		defer reader.Close()
	}
	next := func(i int, size int64) string {
		data, readErr := io.ReadAll(io.LimitReader(readers[i], size))
		err = errors.Join(err, readErr)
		return string(data)
	}
	for before := ""; ; {
		a, b := next(0, piece), next(1, piece)
		if a != b || a == "" || err != nil {
			a, b = before+a+next(0, context), before+b+next(1, context)
			return [2]string{a, b}, err
		}
		before += a
		before = before[max(len(before)-context, 0):]
	}
}
