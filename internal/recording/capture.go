package recording

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

const (
	// maxHeldBytes bounds the bodies that are being collected or wait to be written.
	maxHeldBytes = 128 << 20
	queueLength  = 1024
)

// Only these headers and parts of the query are kept. Others may be credentials.
var (
	keptHeaders = []string{"content-type", "content-encoding", "accept", "mcp-protocol-version", "mcp-method", "mcp-name", "x-amz-date"}
	keptQuery   = []string{"alt", "api-version", "beta", "stream"}
)

// Capture appends exchanges to a file without ever making traffic wait. It is safe
// for concurrent use.
type Capture struct {
	queue           chan *Draft
	closing, closed chan struct{}
	held            atomic.Int64
	dropped         atomic.Uint64
}

// NewCapture opens a file that only its owner can read, and lets it grow to maxBytes.
func NewCapture(path string, maxBytes int64) (*Capture, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("opening the capture: %w", err)
	}
	if info, err := file.Stat(); err == nil {
		maxBytes -= info.Size()
	}
	c := &Capture{queue: make(chan *Draft, queueLength), closing: make(chan struct{}), closed: make(chan struct{})}
	go c.drain(file, maxBytes)
	return c, nil
}

// Dropped returns the number of exchanges that were not written.
func (c *Capture) Dropped() uint64 { return c.dropped.Load() }

// Close waits until the queued exchanges are written, or ctx ends.
func (c *Capture) Close(ctx context.Context) {
	close(c.closing)
	select {
	case <-c.closed:
	case <-ctx.Done():
	}
}

func (c *Capture) drain(file *os.File, room int64) {
	defer close(c.closed)
	defer file.Close()
	for {
		select {
		case d := <-c.queue:
			d.exchange.SetBodies(d.request, d.response)
			line, err := json.Marshal(&d.exchange)
			written := 0
			if err == nil && int64(len(line)) < room {
				written, _ = file.Write(append(line, '\n')) // A short write counts as a drop.
			}
			if room -= int64(written); written <= len(line) {
				c.dropped.Add(1)
			}
			d.release()
		case <-c.closing:
			if len(c.queue) == 0 {
				return
			}
		}
	}
}

// Draft is an exchange that is being captured. It is not safe for concurrent use.
type Draft struct {
	capture           *Capture
	exchange          Exchange
	request, response []byte
}

// Begin starts an exchange that goes to host. header includes :method and :path.
func (c *Capture) Begin(host string, header wire.Header) *Draft {
	return &Draft{capture: c, exchange: Exchange{
		Time: time.Now().UTC(), Host: host, Method: header.Get(":method"), Path: withKeptQuery(header.Get(":path")), Headers: kept(header),
	}}
}

// Decided marks the exchange as one to keep.
func (d *Draft) Decided(r *decision.Record) {
	d.exchange.ID, d.exchange.API, d.exchange.Workload = r.ID, r.API, r.Workload
}

// Responded takes the head of the response.
func (d *Draft) Responded(status int, header wire.Header) {
	e := &d.exchange
	e.Status, e.ContentType, e.ResponseHeaders = status, header.Get("content-type"), kept(header)
	delete(e.ResponseHeaders, "content-type")
}

// Body copies the next piece of a body.
func (d *Draft) Body(isResponse bool, chunk []byte) {
	switch size := int64(len(chunk)); {
	case d.exchange.Truncated:
	case d.capture.held.Add(size) > maxHeldBytes:
		d.capture.held.Add(-size)
		d.exchange.Truncated = true
	case isResponse:
		d.response = append(d.response, chunk...)
	default:
		d.request = append(d.request, chunk...)
	}
}

// End queues the exchange, if anything was decided on it.
func (d *Draft) End() {
	if d.exchange.ID == "" {
		d.release()
		return
	}
	if d.exchange.Status == 0 && len(d.response) > 0 { // The proxy did not show the headers.
		d.exchange.Status, d.exchange.ContentType = 200, "text/event-stream"
	}
	select {
	case d.capture.queue <- d:
	default:
		d.capture.dropped.Add(1)
		d.release()
	}
}

func (d *Draft) release() { d.capture.held.Add(-int64(len(d.request) + len(d.response))) }

func kept(header wire.Header) map[string]string {
	values := map[string]string{}
	for _, name := range keptHeaders {
		if value := header.Get(name); value != "" {
			values[name] = value
		}
	}
	return values
}

func withKeptQuery(target string) string {
	path, query, _ := strings.Cut(target, "?")
	all, _ := url.ParseQuery(query) // What does not parse is left out.
	values := url.Values{}
	for _, key := range keptQuery {
		if all.Has(key) {
			values[key] = all[key]
		}
	}
	return strings.TrimSuffix(path+"?"+values.Encode(), "?")
}
