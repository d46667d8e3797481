package injection

import (
	"math/bits"
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/detect/normal"
)

// term is a word or phrase that some rule knows.
type term struct {
	// steps is the set of steps that accept the term, in rising order.
	steps []stepBits
	roles role
	// sentences says that an allowed phrase has several.
	sentences bool
	// few is where steps start out, in the term's own cache line.
	few [2]stepBits
}

// stepBits is one non-empty word of a bit set of steps.
type stepBits struct {
	word int
	bits uint64
}

// addStep adds step i.
func (t *term) addStep(i int) {
	at, found := slices.BinarySearchFunc(t.steps, i/64, func(set stepBits, word int) int { return set.word - word })
	if !found {
		t.steps = slices.Insert(t.steps, at, stepBits{word: i / 64})
	}
	t.steps[at].bits |= 1 << (i % 64)
}

// entry is what the lexicon knows about a sequence of letters.
type entry struct {
	key normal.Key
	// term is nil unless the letters spell a whole term.
	term *term
	// grows says that a longer term starts with these letters.
	grows bool
	// used is false in an empty slot.
	used bool
	// meant is the word that the letters misspell, if any.
	meant *spelling
}

// spelling is the key and the length of a word.
type spelling struct {
	key     normal.Key
	letters int
}

// lexicon holds every prefix of every term, so that a term is found however it
// is cut into words. Lookups take most of a scan's time, hence an open-addressed
// table in place of a map.
type lexicon struct {
	// building holds the entries until finish moves them to slots.
	building map[normal.Key]*entry
	slots    []entry
	shift    int
	// filter is a Bloom filter of the keys. It answers most lookups from the cache.
	filter [1 << filterBits]uint64
}

const filterBits = 11

// filterMask returns the two bits of one element of the filter that stand for key.
func filterMask(key normal.Key) (element, mask uint64) {
	hash := uint64(key) * 0xD6E8FEB86659FD93
	return hash >> (64 - filterBits), 1<<(hash>>40&63) | 1<<(hash>>34&63)
}

func newLexicon() *lexicon { return &lexicon{building: map[normal.Key]*entry{}} }

func (l *lexicon) add(key normal.Key) *entry {
	e := l.building[key]
	if e == nil {
		e = &entry{key: key, used: true}
		l.building[key] = e
	}
	return e
}

// term returns the term for phrase, adding it if it is new.
func (l *lexicon) term(phrase string) *term {
	keys := normal.Prefixes(phrase)
	for _, key := range keys[:len(keys)-1] {
		l.add(key).grows = true
	}
	e := l.add(keys[len(keys)-1])
	if e.term == nil {
		e.term = new(term)
		e.term.steps = e.term.few[:0]
	}
	return e.term
}

// finish builds the table.
func (l *lexicon) finish() {
	size := bits.Len(uint(3 * len(l.building) / 2))
	l.slots, l.shift = make([]entry, 1<<size), 64-size
	for key, e := range l.building {
		element, mask := filterMask(key)
		l.filter[element] |= mask
		i := l.home(key)
		for l.slots[i].used {
			i = (i + 1) & uint64(len(l.slots)-1)
		}
		l.slots[i] = *e
	}
	l.building = nil
}

func (l *lexicon) home(key normal.Key) uint64 {
	return uint64(key) * 0xD6E8FEB86659FD93 >> (l.shift & 63)
}

// find returns the entry for key, or nil.
func (l *lexicon) find(key normal.Key) *entry {
	if !l.mayHave(key) {
		return nil
	}
	return l.search(key)
}

func (l *lexicon) mayHave(key normal.Key) bool {
	element, mask := filterMask(key)
	return l.filter[element]&mask == mask
}

func (l *lexicon) search(key normal.Key) *entry {
	for i := l.home(key); ; i = (i + 1) & uint64(len(l.slots)-1) {
		switch e := &l.slots[i]; {
		case !e.used:
			return nil
		case e.key == key:
			return e
		}
	}
}

func keyOf(phrase string) normal.Key {
	keys := normal.Prefixes(phrase)
	return keys[len(keys)-1]
}

// recogniser finds the terms of a lexicon, however they are cut into words.
type recogniser struct {
	lexicon *lexicon
	// open holds the terms that have begun, the longest first.
	open  []beginning
	ended []sighting
}

type beginning struct {
	key   normal.Key
	start int
}

// sighting is a term, and the offset where it starts.
type sighting struct {
	term  *term
	start int
}

// read returns the terms that end with w, the longest first. They are valid until the next call.
func (r *recogniser) read(w *normal.Word) []sighting {
	var own *entry
	if r.lexicon.mayHave(w.Key) {
		own = r.lexicon.search(w.Key)
	}
	open := r.open
	r.open, r.ended = r.open[:0], r.ended[:0]
	for _, b := range open {
		var e *entry
		if key := b.key.Join(w.Key, w.Letters); r.lexicon.mayHave(key) {
			e = r.lexicon.search(key)
		}
		if e == nil && own != nil && own.meant != nil {
			e = r.lexicon.find(b.key.Join(own.meant.key, own.meant.letters))
		}
		if e != nil {
			r.take(e, b.start)
		}
	}
	if own != nil {
		if r.take(own, w.Start); own.meant != nil {
			r.take(r.lexicon.find(own.meant.key), w.Start)
		}
	}
	return r.ended
}

func (r *recogniser) take(e *entry, start int) {
	if e.term != nil {
		r.ended = append(r.ended, sighting{e.term, start})
	}
	if e.grows {
		r.open = append(r.open, beginning{e.key, start})
	}
}
