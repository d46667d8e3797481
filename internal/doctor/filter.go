package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/lookup"
)

const (
	// SidecarAdmin is the admin port of an injected filter, from inside its pod.
	SidecarAdmin = "127.0.0.1:" + sidecarPort
	sidecarPort  = "15902"

	maxPageBytes = 16 << 20
	// recordWait is above the 5 s for which Envoy may keep a copied exchange open.
	recordWait   = 7 * time.Second
	pollInterval = 100 * time.Millisecond
)

// Filter is a filter's admin port.
type Filter struct {
	name string
	// isGuess says that nobody has claimed that there is a filter.
	isGuess bool
	get     func(ctx context.Context, path string) (status int, page []byte, err error)
}

// FilterAt takes an --admin address. isGuess says that there may be none.
func FilterAt(address string, isGuess bool) *Filter {
	return &Filter{name: address, isGuess: isGuess, get: func(ctx context.Context, path string) (int, []byte, error) {
		response, err := lookup.AskFilter(ctx, address, path)
		if err != nil {
			return 0, nil, err
		}
		defer response.Body.Close()
		page, err := io.ReadAll(io.LimitReader(response.Body, maxPageBytes))
		return response.StatusCode, page, err
	}}
}

// CheckFilter returns f if it is ready, and else nil. wanted has the revision of each
// policy that it should have.
func (d *Diagnosis) CheckFilter(ctx context.Context, f *Filter, wanted map[string]string) *Filter {
	status, _, err := f.get(ctx, "/readyz")
	switch isAbsent := errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENOENT); {
	case isAbsent && f.isGuess:
		d.blame(Warning, noSidecar, "Nothing listens on %s, so this pod has no running sidecar. A gateway may still guard it.", f.name)
	case isAbsent:
		d.blame(Failed, deadFilter, "Nothing listens on %s.", f.name)
	case err != nil:
		d.note(Unknown, "filter", "Could not ask %s: %v", f.name, err)
	case status == http.StatusServiceUnavailable:
		d.blame(Failed, unready, "The filter at %s is not ready.", f.name)
	case status != http.StatusOK:
		d.note(Unknown, "filter", "%s is no filter's admin port: /readyz gave status %d.", f.name, status)
	default:
		d.note(OK, "filter", "The filter at %s is ready.", f.name)
		d.checkLoaded(ctx, f, wanted)
		return f
	}
	return nil
}

var policyInfo = regexp.MustCompile(`(?m)^shieldmesh_policy_info\{policy="([^"]*)",revision="([^"]*)"\}`)

func (d *Diagnosis) checkLoaded(ctx context.Context, f *Filter, wanted map[string]string) {
	if len(wanted) == 0 {
		return
	}
	status, page, err := f.get(ctx, "/metrics")
	if err != nil || status != http.StatusOK {
		d.note(Unknown, "revision", "Could not read the metrics of %s.", f.name)
		return
	}
	loaded := map[string]string{}
	for _, series := range policyInfo.FindAllSubmatch(page, -1) {
		loaded[string(series[1])] = string(series[2])
	}
	d.CheckRevisions(wanted, loaded)
}

// CheckRevisions compares revisions by the policy's name. A wanted name with no
// namespace also stands for one that has, since kubectl adds it.
func (d *Diagnosis) CheckRevisions(wanted, loaded map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		var found []string
		for other, revision := range loaded {
			if _, isExact := loaded[name]; other == name || !isExact && strings.HasSuffix(other, "/"+name) {
				found = append(found, revision)
			}
		}
		switch {
		case slices.Contains(found, wanted[name]):
			d.note(OK, "revision", "%s is loaded at revision %s.", name, wanted[name])
		case len(found) > 0:
			d.blame(Failed, stale, "%s is at revision %s, but the filter has %s.", name, wanted[name], slices.Min(found))
		default:
			d.blame(Failed, stale, "%s is not in force there: it has not loaded, or does not select this workload.", name)
		}
	}
}

// Record returns what the filter knows of a probe, or nil. Unless a filter has answered
// reply, which may be nil, it waits: Envoy sends a copy in its own time.
func (f *Filter) Record(ctx context.Context, nonce string, reply *Reply) *decision.Probe {
	isSettled := reply != nil && (reply.answer != nil || reply.err != nil || reply.isEnvoyFailure())
	ctx, cancel := context.WithTimeout(ctx, recordWait)
	defer cancel()
	for {
		var probe decision.Probe
		status, page, err := f.get(ctx, fmt.Sprint(decision.ProbePath, decision.ProbeID(nonce)))
		if err == nil && status == http.StatusOK && json.Unmarshal(page, &probe) == nil {
			return &probe
		}
		if isSettled {
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pollInterval):
		}
	}
}
