// Package lookup finds decisions: in a log, in a filter on this machine, or in a
// cluster's filters.
package lookup

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/decision"
)

// Find returns the records of one exchange, oldest first. records comes from
// [decision.Read], [AtFilter] or [Cluster.Records]. Their errors matter only if
// nothing is found. So no record and no error mean that the ID is not there.
func Find(records iter.Seq2[*decision.Record, error], id string) ([]*decision.Record, error) {
	const maxErrors = 5
	var found []*decision.Record
	var errs []error
	for r, err := range records {
		if err == nil && r.ID == id {
			found = append(found, r)
		} else if err != nil && len(errs) < maxErrors {
			errs = append(errs, err)
		}
	}
	if len(found) == 0 && len(errs) > 0 {
		return nil, fmt.Errorf("no decision has that ID in what could be read:\n%w", errors.Join(errs...))
	}
	slices.SortStableFunc(found, func(a, b *decision.Record) int { return a.Time.Compare(b.Time) })
	return found, nil
}

// AtFilter yields the records with this ID that a filter on this machine still
// holds. admin is its --admin address.
func AtFilter(ctx context.Context, admin, id string) iter.Seq2[*decision.Record, error] {
	return func(yield func(*decision.Record, error) bool) {
		response, err := AskFilter(ctx, admin, decision.RecentPath+url.PathEscape(id))
		if err != nil {
			yield(nil, fmt.Errorf("asking the filter at %s: %w", admin, err))
			return
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			yield(nil, fmt.Errorf("asking the filter at %s: status %d: a filter serves decisions only if --admin is a loopback address or a socket",
				admin, response.StatusCode))
			return
		}
		decision.Read(response.Body)(yield)
	}
}

// AskFilter gets a path from the filter whose --admin address is admin. It uses no
// proxy, and follows no redirect.
func AskFilter(ctx context.Context, admin, path string) (*http.Response, error) {
	network, address := "tcp", strings.TrimSuffix(strings.TrimPrefix(admin, "http://"), "/")
	if socket, ok := strings.CutPrefix(admin, "unix://"); ok {
		network, address = "unix", socket
	}
	transport := &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, address)
		},
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://localhost"+path, nil)
	if err != nil {
		return nil, err
	}
	return transport.RoundTrip(request)
}
