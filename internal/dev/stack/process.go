package stack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// startTimeout is generous because tests share busy machines.
	startTimeout = 90 * time.Second
	stopTimeout  = 30 * time.Second
	pollInterval = 10 * time.Millisecond
)

// Process is a child of the stack. Its methods are safe for concurrent use.
type Process struct {
	name      string
	cmd       *exec.Cmd
	logPath   string
	signalled atomic.Bool
	done      chan struct{}
	exit      error // set before done is closed
}

// startProcess runs cmd, with its standard error in logPath unless cmd has one.
func startProcess(name string, cmd *exec.Cmd, logPath string) (*Process, error) {
	if cmd.Stderr == nil {
		log, err := appendTo(logPath)
		if err != nil {
			return nil, err
		}
		defer log.Close()
		cmd.Stderr = log
	}
	cmd.SysProcAttr = childAttributes()

	p := &Process{name: name, cmd: cmd, logPath: logPath, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux ties the child to the thread that started it, so keep that thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.exit = cmd.Wait()
			close(p.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	return p, nil
}

func appendTo(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends sig. After SIGTERM or SIGKILL, [Stack.Stop] no longer counts the
// process's end as a failure.
func (p *Process) Signal(sig os.Signal) error {
	if sig == syscall.SIGTERM || sig == syscall.SIGKILL {
		p.signalled.Store(true)
	}
	return p.cmd.Process.Signal(sig)
}

// Done is closed when the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait returns what [exec.Cmd.Wait] does, or ctx's error if that comes first.
func (p *Process) Wait(ctx context.Context) error {
	select {
	case <-p.done:
		return p.exit
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Stderr returns what the process has logged so far. It is empty after [Stack.Stop].
func (p *Process) Stderr() string {
	log, _ := os.ReadFile(p.logPath)
	return string(log)
}

// awaitReady polls until ready succeeds, and gives up as soon as the process ends.
func (p *Process) awaitReady(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.done:
			p.signalled.Store(true) // reported here, so not again by stop
			return p.failure("ended before it was ready")
		case <-ctx.Done():
			return fmt.Errorf("%s is not ready: %w\n%s", p.name, errors.Join(ctx.Err(), err), p.Stderr())
		case <-time.After(pollInterval):
		}
	}
}

// stop ends the process with sig. It fails if the process had ended unasked, or
// does not shut down cleanly.
func (p *Process) stop(sig syscall.Signal) error {
	select {
	case <-p.done:
		if p.signalled.Load() {
			return nil
		}
		return p.failure("ended by itself")
	default:
	}
	expectCleanExit := sig == syscall.SIGTERM && !p.signalled.Load()
	_ = p.Signal(sig) // fails only if the process has just ended
	select {
	case <-p.done:
		if expectCleanExit && p.exit != nil {
			return p.failure("did not shut down cleanly")
		}
		return nil
	case <-time.After(stopTimeout):
		_ = p.Signal(syscall.SIGKILL)
		<-p.done
		return p.failure("had to be killed")
	}
}

func (p *Process) failure(what string) error {
	return fmt.Errorf("%s %s (%s)\n%s", p.name, what, p.cmd.ProcessState, p.Stderr())
}
