package delivery

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shieldmesh/shieldmesh/internal/bundle"
)

const (
	maxWait = time.Minute
	// A woken poll lets changes settle, and a waiting filter gets at most one snapshot
	// per deliveryGap. So one change is quick, and a burst costs a few snapshots.
	settleTime  = 20 * time.Millisecond
	deliveryGap = 250 * time.Millisecond
)

// poll answers with the pod's snapshot, once that differs from the one that it holds.
func (s *server) poll(w http.ResponseWriter, r *http.Request, pod *corev1.Pod) error {
	f := s.roster.filter(idOf(pod))
	if !f.polls.enter(maxPollsPerPod) {
		return errTooMany
	}
	defer f.polls.leave()
	changed, unsubscribe := s.catalog.subscribe(f.id)
	defer unsubscribe()
	waiting, cancel := context.WithTimeout(r.Context(), preferredWait(r.Header))
	defer cancel()

	held, claim := heldRevision(r.Header), claimOf(r.Header)
	// The report does not wait for the next snapshot, if this replica served the last.
	reported := s.roster.report(f, claim)
	for pause := time.Duration(0); ; pause = settleTime {
		if pause = max(pause, f.pause()); held != "" && pause > 0 {
			sleep(waiting, pause)
		}
		current, err := s.current(r.Context(), f, held)
		if err != nil {
			return err
		}
		f.offer(current.edition, current.revision != held)
		reported = reported || s.roster.report(f, claim)
		w.Header().Set("ETag", `"`+current.revision+`"`)
		if current.revision != held {
			// If its revision is unknown here, its last report stands until it has loaded this.
			writeBundle(w, current.body)
			return nil
		}
		if !reported {
			s.roster.record(f, claim, nil) // It holds the snapshot, but has not loaded it.
			reported = true
		}
		select {
		case <-changed:
		case <-waiting.Done():
			w.WriteHeader(http.StatusNotModified)
			return nil
		}
	}
}

// current returns what applies to a filter now. The body may be missing if it holds that.
func (s *server) current(ctx context.Context, f *filter, held string) (publication, error) {
	plan := s.catalog.plan(f.id, s.keys.RootKey())
	if plan == nil {
		return publication{}, errNoPod
	}
	key := plan.key()
	if known := f.edition(held); known != nil && known.key == key {
		return publication{edition: known}, nil
	}
	return s.publisher.publish(ctx, key, plan, s.catalog.checker)
}

func writeBundle(w http.ResponseWriter, body []byte) {
	// This type tells an OPA client that the server understands long polling.
	w.Header().Set("Content-Type", "application/vnd.openpolicyagent.bundles")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.Header().Set("Cache-Control", "no-store")
	_, _ = w.Write(body) // A filter that misses it asks again.
}

func heldRevision(header http.Header) string {
	return strings.Trim(strings.TrimPrefix(strings.TrimSpace(header.Get("If-None-Match")), "W/"), `"`)
}

// preferredWait reads "Prefer: wait=SECONDS" among other preferences. It is zero without one.
func preferredWait(header http.Header) time.Duration {
	preferences := strings.Join(header.Values("Prefer"), ",")
	for preference := range strings.FieldsFuncSeq(preferences, func(r rune) bool { return r == ',' || r == ';' }) {
		name, value, _ := strings.Cut(preference, "=")
		if strings.EqualFold(strings.TrimSpace(name), "wait") {
			// This gives zero for what is no number, and the greatest value for too great a one.
			seconds, _ := strconv.ParseUint(strings.Trim(value, "\" \t"), 10, 16)
			return min(time.Duration(seconds)*time.Second, maxWait)
		}
	}
	return 0
}

// claim is what a filter says that it is enforcing.
type claim struct {
	revision string
	rejected map[string]bool
}

func claimOf(header http.Header) claim {
	c := claim{revision: strings.TrimSpace(header.Get(bundle.HeaderLoaded)), rejected: map[string]bool{}}
	for ref := range strings.SplitSeq(strings.Join(header.Values(bundle.HeaderRejected), ","), ",") {
		if ref = strings.TrimSpace(ref); ref != "" {
			c.rejected[ref] = true
		}
	}
	return c
}
