package calls

import (
	"fmt"
	"os"
)

// spoolInMemory spares small logs a file.
const spoolInMemory = 1 << 20

// spool holds bytes to be read again at any offset. The zero value is empty.
type spool struct {
	memory []byte
	file   *os.File
	size   int64
}

// add returns the offset at which it put data.
func (s *spool) add(data []byte) (offset int64, err error) {
	offset = s.size
	s.size += int64(len(data))
	if s.size <= spoolInMemory {
		s.memory = append(s.memory, data...)
		return offset, nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "custody-calls-"); err != nil {
			return 0, noRoom(err)
		}
		os.Remove(s.file.Name()) // so that it dies with the process
		data, s.memory = append(s.memory, data...), nil
	}
	if _, err := s.file.Write(data); err != nil {
		return 0, noRoom(err)
	}
	return offset, nil
}

func noRoom(err error) error {
	return fmt.Errorf("cannot keep model calls in a temporary file (set TMPDIR to choose another place): %w", err)
}

// read fills into from an offset, where the spool must hold that much.
func (s *spool) read(into []byte, offset int64) error {
	if s.file == nil {
		copy(into, s.memory[offset:])
		return nil
	}
	_, err := s.file.ReadAt(into, offset)
	return err
}

func (s *spool) close() {
	if s.file != nil {
		s.file.Close()
		os.Remove(s.file.Name()) // where an open file could not be removed
	}
}
