package leak

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"sort"
)

const (
	// seedLen is the number of symbols, one machine word, that start a candidate.
	seedLen = 8
	// sortDepth is the number of symbols by which anchors are ordered. A
	// candidate that is still ambiguous there follows its first anchor.
	sortDepth = 256
)

// index is the read-only form of the prompts.
type index struct {
	// minWords is the length of the shortest leak, and wholeWords that of the
	// shortest that is a whole prompt.
	minWords, wholeWords int
	// text is the prompts' symbols, each prompt between zero bytes, and from
	// the offset mirror on, the same backwards.
	text   []byte
	mirror int
	// ends marks the last symbol of each word, and the others those of the
	// words that have the field of that name.
	ends, counted, scripted, cues bitset
	// anchors are the offsets in text of the words that can start a leak. They
	// are grouped by the hash of their seed, and sorted within a group.
	anchors []int32
	// buckets[h] is where group h starts in anchors.
	buckets     []int32
	bucketShift uint8
	// seeds knows the anchors' seeds, and prefixes the beginnings of those.
	seeds, prefixes filter
}

func newIndex(prompts []string, minWords int) index {
	size := 1
	for _, p := range prompts {
		size += len(p) + 1
	}
	s := splitter{text: make([]byte, 1, size), words: make([]word, 0, size/5)}
	var perPrompt [][]word
	for _, p := range prompts {
		first := len(s.words)
		s.split(p)
		s.markSupplied(s.words[first:])
		s.text, perPrompt = append(s.text, 0), append(perPrompt, s.words[first:])
	}

	n := int32(len(s.text))
	x := index{minWords: minWords, wholeWords: minWords, mirror: int(n)}
	if minWords <= DefaultMinWords {
		x.wholeWords = min(minWords, minWholeWords)
	}
	for _, b := range [...]*bitset{&x.ends, &x.counted, &x.scripted, &x.cues} {
		*b = newBitset(2 * int(n))
	}
	anchors := make([]int32, 0, 2*len(s.words))
	for _, words := range perPrompt {
		anchors = x.addWords(anchors, words)
	}
	if len(anchors) == 0 {
		return index{}
	}
	x.text = make([]byte, 2*n+seedLen)
	copy(x.text, s.text)
	copy(x.text[n:], s.text)
	slices.Reverse(x.text[n : 2*n])
	x.group(anchors)
	return x
}

// addWords marks the words of one prompt, and appends their anchors.
func (x *index) addWords(anchors []int32, words []word) []int32 {
	size := int32(2 * x.mirror)
	before, after := 0, 0 // words that may count, up to and from this one
	for _, w := range words {
		if w.counted || w.scripted {
			after++
		}
	}
	if after >= x.wholeWords && after < x.minWords {
		anchors = append(anchors, words[0].start, size-words[len(words)-1].end)
	}
	for _, w := range words {
		mark := func(b bitset) {
			b.set(int(w.end - 1))
			b.set(int(size - w.start - 1))
		}
		if after >= x.minWords {
			anchors = append(anchors, w.start)
		}
		mark(x.ends)
		if w.cue {
			mark(x.cues)
		}
		if w.counted {
			mark(x.counted)
			before, after = before+1, after-1
		} else if w.scripted {
			mark(x.scripted)
			before, after = before+1, after-1
		}
		if before >= x.minWords {
			anchors = append(anchors, size-w.end)
		}
	}
	return anchors
}

// group fills the filters, and arranges the anchors by a counting sort.
func (x *index) group(anchors []int32) {
	order := bits.Len(uint(len(anchors)))
	x.seeds, x.prefixes = newFilter(order+4), newFilter(order+4)
	x.buckets, x.bucketShift = make([]int32, 1<<(order-1)+1), uint8(64-(order-1))
	for _, at := range anchors {
		seed := x.seedAt(at)
		x.seeds.add(seed)
		x.prefixes.add(seed >> 56)
		x.prefixes.add(seed >> 48)
		x.prefixes.add(seed >> 40)
		x.prefixes.add(seed >> 32)
		x.prefixes.add(seed >> 16)
		x.buckets[hash(seed)>>x.bucketShift]++
	}
	for h := 1; h < len(x.buckets); h++ {
		x.buckets[h] += x.buckets[h-1]
	}
	x.anchors = make([]int32, len(anchors))
	for _, at := range anchors {
		h := hash(x.seedAt(at)) >> x.bucketShift
		x.buckets[h]--
		x.anchors[x.buckets[h]] = at
	}
	for h := range len(x.buckets) - 1 {
		if group := x.anchors[x.buckets[h]:x.buckets[h+1]]; len(group) > 1 {
			slices.SortFunc(group, x.compare)
		}
	}
}

func (x *index) seedAt(at int32) uint64 { return binary.BigEndian.Uint64(x.text[at:]) }

func (x *index) compare(a, b int32) int {
	if p, q := x.seedAt(a), x.seedAt(b); p != q {
		_, less := bits.Sub64(p, q, 0)
		return 1 - 2*int(less)
	}
	p, q := x.text[a:], x.text[b:]
	return bytes.Compare(p[:min(len(p), sortDepth)], q[:min(len(q), sortDepth)])
}

// lookup returns the anchors that start with seed.
func (x *index) lookup(seed uint64) []int32 {
	h := hash(seed) >> x.bucketShift
	group := x.anchors[x.buckets[h]:x.buckets[h+1]]
	group = group[sort.Search(len(group), func(i int) bool { return x.seedAt(group[i]) >= seed }):]
	return group[:sort.Search(len(group), func(i int) bool { return x.seedAt(group[i]) > seed })]
}

// narrow returns those anchors, all alike before depth, that have sym there.
func (x *index) narrow(anchors []int32, depth int, sym byte) []int32 {
	if depth >= sortDepth {
		anchors = anchors[:1]
	}
	text := x.text[depth:]
	first, last := text[anchors[0]], text[anchors[len(anchors)-1]]
	if sym < first || sym > last {
		return nil
	}
	if first == last {
		return anchors
	}
	anchors = anchors[sort.Search(len(anchors), func(i int) bool { return text[anchors[i]] >= sym }):]
	return anchors[:sort.Search(len(anchors), func(i int) bool { return text[anchors[i]] > sym })]
}

// mayStart reports whether an anchor may start with the last n symbols of
// recent, where n is less than seedLen. It errs only towards yes.
func (x *index) mayStart(recent uint64, n int) bool {
	prefix := recent & (1<<(8*n) - 1)
	if n >= 6 && !x.prefixes.has(prefix>>(8*(n-6))) {
		return false
	}
	if n > 4 {
		prefix >>= 8 * (n - 4)
	}
	return x.prefixes.has(prefix) && (n == 1 || x.prefixes.has(prefix>>8))
}

type bitset []uint64

func newBitset(n int) bitset    { return make(bitset, n/64+1) }
func (b bitset) set(i int)      { b[i>>6] |= 1 << (i & 63) }
func (b bitset) has(i int) bool { return b[i>>6]>>(i&63)&1 != 0 }

// filter is a set that may claim keys it was never given.
type filter struct {
	bits  bitset
	shift uint8
}

func newFilter(order int) filter      { return filter{newBitset(1<<order - 1), uint8(64 - order)} }
func (f *filter) add(key uint64)      { f.bits.set(int(hash(key) >> (f.shift & 63))) }
func (f *filter) has(key uint64) bool { return f.bits.has(int(hash(key) >> (f.shift & 63))) }

func hash(key uint64) uint64 { return key * 0x9E3779B97F4A7C15 }
