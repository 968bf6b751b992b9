package observer

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"
	"unsafe"

	"github.com/go-json-experiment/json"
	"golang.org/x/sys/unix"

	"github.com/custody/custody/capture/internal/cgroup"
	"github.com/custody/custody/capture/internal/relay"
	"github.com/custody/custody/capture/observer/internal/spawn"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/sandbox"
)

// Taking over in init spares programs and tests any set-up, and runs on the
// main thread, to which namespaces, capabilities and children are tied.
func init() {
	if len(os.Args) == 0 || os.Args[0] != Name {
		return
	}
	runtime.LockOSThread()
	err := serve()
	if err == nil {
		unix.Exit(0) // os.Exit would run a test binary's hooks
	}
	fmt.Fprintln(os.Stderr, err)
	if errors.As(err, new(noSandboxError)) {
		unix.Exit(ExitNoSandbox)
	}
	unix.Exit(1)
}

type noSandboxError struct{ error }

// observer is the state of one job.
type observer struct {
	job     *Job
	inside  *sandbox.Inside // nil on other transports
	meter   *cgroup.Meter
	options spawn.Options
	starter *spawn.Starter
	space   *workspace
	link    *relay.Link
	// resume carries the host's answer to the end of a relayed step, or to the wish for a turn.
	resume chan struct{}
	stop   *stopSignal
	tracer *tracer // nil unless the job asks for one

	connections    uint64
	stdout, stderr stream
	forwarder      forwarder
	null           int
	// Between begun and lastBuilt the unit's builds ran.
	begun, lastBuilt time.Time
	// overdue fires at deadline.
	overdue  *time.Timer
	deadline time.Time
}

func serve() error {
	input := bufio.NewReaderSize(os.Stdin, relay.MaxFrameBytes)
	job, err := readJob(input)
	if err != nil {
		return err
	}
	o := &observer{job: job, link: relay.NewLink(os.Stdout), resume: make(chan struct{}, 1)}
	if err := o.prepare(); err != nil {
		return err
	}
	defer o.starter.Close()
	// A thread that blocks on its input keeps a frame from its connection until the runtime takes that work away.
	// The host has sent nothing since the job, so the reader loses nothing.
	if slices.ContainsFunc(job.Steps, func(step record.Step) bool { return step.Relay }) && unix.SetNonblock(0, true) == nil {
		input.Reset(os.NewFile(0, "input"))
	}
	go o.listenToHost(input)
	deadline := time.Duration(job.Limits.UnitTimeoutNS)
	o.begun, o.deadline = time.Now().Add(-clockStep), time.Now().Add(deadline)
	o.overdue = time.AfterFunc(deadline, func() { o.stop.raise(DeadlineError(deadline)) })
	if job.Probe != nil {
		return o.probe()
	}
	if err := o.runSteps(); err != nil || o.tracer == nil {
		return err
	}
	paths, err := o.tracer.report()
	if err == nil {
		_, err = o.link.Write(paths)
	}
	return err
}

// postpone moves the unit's deadline.
func (o *observer) postpone(by time.Duration) {
	o.deadline = o.deadline.Add(by)
	o.overdue.Reset(time.Until(o.deadline))
}

// ask sends the host a frame, and waits for its answer in kind.
func (o *observer) ask(kind byte) error {
	o.link.Send(relay.Frame{Kind: kind})
	select {
	case <-o.resume:
	case <-o.stop.raised:
	}
	return o.stop.err()
}

// awaitTurn returns when the next step may start. Other units' steps do not count against this one's deadline.
func (o *observer) awaitTurn() error {
	if !o.job.TakesTurns {
		return o.stop.err()
	}
	o.overdue.Stop()
	asked := time.Now()
	err := o.ask(relay.Turn)
	o.postpone(time.Since(asked))
	return err
}

func readJob(input *bufio.Reader) (*Job, error) {
	line, err := input.ReadBytes('\n')
	if err != nil {
		return nil, fmt.Errorf("read the job: %w", err)
	}
	var job Job
	const advice = "install custody and custody-observer from the same version"
	if err := json.Unmarshal(line, &job, json.RejectUnknownMembers(true)); err != nil {
		return nil, fmt.Errorf("read the job: %w; %s", err, advice)
	}
	if job.Protocol != Protocol {
		return nil, fmt.Errorf("this observer speaks %s, not %q; %s", Protocol, job.Protocol, advice)
	}
	return &job, nil
}

