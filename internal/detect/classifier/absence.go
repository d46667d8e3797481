package classifier

import (
	"encoding/binary"

	"github.com/shieldmesh/shieldmesh/internal/detect/normal"
)

// absence tells most keys that a lexicon lacks, from an eighth of its memory. The
// speller asks for many, and few are words.
type absence [1 << 20 / 64]uint64

// presenceBit joins the 17 bits of a check to the highest 3 of a slot.
func presenceBit(slot, check uint32) uint32 { return check>>12 | slot>>(slotBits-3) }

func newAbsence(l *Lexicon) *absence {
	a := new(absence)
	entry := func(slot uint32) uint32 { return binary.LittleEndian.Uint32(l[slot%(1<<slotBits)*slotBytes:]) }
	// A probe that starts at a slot can end at any up to the next empty one.
	for start := range uint32(1 << slotBits) {
		for slot := start; entry(slot) != 0; slot++ {
			bit := presenceBit(start, entry(slot)&^tokenMask)
			a[bit/64] |= 1 << (bit % 64)
		}
	}
	return a
}

// lacks reports whether the lexicon surely has no class for key. A nil absence knows nothing.
func (a *absence) lacks(key normal.Key) bool {
	bit := presenceBit(home(key))
	return a != nil && a[bit/64]>>(bit%64)&1 == 0
}
