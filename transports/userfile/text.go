// Package userfile reads the files that people type and save: recipes, tables,
// claims and settings. Its errors name the file and the line.
//
// It normalises text, so it must never read evidence or a subject's inputs.
package userfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns the file's text as Text does, and refuses more than limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, limit>>20)
	}
	return Text(path, data)
}

// Text returns data as UTF-8 with LF line ends and no byte order mark.
func Text(name string, data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("%s:%d: %w", name, number, errNotUTF8)
		}
	}
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), checkLineEnds(name, text)
}

func checkLineEnds(name string, text []byte) error {
	if bytes.Count(text, []byte("\r")) > 1 && !bytes.Contains(text, []byte("\n")) {
		return fmt.Errorf("%s: its lines end in CR alone; save it with LF or CRLF line ends", name)
	}
	return nil
}

// Visible spells out what a reader could not see or would be misled by: control
// characters, marks that reorder text, and bytes that are not UTF-8. It keeps the characters in keep.
func Visible(text, keep string) string {
	var out strings.Builder
	done := 0
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRuneInString(text[at:])
		at += size
		malformed := r == utf8.RuneError && size == 1
		if strconv.IsGraphic(r) && !malformed || strings.ContainsRune(keep, r) {
			continue
		}
		out.WriteString(text[done:at-size] + strings.Trim(strconv.QuoteToASCII(text[at-size:at]), `"`))
		done = at
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}
