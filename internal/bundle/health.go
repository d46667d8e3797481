package bundle

import (
	"sync/atomic"
	"time"
)

// health is how delivery has been going.
type health struct {
	// lastContact is in seconds since 1970, or 0.
	lastContact atomic.Int64
	failures    atomic.Uint64
}

func (h *health) note(err error) {
	if err != nil {
		h.failures.Add(1)
	} else {
		h.lastContact.Store(time.Now().Unix())
	}
}

// LastContact returns when a poll last left the filter up to date, in seconds since 1970, or 0.
func (c *Client) LastContact() float64 { return float64(c.health.lastContact.Load()) }

// FailedPolls returns how many polls brought an error.
func (c *Client) FailedPolls() uint64 { return c.health.failures.Load() }
