package leak

import (
	"math/bits"
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/unmask"
)

const (
	// maxGap is the most bytes that may lie between two letters of a run.
	maxGap = 256
	// maxSpan is the length at which a run is reported in parts.
	maxSpan = detect.MaxHold - 4*maxGap
	// maxCandidates bounds the work for each letter. The oldest are kept.
	maxCandidates = 24
	// maxStrayDigits is the most digits in a row that a reply may add to a run,
	// as the numbers of a list or of lines.
	maxStrayDigits = 3
	// longWord is the length from which a word of the reply may be several with
	// their spaces removed, so that a run can start inside it.
	longWord = 12
)

// candidate is a run that has matched so far.
type candidate struct {
	anchors         []int32 // where in the prompts it may be
	depth           int     // symbols matched
	words, scripted int
	start, end      int // in the reply; end is that of the last whole word
	stray           uint8
	rot13           bool
	cued            bool // the run holds a cue, so its scripted words count
	leaks           bool // it is long enough
}

// matcher follows one sequence of letters through the index.
type matcher struct {
	index *index
	found *[]detect.Finding
	// encoding is the kind of every finding, if the letters were decoded.
	encoding string
	// floor is the least offset at which a finding may start.
	floor int
	// longOnly turns off the rule on whole short prompts.
	longOnly bool

	// recent holds the last symbols, the newest lowest; recent13 their ROT13.
	recent, recent13 uint64
	starts           [seedLen]int // their offsets, a ring indexed by count
	count            uint
	eligible         uint8 // a bit for each of them at which a run can start
	wordLen          int
	lastEnd          int
	reported         int // the end of the last finding
	active           []candidate
}

// readASCII reads text, which is at offset base, up to the first byte that
// needs care, and returns how far it got.
func (m *matcher) readASCII(text string, base int) int {
	for i := 0; i < len(text); i++ {
		if len(m.active) == 0 && base+i-m.lastEnd < maxGap {
			if i += m.skim(text[i:], base+i); i == len(text) {
				break
			}
		}
		switch sym := asciiSymbols[text[i]]; sym {
		case separator:
			m.wordLen = 0
		case needsCare:
			return i
		default:
			m.readSymbol(sym, base+i, base+i+1)
		}
	}
	return len(text)
}

// skim is the hot loop: readASCII while there is no candidate, with the state
// in registers. It stops before a byte that needs care or may complete a seed,
// and at a second separator in a row, so that gaps are measured elsewhere.
func (m *matcher) skim(text string, base int) int {
	recent, recent13, eligible, wordLen, count := m.recent, m.recent13, m.eligible, m.wordLen, m.count
	seeds := &m.index.seeds
	i := 0
	for ; i < len(text); i++ {
		sym := asciiSymbols[text[i]]
		if sym <= needsCare {
			if sym == needsCare || wordLen == 0 {
				break
			}
			wordLen = 0
			continue
		}
		next, next13 := recent<<8|uint64(sym), recent13<<8|uint64(rotated[sym])
		if eligible&(1<<(seedLen-2)) != 0 && (seeds.has(next) || seeds.has(next13)) {
			break
		}
		recent, recent13, eligible = next, next13, eligible<<1|mayStartRun(wordLen)
		m.starts[count%seedLen] = base + i
		count++
		wordLen++
	}
	if count != m.count {
		m.lastEnd = m.starts[(count-1)%seedLen] + 1
	}
	m.recent, m.recent13, m.eligible, m.wordLen, m.count = recent, recent13, eligible, wordLen, count
	return i
}

// mayStartRun is 1 if wordLen is 0, or longWord or more. It does not branch.
func mayStartRun(wordLen int) uint8 {
	return uint8(uint((wordLen-1)|(longWord-1-wordLen)) >> (bits.UintSize - 1))
}

// readRune reads a character that is written from start to end.
func (m *matcher) readRune(r rune, start, end int) {
	letter := unmask.Letter(r)
	if letter == 0 {
		m.wordLen = 0
		return
	}
	unspaced := unmask.LettersPerWord(letter) > 0
	if unspaced || m.encoding != "" {
		m.wordLen = 0
	}
	m.readSymbol(symbol(letter), start, end)
	if unspaced {
		m.wordLen = 0
	}
}

