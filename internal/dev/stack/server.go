package stack

import (
	"context"
	"errors"
	"net"
	"os/exec"
	"strconv"
	"syscall"
)

// ReserveAddress returns a loopback address on which a child may listen, again
// after a restart, until release.
func ReserveAddress() (address string, release func(), err error) {
	port, release, err := reservePort()
	return net.JoinHostPort(loopback, strconv.Itoa(port)), release, err
}

// StartServer runs a program beside a stack, with its standard error in logPath,
// and waits until readyURL answers 200. The caller must stop it.
func StartServer(ctx context.Context, name string, cmd *exec.Cmd, logPath, readyURL string) (*Process, error) {
	p, err := startProcess(name, cmd, logPath)
	if err != nil {
		return nil, err
	}
	err = p.awaitReady(ctx, func(ctx context.Context) error {
		_, err := get(ctx, readyURL)
		return err
	})
	if err != nil {
		return nil, errors.Join(err, p.stop(syscall.SIGKILL))
	}
	return p, nil
}

// Stop ends the process with SIGTERM. It fails if the process had ended unasked,
// or does not shut down cleanly.
func (p *Process) Stop() error { return p.stop(syscall.SIGTERM) }
