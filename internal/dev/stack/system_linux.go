package stack

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// childAttributes makes a child die with its parent, and keeps Ctrl-C from it
// so that the parent can stop things in order.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}

// reservePort returns a free loopback port that stays ours until release. The
// socket is bound but never listens: the kernel gives the port to nobody else,
// while a child that asks for it with SO_REUSEADDR, as Go does, may listen on it.
func reservePort() (port int, release func(), err error) {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, nil, fmt.Errorf("reserve a port: %w", err)
	}
	release = func() { _ = syscall.Close(fd) }
	reuseErr := syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
	bindErr := syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
	address, nameErr := syscall.Getsockname(fd)
	if err := errors.Join(reuseErr, bindErr, nameErr); err != nil {
		release()
		return 0, nil, fmt.Errorf("reserve a port: %w", err)
	}
	return address.(*syscall.SockaddrInet4).Port, release, nil
}

// Usage returns the CPU time that the running process has used, to 10 ms, and
// its resident memory. Off Linux it returns [errors.ErrUnsupported].
func (p *Process) Usage() (cpu time.Duration, residentBytes int, err error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.PID()))
	if err != nil {
		return 0, 0, err
	}
	// proc_pid_stat(5) numbers the fields from 1; the second may hold spaces.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	field := func(n int) int {
		value, fieldErr := strconv.Atoi(fields[n-3])
		err = errors.Join(err, fieldErr)
		return value
	}
	const utime, stime, rss, tick = 14, 15, 24, 10 * time.Millisecond
	cpu = time.Duration(field(utime)+field(stime)) * tick
	residentBytes = field(rss) * os.Getpagesize()
	return cpu, residentBytes, err
}
