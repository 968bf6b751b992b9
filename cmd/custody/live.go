package main

import (
	"io"
	"sync"
	"unicode/utf8"

	"github.com/custody/custody/oracle/record"
)

// echo passes a program's output on as it comes, with whatever a terminal would act on spelt out.
// Tabs and line ends keep their effect, and so does the carriage return of a progress line.
type echo struct {
	to io.Writer
	// held is the start of a character whose end is yet to come.
	held, out []byte
	// inLine says that the last line has no end.
	inLine bool
}

func (e *echo) Write(p []byte) (int, error) {
	text := append(e.held, p...) //nolint:gocritic // held is replaced below
	e.out = e.out[:0]
	for len(text) > 0 && utf8.FullRune(text) {
		plain := 0
		for plain < len(text) && passes[text[plain]] {
			plain++
		}
		if plain > 0 {
			e.out, text = append(e.out, text[:plain]...), text[plain:]
			continue
		}
		_, size := utf8.DecodeRune(text)
		e.out, text = append(e.out, safe(string(text[:size]))...), text[size:]
	}
	e.held = append(e.held[:0], text...)
	if len(e.out) > 0 {
		e.inLine = e.out[len(e.out)-1] != '\n'
		_, _ = e.to.Write(e.out) // a reader that has gone must not end the run
	}
	return len(p), nil
}

var passes = func() (table [256]bool) {
	for b := range utf8.RuneSelf - 1 {
		table[b] = b >= ' ' || b == '\t' || b == '\n' || b == '\r'
	}
	return table
}()

// end ends the last line, so that custody's own words start a new one.
func (e *echo) end() {
	if e.inLine || len(e.held) > 0 {
		_, _ = io.WriteString(e.to, safe(string(e.held))+"\n")
	}
	e.held, e.inLine = nil, false
}

// liveOutput shows a one-off command's streams on custody's own.
type liveOutput struct {
	mu             sync.Mutex
	stdout, stderr echo
	shown          bool
}

func (a *app) newLiveOutput() *liveOutput {
	return &liveOutput{stdout: echo{to: a.stdout}, stderr: echo{to: a.stderr}}
}

func (l *liveOutput) of(stream string) *echo {
	if stream == record.Stdout {
		return &l.stdout
	}
	return &l.stderr
}

func (l *liveOutput) show(stream string, content []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.shown = true
	_, _ = l.of(stream).Write(content)
}

func (l *liveOutput) end() {
	l.stdout.end()
	l.stderr.end()
}

// showRecorded shows a stream of a run that did not take place just now, or not here.
func (l *liveOutput) showRecorded(o *record.Observation, stream string) error {
	if l.shown {
		return nil
	}
	content, err := o.Open(stream)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(l.of(stream), content)
	return err
}
