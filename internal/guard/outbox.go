package guard

import "slices"

// outbox collects the bytes that a stream releases. Pieces that lie side by side, as
// the clean events of one chunk do, are not copied. They must not change.
type outbox struct {
	// copied comes first. run is borrowed, so it is only ever extended in place.
	copied, run []byte
}

func (o *outbox) add(piece []byte) {
	switch n := len(o.run); {
	case len(piece) == 0:
	case cap(o.run)-n >= len(piece) && &o.run[:n+1][n] == &piece[0]:
		o.run = o.run[:n+len(piece)]
	default:
		o.copied, o.run = append(o.copied, o.run...), piece
	}
}

// take returns the bytes added since the last call.
func (o *outbox) take() []byte {
	all := slices.Clip(o.run)
	if len(o.copied) > 0 {
		all = slices.Concat(o.copied, all)
	}
	*o = outbox{}
	return all
}
