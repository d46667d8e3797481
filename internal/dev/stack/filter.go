package stack

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

const decisionsFile = "decisions.jsonl"

func (s *Stack) chooseFilterAddresses() error {
	admin, err := s.reserveAddress()
	if err != nil {
		return err
	}
	s.FilterAdminURL = "http://" + admin
	if s.opts.UnixSocket {
		s.Processor = "unix://" + s.file("filter.sock")
		return nil
	}
	s.Processor, err = s.reserveAddress()
	return err
}

func (s *Stack) reserveAddress() (string, error) {
	address, release, err := ReserveAddress()
	if err != nil {
		return "", err
	}
	s.releasePorts = append(s.releasePorts, release)
	return address, nil
}

// StartFilter starts the filter and waits until it is ready. [Start] calls it;
// call it again to bring back, on the same addresses, a filter that has ended.
func (s *Stack) StartFilter(ctx context.Context) (err error) {
	binary := s.opts.FilterBinary
	if binary == "" {
		if binary, err = Build(ctx, "./cmd/extproc"); err != nil {
			return err
		}
	}
	args := []string{"--listen", s.Processor, "--admin", strings.TrimPrefix(s.FilterAdminURL, "http://")}
	for _, policy := range s.opts.Policies {
		args = append(args, "--policy", policy)
	}
	cmd := exec.CommandContext(context.WithoutCancel(ctx), binary, append(args, s.opts.FilterFlags...)...)
	cmd.Env = append(cmd.Environ(), s.opts.FilterEnv...)
	cmd.Stdout, cmd.Stderr = s.opts.Stdout, s.opts.Stderr
	if cmd.Stdout == nil {
		decisions, err := appendTo(s.file(decisionsFile))
		if err != nil {
			return err
		}
		defer decisions.Close()
		cmd.Stdout = decisions
	}
	if s.Filter, err = startProcess("the filter", cmd, s.file("filter.log")); err != nil {
		return err
	}
	return s.Filter.awaitReady(ctx, func(ctx context.Context) error {
		_, err := get(ctx, s.FilterAdminURL+"/readyz")
		return err
	})
}

// Decisions returns the whole lines that the filter has written to standard
// output so far. A decision may be written after the client has its reply: to
// wait for one, use [Stack.AwaitDecision].
func (s *Stack) Decisions() ([]json.RawMessage, error) {
	text, err := os.ReadFile(s.file(decisionsFile))
	if err != nil {
		return nil, err
	}
	var decisions []json.RawMessage
	for line := range bytes.Lines(text) {
		if whole, ok := bytes.CutSuffix(line, []byte("\n")); ok {
			decisions = append(decisions, whole)
		}
	}
	return decisions, nil
}

// AwaitDecision returns the first decision whose line contains all of texts,
// such as a decision's id. It waits for one until ctx ends, or for 30 seconds.
func (s *Stack) AwaitDecision(ctx context.Context, texts ...string) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	for {
		decisions, err := s.Decisions()
		if err != nil {
			return nil, err
		}
		for _, decision := range decisions {
			if containsAll(string(decision), texts) {
				return decision, nil
			}
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("none of %d decisions contains %q: %w", len(decisions), texts, ctx.Err())
		case <-time.After(pollInterval):
		}
	}
}

// Metrics returns the filter's /metrics page.
func (s *Stack) Metrics(ctx context.Context) (string, error) {
	page, err := get(ctx, s.FilterAdminURL+"/metrics")
	return string(page), err
}

// Metric sums the filter's series of that name that have all of labels, each
// written as on the page: `action="block"`. With no such series it is zero.
func (s *Stack) Metric(ctx context.Context, name string, labels ...string) (float64, error) {
	page, err := s.Metrics(ctx)
	if err != nil {
		return 0, err
	}
	return sumSeries(page, name, labels)
}

func sumSeries(page, name string, labels []string) (float64, error) {
	delimited := make([]string, len(labels))
	for i, label := range labels {
		delimited[i] = "," + label
	}
	var sum float64
	for line := range strings.Lines(page) {
		line = strings.Replace(strings.TrimSpace(line), "{", ",", 1)
		if !strings.HasPrefix(line, name+" ") && !strings.HasPrefix(line, name+",") || !containsAll(line, delimited) {
			continue
		}
		value, err := strconv.ParseFloat(line[strings.LastIndexByte(line, ' ')+1:], 64)
		if err != nil {
			return 0, fmt.Errorf("read metric %s: %w", name, err)
		}
		sum += value
	}
	return sum, nil
}

func containsAll(text string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}
