package bundle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	pollWait = 25 * time.Second
	// transferTime is what a request may take, beyond its wait.
	transferTime = 20 * time.Second
	// minIdlePoll spaces the polls that bring nothing, should the operator not wait.
	minIdlePoll = 250 * time.Millisecond
	// maxRejectedBytes bounds [HeaderRejected]. What does not fit is only logged.
	maxRejectedBytes = 96 << 10
)

// LoadFunc puts a snapshot in force, and returns what it could not load. After an
// error, the snapshot before stays in force.
type LoadFunc func(*Snapshot) ([]Rejection, error)

// Rejection is a policy or a pin that a filter could not load.
type Rejection struct {
	Ref
	Err error
	// Kept says that its last good version stays in force.
	Kept bool
}

// loaded is what a filter tells the operator of the snapshot in force.
type loaded struct{ revision, rejected string }

// Run loads the saved snapshot, if there is one, and then each that the operator
// serves, and sends sightings. It returns when ctx ends.
func (c *Client) Run(ctx context.Context, load LoadFunc) {
	defer c.http.CloseIdleConnections()
	var sender sync.WaitGroup
	defer sender.Wait()
	sender.Go(func() { c.sendSightings(ctx) })

	current := c.restore(load)
	var retry backoff
	for ctx.Err() == nil {
		began := time.Now()
		next, err := c.update(ctx, current, load)
		c.health.note(err)
		switch {
		case ctx.Err() != nil:
		case err != nil:
			slog.Warn("no snapshot from the operator", "error", err, "inForce", current.revision)
			sleep(ctx, retry.after(err))
		case next == current:
			retry = backoff{}
			sleep(ctx, minIdlePoll-time.Since(began))
		default:
			current, retry = next, backoff{}
		}
	}
}

func (c *Client) restore(load LoadFunc) loaded {
	var current loaded
	s, err := c.readState()
	if err == nil {
		current, err = apply(s, load, "state directory")
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		slog.Warn("ignoring the saved snapshot", "error", err)
	}
	return current
}

// update polls once, and returns what is in force afterwards.
func (c *Client) update(ctx context.Context, current loaded, load LoadFunc) (loaded, error) {
	encoded, err := c.fetch(ctx, current)
	if err != nil || encoded == nil {
		return current, err
	}
	s, err := Decode(encoded)
	if err != nil || s.Revision == current.revision {
		return current, err
	}
	next, err := apply(s, load, "operator")
	if err != nil {
		return current, err
	}
	if err := c.writeState(s); err != nil {
		slog.Error("the snapshot is in force, but was not saved", "error", err)
	}
	return next, nil
}

// fetch returns nil if nothing has changed.
func (c *Client) fetch(ctx context.Context, current loaded) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, pollWait+transferTime)
	defer cancel()
	header := http.Header{"Prefer": {fmt.Sprintf("wait=%d", pollWait/time.Second)}}
	if current.revision != "" {
		header.Set("If-None-Match", `"`+current.revision+`"`)
		header.Set(HeaderLoaded, current.revision)
	}
	if current.rejected != "" {
		header.Set(HeaderRejected, current.rejected)
	}
	response, err := c.do(ctx, http.MethodGet, PathBundle, header, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return io.ReadAll(io.LimitReader(response.Body, MaxBytes+1))
	case http.StatusNotModified:
		return nil, nil
	default:
		return nil, newStatusError(response)
	}
}

func apply(s *Snapshot, load LoadFunc, from string) (loaded, error) {
	rejections, err := load(s)
	if err != nil {
		return loaded{}, fmt.Errorf("loading revision %s: %w", s.Revision, err)
	}
	slog.Info("loaded a snapshot", "from", from, "revision", s.Revision, "policies", len(s.Policies), "pins", len(s.Pins))
	var rejected []string
	room := maxRejectedBytes
	for _, r := range rejections {
		name := r.String()
		slog.Error("could not load an object", "object", name, "lastGoodInForce", r.Kept, "error", r.Err)
		if room -= len(name) + 1; room >= 0 {
			rejected = append(rejected, name)
		}
	}
	return loaded{s.Revision, strings.Join(rejected, ",")}, nil
}
