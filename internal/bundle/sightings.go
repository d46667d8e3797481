package bundle

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"time"
)

// reportSpacing gathers one listing into one report, and keeps to the operator's rate.
const reportSpacing = 250 * time.Millisecond

// errFinal marks a report that it is useless to send again.
var errFinal = errors.New("the report is given up")

// Sighted queues a copy of a sighting, and never waits for the operator. One that
// finds no room is dropped, and has its chance when the server next lists it.
func (c *Client) Sighted(pin Ref, namespace string, s Sighting) {
	c.outbox.add(subject{pin, namespace}, s, time.Now())
}

// DroppedSightings counts those that found no room.
func (c *Client) DroppedSightings() uint64 {
	c.outbox.mu.Lock()
	defer c.outbox.mu.Unlock()
	return c.outbox.dropped
}

func (c *Client) sendSightings(ctx context.Context) {
	var retry backoff
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.outbox.wake:
		}
		sleep(ctx, reportSpacing)
		r := c.outbox.take()
		if r == nil {
			continue
		}
		err := c.post(ctx, r)
		if err != nil && ctx.Err() == nil {
			slog.Warn("sightings were not delivered", "pin", r.pin.String(), "error", err)
		}
		if err == nil || errors.Is(err, errFinal) {
			retry = backoff{}
			continue
		}
		c.outbox.putBack(r)
		sleep(ctx, retry.after(err))
	}
}

func (c *Client) post(ctx context.Context, r *report) error {
	definitions := slices.SortedFunc(maps.Values(r.definitions), func(a, b Sighting) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // The definitions must not grow.
	if encoder.Encode(Sightings{Pin: r.pin, Namespace: r.namespace, Definitions: definitions}) != nil {
		return fmt.Errorf("%w: a definition is not JSON", errFinal)
	}
	ctx, cancel := context.WithTimeout(ctx, transferTime)
	defer cancel()
	response, err := c.do(ctx, http.MethodPost, PathSightings, http.Header{"Content-Type": {"application/json"}}, &body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusNoContent:
		return nil
	case http.StatusBadRequest, http.StatusForbidden, http.StatusRequestEntityTooLarge:
		// The answer could quote a definition.
		return fmt.Errorf("%w: the operator answered %d", errFinal, response.StatusCode)
	default:
		return newStatusError(response)
	}
}
