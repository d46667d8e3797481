package stack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

const loopback = "127.0.0.1"

// Stack is a running Envoy and, in most modes, its filter.
type Stack struct {
	// URL is Envoy's listener, as http://127.0.0.1:PORT. It speaks HTTP/1.1 and h2c.
	URL string
	// EnvoyAdminURL is Envoy's admin interface.
	EnvoyAdminURL string
	// FilterAdminURL serves the filter's /readyz, /healthz and /metrics.
	FilterAdminURL string
	// Processor is where Envoy reaches the filter: IP:PORT or unix://PATH.
	Processor string

	// Envoy is Envoy's process.
	Envoy *Process
	// Filter is nil in mode [EnvoyAlone] and with [Options.Processor].
	Filter *Process

	opts         Options
	dir          string
	releasePorts []func()
	stopOnce     sync.Once
	stopErr      error
}

// Start returns a stack that is ready for traffic. ctx bounds only the start;
// the stack runs until [Stack.Stop]. An error carries the failed child's log.
func Start(ctx context.Context, opts Options) (*Stack, error) {
	dir, err := os.MkdirTemp("", "shieldmesh")
	if err != nil {
		return nil, err
	}
	s := &Stack{opts: opts, dir: dir, Processor: opts.Processor}
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

func (s *Stack) start(ctx context.Context) error {
	ownFilter := s.opts.Mode != EnvoyAlone && s.opts.Processor == ""
	if ownFilter {
		if err := s.chooseFilterAddresses(); err != nil {
			return err
		}
	}
	// Bad options should fail before the slow steps.
	if err := s.writeBootstrap(); err != nil {
		return err
	}
	if ownFilter {
		if err := s.StartFilter(ctx); err != nil {
			return err
		}
	}
	return s.startEnvoy(ctx)
}

// Stop kills Envoy, so that the filter has nothing to drain, stops the filter
// with SIGTERM and removes the stack's files. It fails if a child had crashed
// or the filter exits uncleanly. Later calls return the same result.
func (s *Stack) Stop() error {
	s.stopOnce.Do(func() {
		if s.Envoy != nil {
			s.stopErr = s.Envoy.stop(syscall.SIGKILL)
		}
		if s.Filter != nil {
			s.stopErr = errors.Join(s.stopErr, s.Filter.stop(syscall.SIGTERM))
		}
		for _, release := range s.releasePorts {
			release()
		}
		s.stopErr = errors.Join(s.stopErr, os.RemoveAll(s.dir))
	})
	return s.stopErr
}

func (s *Stack) file(name string) string { return filepath.Join(s.dir, name) }

// adminClient keeps no connection open, so that it leaves no goroutine behind.
var adminClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

func get(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := adminClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s: %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}
