package ledger

import "fmt"

// Seal writes the receipt, then the marker if the status is complete, then the
// journal's closing line. It does only the steps that are missing, so it also
// finishes a seal that a crash cut short.
func (p *Producer) Seal(status string, summary any, inputs Digest) error {
	if p.failed != nil {
		return p.failed
	}
	t := p.Trial
	if t.Receipt == nil {
		if err := p.writeReceipt(status, summary); err != nil {
			return err
		}
	}
	if t.Receipt.Status == StatusComplete && !t.complete {
		if err := p.folder.disk.syncDir(p.folder.dir); err != nil { // the receipt may be a dead producer's
			return err
		}
		if _, err := p.folder.putBytes(markerFile, marker(t.ReceiptDigest)); err != nil {
			return err
		}
		t.complete = true
	}
	return p.note(func(last *Entry) (*Entry, error) {
		if last != nil && last.Event == EventClosed {
			return nil, nil
		}
		return &Entry{Event: EventClosed, Inputs: inputs, Status: t.Status(), Receipt: t.ReceiptDigest}, p.folder.disk.syncDir(p.folder.dir)
	})
}

func (p *Producer) writeReceipt(status string, summary any) error {
	data, err := p.Trial.BuildReceipt(status, summary)
	if err != nil {
		return err
	}
	if len(data) > maxRecordBytes {
		return fmt.Errorf("the receipt is %w: the limit is %d MiB; use larger batches", ErrTooLarge, maxRecordBytes>>20)
	}
	receipt := new(Receipt)
	if err := Decode(data, receipt); err != nil {
		return err
	}
	file, err := p.folder.putBytes(receiptFile, data)
	if err == nil {
		p.Trial.Receipt, p.Trial.ReceiptDigest = receipt, file.Digest
	}
	return err
}
