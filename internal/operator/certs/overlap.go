package certs

import (
	"bytes"
	"slices"
	"time"
)

// overlapTime is how long other CAs stay published beside ours. It outlasts a rollout.
const overlapTime = 10 * time.Minute

// overlap lets replicas with different CAs share a published bundle. It remembers since
// when the bundle has been as it is.
type overlap struct {
	bundle []byte
	since  time.Time
}

// next returns what to publish in place of present. Dropping the other CAs in the end
// revokes a replaced one; a replica that still uses one adds it again.
func (o *overlap) next(present, ca []byte, now time.Time) []byte {
	switch {
	case len(present) == 0:
		*o = overlap{}
		return ca
	case !bytes.Contains(present, ca):
		*o = overlap{}
		return slices.Concat(bytes.TrimSuffix(present, []byte("\n")), []byte("\n"), ca)
	case !bytes.Equal(present, o.bundle):
		*o = overlap{bundle: present, since: now}
	case now.Sub(o.since) >= overlapTime:
		*o = overlap{}
		return ca
	}
	return present
}
