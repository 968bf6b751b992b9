package store

import (
	"fmt"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/internal/layout"
)

// Seal writes the receipt, then the marker if the status is complete, then the
// journal's closing line. It does only the steps that are missing, so it also
// finishes a seal that a crash cut short.
func (p *Producer) Seal(status string, summary any, inputs ledger.Digest) error {
	if p.failed != nil {
		return p.failed
	}
	t := p.Trial
	if t.Receipt == nil {
		if err := p.writeReceipt(status, summary); err != nil {
			return err
		}
	}
	if t.Receipt.Status == ledger.StatusComplete && t.Status() != ledger.StatusComplete {
		if err := p.folder.disk.syncDir(p.folder.dir); err != nil { // the receipt may be a dead producer's
			return err
		}
		if err := p.add(layout.MarkerFile, layout.Marker(t.ReceiptDigest)); err != nil {
			return err
		}
	}
	return p.note(func(last *ledger.Entry) (*ledger.Entry, error) {
		if last != nil && last.Event == ledger.EventClosed {
			return nil, nil
		}
		return &ledger.Entry{Event: ledger.EventClosed, Inputs: inputs, Status: t.Status(), Receipt: t.ReceiptDigest}, p.folder.disk.syncDir(p.folder.dir)
	})
}

func (p *Producer) writeReceipt(status string, summary any) error {
	data, err := p.Trial.BuildReceipt(status, summary)
	if err != nil {
		return err
	}
	if len(data) > layout.MaxRecordBytes {
		return fmt.Errorf("the receipt is %w: the limit is %d MiB; use larger batches", ledger.ErrTooLarge, layout.MaxRecordBytes>>20)
	}
	return p.add(layout.ReceiptFile, data)
}

// add stores a file that belongs to no unit.
func (p *Producer) add(name string, data []byte) error {
	file, err := p.folder.putBytes(name, data)
	if err != nil {
		return err
	}
	return p.Trial.Include(file)
}