func (o *observer) prepare() (err error) {
	if err := hideInheritedFiles(); err != nil {
		return err
	}
	if err := o.confine(); err != nil {
		return err
	}
	ignoreSignals()
	o.limitTasks()
	o.options.CPUs = o.job.CPUs
	if o.null, err = unix.Open("/dev/null", unix.O_RDONLY|unix.O_CLOEXEC, 0); err != nil {
		return fmt.Errorf("/dev/null: %w", err)
	}
	if o.stop, err = newStopSignal(); err != nil {
		return err
	}
	if o.forwarder, err = newForwarder(); err != nil {
		return err
	}
	if o.space, err = openWorkspace(o.job, o.inside); err != nil {
		return err
	}
	if o.job.Trace {
		o.tracer = &tracer{touched: map[string]bool{}}
		o.options.Listen = o.tracer.listen
		if o.options.Filter, err = traceFilter(); err != nil {
			return err
		}
	}
	o.starter, err = spawn.New(o.options)
	return err
}

// confine enters the sandbox, if that is the transport, and finds the cgroups.
func (o *observer) confine() (err error) {
	cgroups := cgroup.Set(o.job.Cgroups)
	if o.job.Apptainer != nil {
		o.meter = cgroups.Meter()
		return sandbox.Renounce()
	}
	if o.job.Sandbox == nil {
		if o.job.Root == "" {
			cgroups = cgroup.Container()
		}
		o.meter = cgroups.Meter()
		return nil
	}
	o.meter = cgroups.Meter()
	if o.options.Cgroups, err = cgroups.Entrances(); err != nil {
		return err
	}
	if o.inside, err = sandbox.Enter(o.job.Sandbox); err != nil {
		return noSandboxError{err}
	}
	o.options.Isolate = o.job.Limits.Isolation == "case"
	return nil
}

// hideInheritedFiles keeps from subjects whatever the operator's shell left open.
func hideInheritedFiles() error {
	entries, err := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
			unix.CloseOnExec(fd)
		}
	}
	return err
}

// ignoreSignals keeps subjects from ending the observer. The kernel drops every
// signal sent to a container's process 1 from within, unless it has a handler;
// and Go's handlers take a queued SIGSEGV for a real fault, so all must go.
func ignoreSignals() {
	if os.Getpid() != 1 {
		signal.Ignore(unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGABRT, unix.SIGTERM, unix.SIGPIPE, unix.SIGTSTP)
		return
	}
	var defaultAction [8]uint64
	for number := uintptr(1); number <= 64; number++ {
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, number, uintptr(unsafe.Pointer(&defaultAction)), 0, 8, 0, 0)
	}
}

// listenToHost passes on relay frames until the input ends, as it does when the producer dies.
func (o *observer) listenToHost(input *bufio.Reader) {
	for {
		line, err := input.ReadSlice('\n')
		if err != nil {
			o.stop.raise(errors.New("the producer has gone"))
			return
		}
		frame, err := relay.Parse(line[:len(line)-1])
		if err == nil && (frame.Kind == relay.StepEnd || frame.Kind == relay.Turn) {
			o.resume <- struct{}{}
		} else if err == nil {
			err = o.link.Receive(frame)
		}
		if err != nil {
			o.stop.raise(err)
			return
		}
	}
}

// stopSignal ends the job from another goroutine. It can be polled and selected.
type stopSignal struct {
	fd     int
	raised chan struct{}
	once   sync.Once
	cause  error
}

func newStopSignal() (*stopSignal, error) {
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	return &stopSignal{fd: fd, raised: make(chan struct{})}, err
}

func (s *stopSignal) raise(cause error) {
	s.once.Do(func() {
		s.cause = cause
		close(s.raised)
		_, _ = unix.Write(s.fd, []byte{1, 7: 0})
		// The main thread may be stuck writing to a host that has stopped reading.
		time.AfterFunc(5*time.Second, func() { unix.Exit(1) })
	})
}

func (s *stopSignal) err() error {
	select {
	case <-s.raised:
		return s.cause
	default:
		return nil
	}
}
