package extproc

import (
	"fmt"

	filterv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"

	"github.com/shieldmesh/shieldmesh/internal/guard"
)

// BodyMode is how Envoy sends a body.
type BodyMode = filterv3.ProcessingMode_BodySendMode

const (
	modeNone     = filterv3.ProcessingMode_NONE
	modeBuffered = filterv3.ProcessingMode_BUFFERED
	modeStreamed = filterv3.ProcessingMode_STREAMED
	modeDuplex   = filterv3.ProcessingMode_FULL_DUPLEX_STREAMED
)

// ParseBodyMode reads, by Envoy's name for it, a mode in which bodies can be inspected.
func ParseBodyMode(name string) (BodyMode, error) {
	for _, mode := range []BodyMode{modeDuplex, modeBuffered, modeStreamed} {
		if name == mode.String() {
			return mode, nil
		}
	}
	return 0, fmt.Errorf("%q is not FULL_DUPLEX_STREAMED, BUFFERED or STREAMED", name)
}

func accessOf(mode BodyMode) guard.Access {
	switch mode {
	case modeDuplex, modeBuffered:
		return guard.HoldsHeaders
	case modeStreamed:
		return guard.BodyOnly
	case modeNone:
		return guard.NoBody
	default: // A mode that we do not know is one that we cannot trust.
		return guard.PartialBody
	}
}
