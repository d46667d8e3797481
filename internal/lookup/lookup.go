// Package lookup finds decisions: in a log, in a filter on this machine, or in a
// cluster's filters.
package lookup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/decision"
)

// ErrNotFound says that no record has the ID.
var ErrNotFound = errors.New("no decision has that ID")

// Find returns the records of one exchange, oldest first. records comes from
// [decision.Read], [AtFilter] or [Cluster.Records]. Their errors matter only if
// nothing is found, and are then joined to [ErrNotFound].
func Find(records iter.Seq2[*decision.Record, error], id string) ([]*decision.Record, error) {
	const maxErrors = 5
	var found []*decision.Record
	errs := []error{ErrNotFound}
	for r, err := range records {
		if err == nil && r.ID == id {
			found = append(found, r)
		} else if err != nil && len(errs) <= maxErrors {
			errs = append(errs, err)
		}
	}
	if len(found) == 0 {
		return nil, errors.Join(errs...)
	}
	slices.SortStableFunc(found, func(a, b *decision.Record) int { return a.Time.Compare(b.Time) })
	return found, nil
}

// AtFilter yields the records with this ID that a filter on this machine still
// holds. admin is its --admin address.
func AtFilter(ctx context.Context, admin, id string) iter.Seq2[*decision.Record, error] {
	return func(yield func(*decision.Record, error) bool) {
		body, err := askFilter(ctx, admin, id)
		if err != nil {
			yield(nil, fmt.Errorf("asking the filter at %s: %w", admin, err))
			return
		}
		defer body.Close()
		decision.Read(body)(yield)
	}
}

func askFilter(ctx context.Context, admin, id string) (io.ReadCloser, error) {
	network, address := "tcp", strings.TrimSuffix(strings.TrimPrefix(admin, "http://"), "/")
	if path, ok := strings.CutPrefix(admin, "unix://"); ok {
		network, address = "unix", path
	}
	client := http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, address)
		},
	}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://localhost"+decision.RecentPath+url.PathEscape(id), nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		err := fmt.Errorf("status %d: a filter serves decisions only if --admin is a loopback address or a socket", response.StatusCode)
		return nil, errors.Join(err, response.Body.Close())
	}
	return response.Body, nil
}
