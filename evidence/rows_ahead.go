package evidence

import (
	"errors"

	"github.com/custody/custody/oracle"
)

// A handful is what Rows reads ahead: enough that handing it over costs little, and little beside a batch.
const (
	handfulRows  = 512
	handfulBytes = 1 << 20
)

var errStopped = errors.New("no more rows are wanted")

// Rows streams the verdicts of a trial that has verified, in order and on the caller's goroutine. It
// reads the records again, a little ahead of visit; Source.Read verifies and reads in one pass.
func (v *Verified) Rows(visit func(*Row) error) error {
	handfuls, stop := make(chan []*Row, 2), make(chan struct{})
	var failure error
	go func() {
		defer close(handfuls)
		failure = v.readAhead(handfuls, stop)
	}()
	defer func() {
		close(stop)
		for range handfuls {
			continue // nothing reads the trial once Rows has returned
		}
	}()
	for handful := range handfuls {
		for _, row := range handful {
			if err := visit(row); err != nil {
				return err
			}
		}
	}
	return failure
}

func (v *Verified) readAhead(handfuls chan<- []*Row, stop <-chan struct{}) error {
	var handful []*Row
	bytes := 0
	handOver := func() error {
		select {
		case <-stop:
			return errStopped
		default:
		}
		handfuls <- handful
		handful, bytes = make([]*Row, 0, len(handful)), 0
		return nil
	}
	_, err := oracle.Verify(v.Trial, rowReader(func(row *Row) error {
		handful = append(handful, row)
		bytes += row.heldBytes()
		if len(handful) < handfulRows && bytes < handfulBytes {
			return nil
		}
		return handOver()
	}))
	_ = handOver() // the rows before a failure count too, if anyone still wants them
	return err
}

// heldBytes is about how much output the row keeps in memory.
func (r *Row) heldBytes() int {
	o := r.observation
	if o.Model != nil {
		return handfulBytes // its calls are all there, and may be many
	}
	bytes := len(o.Stdout) + len(o.Stderr)
	for _, file := range o.Files {
		bytes += len(file.Path) + len(file.Digest) + len(file.Data)
	}
	return bytes
}
