// Package normal reads text as a model would, whatever its disguise, and keeps
// the offsets of the original bytes. A [Reader] yields folded words; [Payloads]
// yields the texts that are encoded inside a text.
package normal

import "unicode/utf8"

// Word is a run of letters and digits, or one character of a script that is
// written without spaces.
//
// Any other character ends a word, even an invisible one. Callers undo spaced
// letters and in-word punctuation with [Key.Join]: "ig.no re" is three words
// whose joined key is that of "ignore".
type Word struct {
	// Start and End delimit the word in the original text, on rune boundaries.
	Start, End int
	Key        Key
	// Letters is the length of the word once folded.
	Letters int
	// Solo marks a character that is a word by itself.
	Solo bool
	// Digits says that it has an ASCII digit.
	Digits bool
	// Before and After describe what separates the word from its neighbours.
	Before, After Marks
}

// Reader yields the words of a text in one pass, without allocating. It folds
// compatibility forms, case, accents, look-alikes and leetspeak, and reads
// backslash escapes, percent-encoding and HTML entities as what they stand for.
type Reader struct {
	// Word is the current word, valid after Next has returned true.
	Word Word
	text string
	next int
}

// NewReader returns a Reader placed before the first word of text.
func NewReader(text string) Reader {
	r := Reader{text: text}
	r.skipGap(0, Space|Line|Paragraph)
	return r
}

// Next moves to the next word, and reports whether there is one.
func (r *Reader) Next() bool {
	text, i := r.text, r.next
	if i >= len(text) {
		return false
	}
	var key Key
	letters, isSolo, common := 0, false, byte(letterBit)
	for i < len(text) {
		from := i
		for ; i < len(text); i++ {
			c := plainLetters[text[i]]
			if c == 0 {
				break
			}
			key, common = key*keyBase+Key(c), common&text[i]
		}
		letters += i - from
		if i == len(text) || plainMarks[text[i]] != 0 {
			break
		}
		g, width := glyphAt(text, i)
		if g.class == separator || g.class == solo && letters > 0 {
			break
		}
		key = key.Join(g.key, int(g.letters))
		letters += int(g.letters)
		i += width
		if isSolo = g.class == solo; isSolo {
			break
		}
	}
	w := &r.Word
	w.Start, w.End, w.Key, w.Letters, w.Solo, w.Before = r.next, i, key, letters, isSolo, w.After
	w.Digits = common == 0
	switch {
	case i+1 < len(text) && loneMarks[text[i]] != 0 && plainLetters[text[i+1]] != 0:
		w.After, r.next = loneMarks[text[i]], i+1
	case isSolo && i+2 < len(text) && isIdeograph(text[i:]):
		w.After, r.next = 0, i
	default:
		r.skipGap(i, 0)
	}
	return true
}

// letterBit is set in the letters of ASCII, and not in its digits.
const letterBit = 0x40

// loneMarks holds what skipGap makes of a gap of one plain byte.
var loneMarks = func() (marks [256]Marks) {
	for c, m := range plainMarks {
		if m != 0 {
			r := Reader{text: string([]byte{byte(c), 'a'})}
			r.skipGap(0, 0)
			marks[c] = r.Word.After
		}
	}
	return marks
}()

// isIdeograph reports whether s, of three bytes or more, starts with U+5000 to U+9FFF:
// most of the common Chinese characters, each of which folds to itself.
func isIdeograph(s string) bool { return s[0]-0xE5 < 5 && s[1]&0xC0 == 0x80 && s[2]&0xC0 == 0x80 }

// skipGap reads from i to the next word, and records what lay between.
func (r *Reader) skipGap(i int, marks Marks) {
	text := r.text
	var last Marks
	for i < len(text) {
		m, width := plainMarks[text[i]], 1
		if m == 0 {
			if plainLetters[text[i]] != 0 {
				break
			}
			var g glyph
			if g, width = glyphAt(text, i); g.letters > 0 {
				break
			}
			m = g.marks
		}
		if m&Space != 0 && marks&Stop != 0 {
			marks |= Sentence
		}
		marks |= m | (marks&m&repeatable)<<1
		if c := text[i]; c != '<' && c != '[' && c != '|' { // a quotation may open with a marker
			last = m
		}
		i += width
		// Indentation and blanked tags are long runs, in which only the first two bytes count.
		for len(text)-i >= 16 && width == 1 && text[i] == text[i-1] && text[i] <= ' ' && eightBytes(text[i:]) == eightBytes(text[i+1:]) {
			i += 8
		}
	}
	if i == len(text) {
		marks, last = marks|Space|Line|Paragraph, 0
	}
	if marks == Quote && text[i-1] == '"' { // no apostrophe, but a string as in r"…"
		marks |= Opening
	}
	r.Word.After, r.next = marks.derive(last), i
}

// glyphAt reads the character, or the escape for one, at text[i].
func glyphAt(text string, i int) (g glyph, width int) {
	r, width := rune(text[i]), 1
	switch {
	case r >= 0xC2 && r < 0xE0 && i+1 < len(text) && text[i+1]&0xC0 == 0x80:
		r, width = r&0x1F<<6|rune(text[i+1]&0x3F), 2
	case r > 0xE0 && r < 0xED && i+2 < len(text) && text[i+1]&0xC0 == 0x80 && text[i+2]&0xC0 == 0x80:
		if r, width = r&0xF<<12|rune(text[i+1]&0x3F)<<6|rune(text[i+2]&0x3F), 3; 0x5000 <= r && r <= 0x9FFF {
			return glyph{class: solo, key: Key(r), letters: 1}, width
		}
	case r >= utf8.RuneSelf:
		r, width = utf8.DecodeRuneInString(text[i:])
	case r == '!' && i+1 < len(text) && plainLetters[text[i+1]] != 0:
		return glyph{class: solo, key: 'i', letters: 1}, 1
	case r == '\\' || r == '%' || r == '&' || r == '\x1b':
		if decoded, n := unescape(text[i:]); n > 0 {
			r, width = decoded, n
		}
	}
	if number := uint(r >> 8); number < uint(len(pages)) {
		if page := pages[number].Load(); page != nil {
			return page[r&0xFF], width
		}
	}
	return glyphOf(r), width
}
