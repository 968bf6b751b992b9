package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/capture/internal/relay"
	"github.com/custody/custody/capture/observer"
	"github.com/custody/custody/transports/userfile"
)

const (
	// startAllowance is added to the unit's deadline, which the observer keeps itself once it runs.
	startAllowance = time.Minute
	// stopAllowance is how long an observer may take to kill its step and leave.
	stopAllowance = 10 * time.Second
)

// lineHandler takes a line of the observer's output.
type lineHandler func(line []byte, talk *conversation) error

// conversation is what a lineHandler may do beside reading its line.
type conversation struct {
	link  *relay.Link
	lines *lineReader
	// grace is what has been added to the unit's deadline, in nanoseconds.
	grace  atomic.Int64
	paused atomic.Bool
}

// pause keeps the time that wait takes off the unit's deadline.
func (c *conversation) pause(wait func()) {
	c.paused.Store(true)
	start := time.Now()
	wait()
	c.grace.Add(int64(time.Since(start)))
	c.paused.Store(false)
}

// converse gives a job to the observer in a new container, and returns when that is gone.
func (l *Launcher) converse(ctx context.Context, inputs map[string]string, job *observer.Job, maxLine int, take lineHandler) (err error) {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	job.Protocol, job.Version, job.Limits = observer.Protocol, l.version, cmp.Or(job.Limits, l.limits)
	deadline := time.Duration(job.Limits.UnitTimeoutNS)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	talk := new(conversation)
	go func() {
		for wait := deadline; overdue(ctx, time.After(wait)); {
			paused := talk.paused.Load()
			if wait = time.Duration(talk.grace.Swap(0)); wait == 0 && !paused {
				cancel(observer.DeadlineError(deadline))
			}
		}
	}()
	absolute := map[string]string{}
	for name, path := range inputs {
		if absolute[name], err = filepath.Abs(path); err != nil {
			return err
		}
	}
	c, err := l.transport.prepare(l.nextName(), absolute, job)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.remove(err != nil)) }()
	request, err := json.Marshal(job)
	if err != nil {
		return fmt.Errorf("commands, environments and paths must be UTF-8: %w", err)
	}
	return c.run(ctx, append(request, '\n'), maxLine, deadline/2, talk, take)
}

// overdue waits for the deadline, and only then begins the allowance. So a producer
// that was suspended, as by Ctrl-Z, can still read what its units finished in time.
func overdue(ctx context.Context, deadline <-chan time.Time) bool {
	select {
	case <-ctx.Done():
		return false
	case <-deadline:
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(startAllowance):
		return true
	}
}

// run lets long lines wait for their turn only while patience lasts: waiting must not cost the unit its deadline.
func (c *container) run(ctx context.Context, request []byte, maxLine int, patience time.Duration, talk *conversation, take lineHandler) error {
	var complaint excerpt
	c.command.Stderr, c.command.WaitDelay = &complaint, stopAllowance
	input, inputErr := c.command.StdinPipe()
	output, outputErr := c.command.StdoutPipe()
	if err := cmp.Or(inputErr, outputErr); err != nil {
		return err
	}
	if err := c.command.Start(); err != nil {
		return c.explain(err)
	}
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	ended := make(chan struct{})
	defer close(ended)
	context.AfterFunc(ctx, func() { stop(c.command.Process, input, output, ended) })

	// If the observer does not take its job, how it ended says why.
	_, _ = input.Write(request)
	patient, hurry := context.WithTimeout(ctx, patience)
	defer hurry()
	talk.link, talk.lines = relay.NewLink(input), newLineReader(output, maxLine, patient.Done())
	err := talk.lines.each(func(line []byte) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return take(line, talk)
	})
	if err != nil {
		abandon(err)
		_, _ = io.Copy(io.Discard, output)
	}
	err = c.command.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return c.explain(fmt.Errorf("%s (%w)", cmp.Or(complaint.String(), "the observer died"), err))
	}
	return nil
}

// stop closes the observer's input, at which it kills its step and leaves. That
// is also what it sees when the producer is killed, so there is one way to end.
func stop(process *os.Process, input, output io.Closer, ended <-chan struct{}) {
	_ = input.Close()
	select {
	case <-ended:
	case <-time.After(stopAllowance):
		_ = process.Kill()
		_ = output.Close()
	}
}

// excerpt keeps the start of what the observer or an engine complains of.
type excerpt struct{ text []byte }

func (e *excerpt) Write(p []byte) (int, error) {
	const size = 2048
	e.text = append(e.text, p[:min(len(p), size-len(e.text))]...)
	return len(p), nil
}

// String is safe for a terminal: the text may quote the name of a subject's file.
func (e *excerpt) String() string {
	return userfile.Visible(strings.Join(strings.Fields(string(e.text)), " "), "")
}
