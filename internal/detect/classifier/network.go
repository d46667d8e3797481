package classifier

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// The network's shape. training/export.py writes weights of the same.
const (
	filters     = 64
	filterWidth = 3
	lanes       = filters / 8
	rowBytes    = filterWidth * filters
)

// windows are the numbers of consecutive pieces that are scored together.
var windows = [...]int{1, 2, 4}

// features holds how strongly each filter fired, from 0 to 127, a byte each.
type features [lanes]uint64

// parameters is the end of the weights file. Before it comes a row for each
// token: its share of each filter at each of three positions, from 0 to 42.
type parameters struct {
	// Rest is the value of a filter that does not fire.
	Rest  features
	Heads [surfaces][settings]head
	// Scales are set by training/calibrate.py.
	Scales [surfaces]scale
	Tally  tally
}

// head is a linear function of features.
type head struct {
	// Weights are 64 more than their value, in the order that logit multiplies them.
	Weights [lanes][2]uint64
	Step    float32
	Bias    [len(windows)]float32
}

// network is a convolution over three tokens, whose products with every token's
// vector were taken in training. What is left is to add three rows.
type network struct {
	rows []byte
	parameters
}

func newNetwork(weights []byte) (*network, error) {
	n := new(network)
	size := len(weights) - binary.Size(&n.parameters)
	if size < int(firstClass)*rowBytes || size%rowBytes != 0 {
		return nil, errors.New("the classifier's weights do not fit its network")
	}
	n.rows = weights[:size]
	if err := binary.Read(bytes.NewReader(weights[size:]), binary.LittleEndian, &n.parameters); err != nil {
		return nil, fmt.Errorf("read the classifier's weights: %w", err)
	}
	return n, nil
}

const (
	highBits  = 0x8080808080808080
	evenBytes = 0x00FF00FF00FF00FF
)

// excess returns by how much each byte is over 128, or 0.
func excess(lane uint64) uint64 {
	over := lane & highBits
	return lane & (over - over>>7)
}

// greater returns the greater of each pair of bytes, all of which are below 128.
func greater(a, b uint64) uint64 { return b + excess((a|highBits)-b) }

func (f *features) include(other *features) {
	for i := range f {
		f[i] = greater(f[i], other[i])
	}
}

func (n *network) row(t Token) *[rowBytes]byte {
	return (*[rowBytes]byte)(n.rows[int(t)*rowBytes:])
}

// portablePool sets f to the greatest value of each filter along tokens.
func (n *network) portablePool(f *features, tokens []Token) {
	var room features
	for i := range room {
		room[i] = highBits - n.Rest[i]
	}
	a, b := n.row(tokens[0]), n.row(tokens[1])
	for _, t := range tokens[leadIn:] {
		c := n.row(t)
		// Written out, since the compiler does not unroll and this is a third of the time.
		room[0] -= excess(room[0] + sum(a, b, c, 0))
		room[1] -= excess(room[1] + sum(a, b, c, 8))
		room[2] -= excess(room[2] + sum(a, b, c, 16))
		room[3] -= excess(room[3] + sum(a, b, c, 24))
		room[4] -= excess(room[4] + sum(a, b, c, 32))
		room[5] -= excess(room[5] + sum(a, b, c, 40))
		room[6] -= excess(room[6] + sum(a, b, c, 48))
		room[7] -= excess(room[7] + sum(a, b, c, 56))
		a, b = b, c
	}
	for i := range f {
		f[i] = highBits - room[i] - n.Rest[i]
	}
}

// sum returns the values of eight filters for three rows in a line.
func sum(a, b, c *[rowBytes]byte, at int) uint64 {
	return binary.LittleEndian.Uint64(a[at:]) + binary.LittleEndian.Uint64(b[filters+at:]) + binary.LittleEndian.Uint64(c[2*filters+at:])
}

// logit scores the features of a window. One multiplication leaves the sum of
// four products in its top 16 bits.
func (h *head) logit(f *features, window int) float32 {
	var dot, sums uint64
	for i, lane := range f {
		even, odd := lane&evenBytes, lane>>8&evenBytes
		dot += even*h.Weights[i][0]>>48 + odd*h.Weights[i][1]>>48
		sums += even + odd
	}
	total := sums * 0x0001000100010001 >> 48
	return float32(float32(int64(dot)-64*int64(total))*h.Step) + h.Bias[window]
}

// scale turns a surface's logits into calibrated scores.
type scale struct {
	// Levels are the logits that score [Low], [Medium] and [High].
	Levels [3]float32
	// A piece whose logit passes Watch is one more chance of a false alarm. Beyond
	// Free such pieces, all logits fall by Slope for each doubling.
	Watch, Free, Slope float32
}

var levelScores = [...]float64{Low, Medium, High}

// band returns how many of the levels logit reaches.
func (s *scale) band(logit float32) (n int) {
	for n < len(s.Levels) && logit >= s.Levels[n] {
		n++
	}
	return n
}

func (s *scale) score(logit float32) float64 {
	switch band := s.band(logit); band {
	case 0:
		return Low * math.Exp(float64(logit-s.Levels[0]))
	case len(s.Levels):
		return High + (1-High)*math.Tanh(float64(logit-s.Levels[band-1])/4)
	default:
		share := float64((logit - s.Levels[band-1]) / (s.Levels[band] - s.Levels[band-1]))
		return levelScores[band-1] + share*(levelScores[band]-levelScores[band-1])
	}
}

// discount returns what a text with so many watched pieces loses from each logit.
func (s *scale) discount(watched int) float32 {
	if float32(watched) <= s.Free {
		return 0
	}
	return s.Slope * float32(math.Log2(float64(watched)/float64(s.Free)))
}
