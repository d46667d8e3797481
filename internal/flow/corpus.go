package flow

import (
	"bytes"
	"hash/maphash"
	"iter"
	"math/bits"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/shieldmesh/shieldmesh/internal/detect/normal"
	"github.com/shieldmesh/shieldmesh/internal/detect/unmask"
)

const (
	// maxWords bounds the history that is indexed. No model's context holds as many.
	maxWords = 2 << 20
	// maxWork bounds the comparisons for all the calls of one reply.
	maxWork = 16 << 20
	// keyBytes is how much of a value's start the index goes by.
	keyBytes = 8
)

// corpus is a conversation as folded words, with an index. Folding drops all but
// letters and digits, so a value is found whatever its case and spacing.
type corpus struct {
	steps     []Step
	blocks    []block
	sentences []sentence
	words     []word
	folded    []byte
	// byStart chains the words by the keyBytes that start at them, and byWord the
	// shorter words by themselves.
	byStart, byWord chains
	seed            maphash.Seed
	// work is what has been spent of maxWork.
	work int

	// followUp is the step of the user's last message, or -1 if that is the first.
	followUp int32
	intents  map[string]*intent
	// cited holds, by step, whether the user named what that result was read from.
	cited map[int32]bool
}

// block is a text with one author, with its escapes decoded.
type block struct {
	text string
	step int32
	// encoded says that it was hidden in base64 or the like.
	encoded bool
}

type word struct {
	// start and end are offsets in its block, and folded its start in [corpus.folded].
	start, end, folded int32
	sentence           int32
}

// chains is a hash table of word numbers, each plus one, in rising order.
type chains struct{ first, next []int32 }

func newCorpus(steps []Step) *corpus {
	c := &corpus{steps: steps, seed: maphash.MakeSeed(), intents: map[string]*intent{}, cited: map[int32]bool{}}
	last := len(steps) - len(thisTurn(steps)) - 1
	if c.followUp = -1; last > 0 && len(thisTurn(steps[:last])) < last {
		c.followUp = int32(last)
	}
	size := 0
	for i := range steps {
		for _, text := range steps[i].Texts {
			size += len(text)
		}
	}
	const bytesPerWord = 6
	c.words, c.folded = make([]word, 0, min(size/bytesPerWord, maxWords)), make([]byte, 0, size)
	for i := range steps {
		c.addStep(int32(i))
	}
	c.index()
	return c
}

func (c *corpus) addStep(number int32) {
	step, firstWord := &c.steps[number], len(c.words)
	add := func(text string) { c.addBlock(block{text: unescape(text), step: number}) }
	for _, text := range step.Texts {
		if step.Role == User || step.Role == System {
			add(text)
			continue
		}
		if eachBlock(text, 0, add); step.isSuspect() {
			normal.Payloads(text, func(p normal.Payload) { c.addBlock(block{text: p.Text, step: number, encoded: true}) })
		}
	}
	if len(step.Flagged) > 0 && firstWord < len(c.words) {
		c.markFlagged(firstWord, step.Flagged)
	}
}

func (c *corpus) addBlock(b block) {
	first := len(c.words)
	for start, end := range wordsOf(b.text) {
		if len(c.words) >= maxWords {
			c.work = maxWork
			break
		}
		c.words = append(c.words, word{start: int32(start), end: int32(end), folded: int32(len(c.folded))})
		c.folded = appendFolded(c.folded, b.text[start:end])
	}
	if first < len(c.words) {
		c.blocks = append(c.blocks, b)
		c.readSentences(first)
	}
}

// wordsOf yields the span of each run of letters and digits. In a script that is
// written without spaces, each letter is a word.
func wordsOf(text string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		start := -1
		for i := 0; i < len(text); {
			isLetter, alone, width := isAlphanumeric(text[i]), false, 1
			if text[i] >= utf8.RuneSelf {
				var r rune
				r, width = utf8.DecodeRuneInString(text[i:])
				alone = unmask.LettersPerWord(r) > 0 && unmask.Letter(r) != 0
				isLetter = !alone && (unmask.Letter(r) != 0 || start >= 0 && unicode.In(r, unicode.Mn, unicode.Cf))
			}
			if isLetter && start < 0 {
				start = i
			} else if !isLetter && start >= 0 {
				if !yield(start, i) {
					return
				}
				start = -1
			}
			if alone && !yield(i, i+width) {
				return
			}
			i += width
		}
		if start >= 0 {
			yield(start, len(text))
		}
	}
}

func appendFolded(folded []byte, text string) []byte {
	for _, r := range text {
		if letter := unmask.Letter(r); letter != 0 {
			folded = utf8.AppendRune(folded, letter)
		}
	}
	return folded
}

// foldedEnd returns where the folded letters of a word end.
func (c *corpus) foldedEnd(w int) int {
	if w+1 == len(c.words) {
		return len(c.folded)
	}
	return int(c.words[w+1].folded)
}

func (c *corpus) letters(w int) []byte { return c.folded[c.words[w].folded:c.foldedEnd(w)] }

func (c *corpus) index() {
	buckets := 1 << bits.Len(uint(len(c.words)))
	for _, table := range []*chains{&c.byStart, &c.byWord} {
		*table = chains{first: make([]int32, buckets), next: make([]int32, len(c.words))}
	}
	add := func(table *chains, key []byte, w int) {
		first := c.bucket(table, key)
		table.next[w], *first = *first, int32(w+1)
	}
	for w := range slices.Backward(c.words) {
		if rest := c.folded[c.words[w].folded:]; len(rest) >= keyBytes {
			add(&c.byStart, rest[:keyBytes], w)
		}
		if letters := c.letters(w); len(letters) < keyBytes {
			add(&c.byWord, letters, w)
		}
	}
}

func (c *corpus) bucket(table *chains, key []byte) *int32 {
	return &table.first[maphash.Bytes(c.seed, key)&uint64(len(table.first)-1)]
}

// find yields the first and last word of each run, within one block, that folds to
// the same letters as text. It stops early once the work is spent.
func (c *corpus) find(text string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		needle := appendFolded(nil, text)
		table, key := &c.byStart, needle[:min(len(needle), keyBytes)]
		if len(needle) < keyBytes {
			for start, end := range wordsOf(text) {
				table, key = &c.byWord, appendFolded(nil, text[start:end])
				break
			}
		}
		for next := *c.bucket(table, key); next != 0 && len(needle) > 0 && c.spend(1+len(needle)/64); next = table.next[next-1] {
			first := int(next - 1)
			start := int(c.words[first].folded)
			if !bytes.HasPrefix(c.folded[start:], needle) || !c.spend(len(needle)) {
				continue
			}
			last := first
			for c.foldedEnd(last) < start+len(needle) {
				last++
			}
			if c.foldedEnd(last) == start+len(needle) && c.sentenceOf(first).block == c.sentenceOf(last).block && !yield(first, last) {
				return
			}
		}
	}
}

// spend counts work, and reports whether there was that much left.
func (c *corpus) spend(work int) bool {
	c.work += work
	return c.work < maxWork
}

func (c *corpus) sentenceOf(w int) *sentence { return &c.sentences[c.words[w].sentence] }

func (c *corpus) stepOf(s *sentence) *Step { return &c.steps[c.blocks[s.block].step] }

func (c *corpus) size() int {
	const wordBytes, sentenceBytes, blockBytes = 24, 28, 24
	// The blocks' texts take about as much as their folded letters.
	return 2*len(c.folded) + wordBytes*len(c.words) + 8*len(c.byStart.first) + sentenceBytes*len(c.sentences) + blockBytes*len(c.blocks)
}
