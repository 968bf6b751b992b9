package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/transports/userfile"
)

// checkedWriter keeps its first error, so that a result lost to a full disk is no success.
type checkedWriter struct {
	io.Writer
	err error
}

func (w *checkedWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	if !errors.Is(err, syscall.EPIPE) { // a reader such as head has had enough
		w.err = cmp.Or(w.err, err)
	}
	return n, err
}

var printedJSON = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))

func encodeJSON(v any) ([]byte, error) { return json.Marshal(v, printedJSON) }

// printJSON prints v on one line.
func (a *app) printJSON(v any) error {
	line, err := encodeJSON(v)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(a.stdout, "%s\n", line)
	return err
}

// printf prints a result. Its text may come from anyone, so only line ends keep their effect.
func (a *app) printf(format string, args ...any) {
	fmt.Fprint(a.stdout, safeLines(fmt.Sprintf(format, escapeArgs(args)...)))
}

// printIndented prints foreign text of several lines, set off from custody's own.
func (a *app) printIndented(text string) {
	for line := range strings.Lines(text) {
		a.printf("  %s\n", strings.TrimSuffix(line, "\n"))
	}
}

// say tells the operator what is going on, unless --quiet.
func (a *app) say(format string, args ...any) {
	if !a.quiet {
		fmt.Fprintln(a.stderr, safeLines(fmt.Sprintf(format, escapeArgs(args)...)))
	}
}

func (a *app) warn(message string) { fmt.Fprint(a.stderr, warningLine(message)) }

func warningLine(message string) string { return "custody: warning: " + safe(message) + "\n" }

// escapeArgs keeps a value from adding lines that look like custody's own.
func escapeArgs(args []any) []any {
	escaped := make([]any, len(args))
	for i, arg := range args {
		escaped[i] = arg
		switch arg.(type) {
		case string, error, fmt.Stringer:
			escaped[i] = safe(fmt.Sprint(arg))
		}
	}
	return escaped
}

// table prints aligned columns; any row may be the heading.
func (a *app) table(rows [][]string) {
	var aligned strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(w, safe(cell), "\t")
		}
		fmt.Fprintln(w)
	}
	_ = w.Flush() // a strings.Builder takes everything
	for line := range strings.Lines(aligned.String()) {
		fmt.Fprintln(a.stdout, strings.TrimRight(line, " \n"))
	}
}

// safe spells out whatever a terminal would act on or hide, and safeLines all that but line ends.
func safe(text string) string { return userfile.Visible(text, "") }

func safeLines(text string) string { return userfile.Visible(text, "\n") }

// clip shortens text for a table's cell.
func clip(text string, width int) string {
	for i := range text {
		width--
		if width < 0 {
			return text[:i] + "…"
		}
	}
	return text
}

// clipMiddle keeps the end too, where a program says what went wrong.
func clipMiddle(text string, width int) string {
	if len(text) <= width {
		return text
	}
	return strings.ToValidUTF8(text[:width/2]+" … "+text[len(text)-width/2:], "")
}

// printEither prints v with --json, and otherwise the text.
func (a *app) printEither(v any, format string, args ...any) error {
	if a.json {
		return a.printJSON(v)
	}
	a.printf(format, args...)
	return nil
}

func byteSize(size int64) string {
	if size < 1024 {
		return fmt.Sprintf("%d B", size)
	}
	value, units := float64(size)/1024, "KMGT"
	for ; value >= 1024 && len(units) > 1; units = units[1:] {
		value /= 1024
	}
	return fmt.Sprintf("%.1f %ciB", value, units[0])
}

// printFirst prints no more than most lines, and says where the others are.
func (a *app) printFirst(most int, lines []string, where string) {
	for _, line := range lines[:min(len(lines), most)] {
		a.printf("  %s\n", line)
	}
	if len(lines) > most {
		a.printf("  and %d more, which %s lists\n", len(lines)-most, where)
	}
}

// shellWords quotes the words that would not be told apart.
func shellWords(words []string) string {
	words = slices.Clone(words)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\n\"'") {
			words[i] = fmt.Sprintf("%q", word)
		}
	}
	return strings.Join(words, " ")
}
