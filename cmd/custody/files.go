package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
)

// createFile never writes over a file, and leaves none behind if it fails.
func createFile(path string, mode os.FileMode, fill func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, os.ErrExist) {
		return fmt.Errorf("%s exists already; remove it or choose another --out", path)
	} else if err != nil {
		return err
	}
	w := bufio.NewWriter(file)
	if err := cmp.Or(fill(w), w.Flush(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