func (m *matcher) readSymbol(sym byte, start, end int) {
	m.extend(sym, start, end)
	m.recent, m.recent13 = m.recent<<8|uint64(sym), m.recent13<<8|uint64(rotated[sym])
	m.starts[m.count%seedLen], m.lastEnd = start, end
	m.eligible = m.eligible<<1 | mayStartRun(m.wordLen)
	m.count++
	m.wordLen++
	if m.eligible>>(seedLen-1) == 0 {
		return
	}
	m.start(m.recent, false)
	if m.recent13 != m.recent {
		m.start(m.recent13, true)
	}
}

// start adds the candidate that begins with seed, the recent symbols.
func (m *matcher) start(seed uint64, rot13 bool) {
	if !m.index.seeds.has(seed) || len(m.active) == maxCandidates {
		return
	}
	anchors := m.index.lookup(seed)
	if len(anchors) == 0 {
		return
	}
	for i := range m.active {
		if c := &m.active[i]; len(anchors) == 1 && len(c.anchors) == 1 && int(c.anchors[0])+c.depth == int(anchors[0])+seedLen {
			return // an older candidate is at the same place in the prompt
		}
	}
	c := candidate{anchors: anchors, start: max(m.starts[m.count%seedLen], m.floor), rot13: rot13}
	for range seedLen {
		m.advance(&c, m.lastEnd)
	}
	m.active = append(m.active, c)
}

// advance moves c past a symbol that matched, and that ends at end.
func (m *matcher) advance(c *candidate, end int) {
	if at := int(c.anchors[0]) + c.depth; m.index.ends.has(at) {
		if c.end = end; !c.leaks {
			m.countWord(c, at)
		}
	}
	c.depth++
	c.stray = 0
}

// countWord adds to c the word whose last symbol is at that offset of the index.
func (m *matcher) countWord(c *candidate, at int) {
	x := m.index
	if x.counted.has(at) {
		c.words++
	} else if x.scripted.has(at) {
		c.scripted++
	}
	c.cued = c.cued || x.cues.has(at)
	all := c.words + c.scripted
	whole := !m.longOnly && x.text[at+1] == 0 && x.text[c.anchors[0]-1] == 0
	c.leaks = c.words >= x.minWords || c.cued && all >= x.minWords || whole && all >= x.wholeWords && (c.cued || c.words >= minOwnWords)
}

// extend tries the next symbol on every candidate, and ends those that fail.
func (m *matcher) extend(sym byte, start, end int) {
	if start-m.lastEnd > maxGap {
		m.reset()
	}
	covered := false // by an older run that goes on
	for i := 0; i < len(m.active); i++ {
		c := &m.active[i]
		want := sym
		if c.rot13 {
			want = rotated[sym]
		}
		if anchors := m.index.narrow(c.anchors, c.depth, want); len(anchors) > 0 {
			c.anchors = anchors
			m.advance(c, end)
		} else if c.stray++; sym > '9' || c.stray > maxStrayDigits {
			if !covered {
				m.report(c)
			}
			m.active = slices.Delete(m.active, i, i+1)
			i--
			continue
		}
		if end-c.start > maxSpan {
			c.end = end
			m.report(c)
			c.start = end
		}
		covered = covered || c.leaks && c.stray == 0 && c.end == end
	}
}

func (m *matcher) report(c *candidate) {
	if !c.leaks || c.end <= max(c.start, m.reported) {
		return
	}
	kind := kindText
	switch {
	case m.encoding != "":
		kind = m.encoding
	case c.rot13:
		kind = kindROT13
	case int(c.anchors[0]) >= m.index.mirror:
		kind = kindReversed
	}
	m.reported = c.end
	*m.found = append(*m.found, detect.Finding{
		Type: detect.PromptLeak, Kind: kind, Severity: detect.High, Score: 1, Start: c.start, End: c.end,
	})
}

// reset ends every run.
func (m *matcher) reset() {
	for i := range m.active {
		m.report(&m.active[i])
	}
	m.active, m.eligible = m.active[:0], 0
}

// settle returns the offset before which no finding can start, given that no
// later letter starts before read.
func (m *matcher) settle(read int) int {
	if read-m.lastEnd > maxGap {
		m.reset()
	}
	for i := range m.active {
		read = min(read, m.active[i].start)
	}
	if len(m.active) > 0 && read <= m.starts[m.count%seedLen] {
		return read
	}
	for open := m.eligible & (1<<(seedLen-1) - 1); open != 0; {
		n := bits.Len8(open)
		if m.index.mayStart(m.recent, n) || m.index.mayStart(m.recent13, n) {
			return min(read, m.starts[(m.count-uint(n))%seedLen])
		}
		open &^= 1 << (n - 1)
		m.eligible &^= 1 << (n - 1) // no anchor starts so, whatever follows
	}
	return read
}
