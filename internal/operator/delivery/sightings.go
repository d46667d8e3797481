package delivery

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/shieldmesh/shieldmesh/internal/bundle"
)

const (
	sightingsPerSecond = 5
	sightingsBurst     = 20
	maxSightingsPerPod = 2
	maxSightingsAtOnce = 8
	// These count reports from before their body is read, and so bound memory.
	maxIntake             = 32
	maxIntakePerNamespace = maxSightingsAtOnce / 2
)

// Caller is a filter that has proved who it is.
type Caller struct {
	// Namespace and Pod name the pod that its token is bound to.
	Namespace, Pod string
	// Shared says that it is one of the filters that gateways share.
	Shared bool
}

// SightingsFunc records a report, whose content is untrusted. The report's Namespace is
// the caller's own unless the caller is shared. It is called concurrently, on any replica.
type SightingsFunc func(ctx context.Context, from Caller, s *bundle.Sightings) error

// ErrForbidden is what a [SightingsFunc] returns, or wraps, for a report that the caller
// may not make. Any other error tells the filter to try again.
var ErrForbidden = errors.New("the pin does not apply to this filter")

var (
	errSightingsSize = &requestError{
		http.StatusRequestEntityTooLarge,
		fmt.Sprintf("a report may have %d bytes and %d definitions", bundle.MaxSightingsBytes, bundle.MaxSightings),
	}
	errSightingsForm = &requestError{http.StatusBadRequest, "the body is not a report of sightings"}
	errSightingsPin  = &requestError{http.StatusForbidden, ErrForbidden.Error()}
	errSightingsBusy = &requestError{http.StatusTooManyRequests, "too many reports at once"}
)

// intake counts the reports that are under way. It is safe for concurrent use.
type intake struct {
	mu          sync.Mutex
	total       int
	byNamespace map[string]int
}

func newIntake() *intake { return &intake{byNamespace: map[string]int{}} }

func (in *intake) enter(namespace string) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.total == maxIntake || in.byNamespace[namespace] == maxIntakePerNamespace {
		return false
	}
	in.total++
	in.byNamespace[namespace]++
	return true
}

func (in *intake) leave(namespace string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.total--
	if in.byNamespace[namespace]--; in.byNamespace[namespace] == 0 {
		delete(in.byNamespace, namespace)
	}
}

func (s *server) takeSightings(w http.ResponseWriter, r *http.Request, pod *corev1.Pod) error {
	f := s.roster.filter(idOf(pod))
	if !f.sightingRate.Allow() || !f.sightings.enter(maxSightingsPerPod) {
		return errTooMany
	}
	defer f.sightings.leave()
	if !s.intake.enter(pod.Namespace) {
		return errSightingsBusy
	}
	defer s.intake.leave(pod.Namespace)
	// The body is read first, so that a slow sender holds no slot.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, bundle.MaxSightingsBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return errSightingsSize
	} else if err != nil {
		return errSightingsForm
	}
	select {
	case s.sightingSlots <- struct{}{}:
		defer func() { <-s.sightingSlots }()
	case <-r.Context().Done():
		return r.Context().Err()
	}

	from := Caller{Namespace: pod.Namespace, Pod: pod.Name, Shared: s.catalog.isShared(pod)}
	sightings, err := decodeSightings(body, from)
	if err != nil {
		return err
	}
	if err := s.sightings(r.Context(), from, sightings); errors.Is(err, ErrForbidden) {
		return errSightingsPin
	} else if err != nil {
		return fmt.Errorf("recording the sightings of %s/%s: %w", pod.Namespace, pod.Name, err)
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func decodeSightings(body []byte, from Caller) (*bundle.Sightings, error) {
	// Counting first allocates nothing, where a million empty definitions would.
	var counted struct {
		Definitions []struct{} `json:"definitions"`
	}
	if json.Unmarshal(body, &counted) != nil {
		return nil, errSightingsForm
	}
	if len(counted.Definitions) > bundle.MaxSightings {
		return nil, errSightingsSize
	}
	var sightings bundle.Sightings
	if json.Unmarshal(body, &sightings) != nil || sightings.Pin.Name == "" {
		return nil, errSightingsForm
	}
	if !from.Shared {
		sightings.Namespace = from.Namespace
	}
	if sightings.Pin.Namespace != "" && sightings.Pin.Namespace != sightings.Namespace {
		return nil, errSightingsPin
	}
	return &sightings, nil
}
