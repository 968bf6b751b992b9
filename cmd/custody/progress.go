package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/recipes"
)

// monitor shows a run on stderr: a bar with an estimate on a terminal, and plain lines otherwise.
type monitor struct {
	*app
	// mu guards bars, since Ctrl-C warns from another goroutine.
	mu       sync.Mutex
	bars     *mpb.Progress
	bar      *mpb.Bar
	lastLine time.Time
}

func (m *monitor) Started(trial string, resumed bool) {
	if resumed {
		m.say("resuming trial %s", trial)
		return
	}
	m.say("trial %s has begun; if it stops, repeat the command with --trial %[1]s to resume", trial)
}

// Warn writes above the bar, whose next frame would otherwise erase the line.
func (m *monitor) Warn(message string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.bars != nil {
		if _, err := io.WriteString(m.bars, warningLine(message)); err == nil {
			return
		}
	}
	m.warn(message)
}

func (m *monitor) Progress(done, total int) {
	file, isFile := m.stderr.(*os.File)
	switch {
	case m.quiet:
	case !isFile || !term.IsTerminal(int(file.Fd())):
		if done == 0 {
			m.lastLine = time.Now()
		} else if done == total || time.Since(m.lastLine) > 5*time.Second {
			m.lastLine = time.Now()
			m.say("%d of %d done", done, total)
		}
	case done == 0:
		m.close()
		m.mu.Lock()
		defer m.mu.Unlock()
		m.bars = mpb.New(mpb.WithOutput(file), mpb.WithWidth(40))
		m.bar = m.bars.AddBar(int64(total), mpb.BarRemoveOnComplete(),
			mpb.PrependDecorators(decor.CountersNoUnit("%d of %d")),
			mpb.AppendDecorators(decor.AverageETA(decor.ET_STYLE_GO), decor.Name(" left")))
	default:
		m.bar.SetCurrent(int64(done))
	}
}

func (m *monitor) close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.bars != nil {
		m.bar.Abort(true)
		m.bars.Wait()
		m.bars = nil
	}
}

// withoutProgress leaves the terminal to a command's own output.
type withoutProgress struct{ capture.Monitor }

func (withoutProgress) Progress(int, int) {}

// stage says what becomes of an upstream recipe.
func (m *monitor) stage(s recipes.Stage) {
	others := ""
	if s.Others > 0 {
		others = fmt.Sprintf("; other trials of that plan: %d", s.Others)
	}
	m.close()
	switch {
	case s.Resumed:
		m.say("%s: resuming trial %s%s", s.Recipe, s.Trial, others)
	case s.Runs:
		m.say("%s: running as trial %s%s", s.Recipe, s.Trial, others)
	default:
		m.say("%s: unchanged, taken from trial %s%s", s.Recipe, s.Trial, others)
	}
}

// interruptible closes stop at the first Ctrl-C or SIGTERM, and cancels ctx at the second.
func (m *monitor) interruptible() (ctx context.Context, stop <-chan struct{}, release func()) {
	ctx, cancel := context.WithCancel(context.Background())
	signals, stopped := make(chan os.Signal, 2), make(chan struct{})
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// Ctrl-C also ends the tee in `custody run 2>&1 | tee log`, and the next line of progress must not end the run.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		defer signal.Stop(signals)
		select {
		case <-signals:
			close(stopped)
			m.Warn("stopping once the running units finish; interrupt again to kill them")
		case <-ctx.Done():
		}
		select {
		case <-signals:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, stopped, cancel
}
