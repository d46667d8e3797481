package secret

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
)

const (
	columns = 128
	// planeWidth is the number of columns that fill a cache line.
	planeWidth = 32
	// commonBytes get the first columns, so that prose stays in the first plane.
	commonBytes = " abcdefghijklmnopqrstuvwxyz.,\n\"\x80"
	// hitFlag is set in a transition to a state that has hits.
	hitFlag = 1 << 15
)

// trigger is a deterministic automaton that finds where secrets may start.
type trigger struct {
	// next has the transitions by plane, then state, then column within the plane.
	next []uint16
	// offset is the place in next of each byte's transition from state 0.
	offset [256]uint32
	hits   [][]*hit // by state
	held   []uint8  // by state: how many of the last bytes could open a secret
	start  uint16
}

// seek reads text from i until a state has hits, or text ends. It returns that
// state, with its flag, and the index after the last byte read.
func (t *trigger) seek(state uint16, text string, i int) (uint16, int) {
	next, at := t.next, uint(state)
	for ; i < len(text) && at < hitFlag; i++ {
		at = uint(next[at*planeWidth+uint(t.offset[text[i]])])
	}
	return uint16(at), i
}

// subsets numbers the sets of nodes that can be active together.
type subsets struct {
	nodes   []node
	trigger *trigger
	members [][]int
	known   map[string]uint16
	key     []byte
}

// determinize builds the automaton that looks for the nodes in starts at every byte.
func determinize(nodes []node, starts []int) (*trigger, error) {
	t := &trigger{}
	column, columnsOf, ok := assignColumns(nodes)
	if !ok {
		return nil, errors.New("the rules tell too many bytes apart")
	}
	var fresh, continued [columns][]int
	spread := func(into *[columns][]int, candidates []int) {
		for _, n := range candidates {
			for _, c := range columnsOf[nodes[n].set] {
				into[c] = append(into[c], n)
			}
		}
	}
	spread(&fresh, starts)

	s := subsets{nodes: nodes, trigger: t, known: map[string]uint16{}}
	s.number(nil)
	var rows [][columns]uint16
	for state := 0; state < len(s.members); state++ { //nolint:intrange // the loop adds members
		if len(s.members) >= hitFlag {
			return nil, errors.New("the rules need too many states")
		}
		for _, n := range s.members[state] {
			spread(&continued, nodes[n].next)
		}
		rows = append(rows, [columns]uint16{})
		for c, active := range continued {
			if state > 0 && len(active) == 0 {
				rows[state][c] = rows[0][c]
				continue
			}
			active = append(active, fresh[c]...)
			rows[state][c] = s.number(active)
			continued[c] = active[:0]
		}
	}
	t.layOut(rows, &column)
	return t, nil
}

// layOut stores the transitions so that those of common bytes lie close together.
func (t *trigger) layOut(rows [][columns]uint16, column *[256]uint8) {
	planes, planeSize := int(slices.Max(column[:]))/planeWidth+1, len(rows)*planeWidth
	t.next = make([]uint16, 0, planes*planeSize)
	for plane := range planes {
		for state := range rows {
			t.next = append(t.next, rows[state][plane*planeWidth:][:planeWidth]...)
		}
	}
	for b, c := range column {
		t.offset[b] = uint32(int(c)/planeWidth*planeSize + int(c)%planeWidth)
	}
	t.start = t.next[t.offset['\n']]
}

// assignColumns gives one column to bytes that no node tells apart, and returns
// the columns of each set.
func assignColumns(nodes []node) (column [256]uint8, columnsOf map[*byteSet][]uint8, ok bool) {
	columnsOf = map[*byteSet][]uint8{}
	for _, n := range nodes {
		columnsOf[n.set] = nil
	}
	var examples []byte
	order := []byte(commonBytes)
	for b := range column {
		order = append(order, byte(b))
	}
	for _, b := range order {
		c := slices.IndexFunc(examples, func(example byte) bool {
			for set := range columnsOf {
				if set[example] != set[b] {
					return false
				}
			}
			return true
		})
		if c < 0 {
			c, examples = len(examples), append(examples, b)
			for set := range columnsOf {
				if set[b] {
					columnsOf[set] = append(columnsOf[set], uint8(c))
				}
			}
		}
		column[b] = uint8(c)
	}
	return column, columnsOf, len(examples) <= columns
}

// number returns the state of a set of nodes, with its flag, adding it if it is new.
func (s *subsets) number(active []int) uint16 {
	slices.Sort(active)
	active = slices.Compact(active)
	s.key = s.key[:0]
	for _, n := range active {
		s.key = binary.AppendUvarint(s.key, uint64(n))
	}
	if state, ok := s.known[string(s.key)]; ok {
		return state
	}
	var hits []*hit
	held := 0
	for _, n := range active {
		held = max(held, s.nodes[n].held)
		if h := s.nodes[n].hit; h != nil && !slices.Contains(hits, h) {
			hits = append(hits, h)
		}
	}
	slices.SortStableFunc(hits, func(a, b *hit) int { return cmp.Compare(a.typ, b.typ) })
	state := uint16(len(s.members))
	if hits != nil {
		state |= hitFlag
	}
	s.known[string(s.key)] = state
	s.members = append(s.members, slices.Clone(active))
	s.trigger.hits = append(s.trigger.hits, hits)
	s.trigger.held = append(s.trigger.held, uint8(held))
	return state
}
