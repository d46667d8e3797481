package secret

const (
	// A block is read in four lanes.
	blockBytes = 512
	// minLookahead is the shortest text that is worth reading in lanes.
	minLookahead = 128
)

// lookahead holds the trigger's state after each byte of a block. One look-up must wait
// for the one before, so a long text is read at four places at once.
type lookahead struct {
	trigger  *trigger
	text     string
	from, to int
	states   [blockBytes]uint16
}

// seek is [trigger.seek] on the text up to end. It must be given the bytes in order.
func (l *lookahead) seek(state uint16, i, end int) (uint16, int) {
	for i < end {
		if i == l.to {
			l.from, l.to = i, min(i+blockBytes, len(l.text))
			l.trigger.trace(state, l.text[l.from:l.to], &l.states)
		}
		states := l.states[i-l.from : min(end, l.to)-l.from]
		rest := states
		for len(rest) >= 8 && rest[0]|rest[1]|rest[2]|rest[3]|rest[4]|rest[5]|rest[6]|rest[7] < hitFlag {
			rest = rest[8:]
		}
		for n, next := range rest {
			if next >= hitFlag {
				return next, i + len(states) - len(rest) + n + 1
			}
		}
		state, i = states[len(states)-1], i+len(states)
	}
	return state, i
}

// trace finds the state after each byte of block. Later lanes begin with a guess. The
// automaton soon forgets where it began, so only their first few states need mending.
func (t *trigger) trace(state uint16, block string, states *[blockBytes]uint16) {
	next, offset := t.next, &t.offset
	step := func(from uint16, b byte) uint16 { return next[uint(from%hitFlag)*planeWidth+uint(offset[b])] }
	lane := uint(len(block)) / 4
	a, b, c, d := state, t.start, t.start, t.start
	for i := range lane {
		a, b, c, d = step(a, block[i]), step(b, block[i+lane]), step(c, block[i+2*lane]), step(d, block[i+3*lane])
		states[i%blockBytes], states[(i+lane)%blockBytes], states[(i+2*lane)%blockBytes], states[(i+3*lane)%blockBytes] = a, b, c, d
	}
	// From each border, go on until the true state meets the guessed one.
	for i := lane; i < uint(len(block)); {
		if i > 0 {
			state = states[i-1]
		}
		if state = step(state, block[i]); i < 4*lane && state == states[i] {
			i += lane - i%lane
		} else {
			states[i] = state
			i++
		}
	}
}
