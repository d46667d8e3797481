package delivery

import (
	"context"
	"errors"

	"github.com/shieldmesh/shieldmesh/internal/bundle"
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
