//go:build !linux

package stack

import (
	"errors"
	"fmt"
	"net"
	"syscall"
	"time"
)

// childAttributes leaves a child in the terminal's process group, so that
// Ctrl-C at least reaches it.
func childAttributes() *syscall.SysProcAttr { return nil }

// reservePort returns a loopback port that was free a moment ago.
func reservePort() (port int, release func(), err error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback)})
	if err != nil {
		return 0, nil, fmt.Errorf("reserve a port: %w", err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, func() {}, nil
}

// Usage returns [errors.ErrUnsupported]: only Linux reports it.
func (*Process) Usage() (cpu time.Duration, residentBytes int, err error) {
	return 0, 0, errors.ErrUnsupported
}
