package normal

import (
	"slices"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"go.mau.fi/util/confusable"
	"golang.org/x/text/unicode/norm"
)

type class uint8

const (
	separator class = iota
	letter          // part of a word; an accent is a letter of length zero
	solo            // a word by itself
)

// glyph is what one character folds to.
type glyph struct {
	key     Key
	marks   Marks
	letters uint8
	class   class
}

// plainLetters and plainMarks classify the bytes that need no decoding. A byte
// that is zero in both goes through glyphAt.
var plainLetters, plainMarks = func() (letters [256]byte, marks [256]Marks) {
	for c := range byte(utf8.RuneSelf) {
		switch {
		case strings.IndexByte("\\%&!@$\x1b", c) >= 0:
		case isAlphanumeric(rune(c)):
			letters[c] = byte(unleet(unicode.ToLower(rune(c))))
		default:
			marks[c] = asciiMarks(c)
		}
	}
	return letters, marks
}()

// pages caches the glyphs of Unicode's first two planes: at most 2 MiB.
var pages [0x200]atomic.Pointer[[256]glyph]

func glyphOf(r rune) glyph {
	switch {
	case int(r>>8) < len(pages):
	case r < 0x40000: // the ideographic planes
		return glyph{class: solo, key: Key(r), letters: 1}
	default:
		return glyph{marks: Invisible}
	}
	page := pages[r>>8].Load()
	if page == nil {
		page = new([256]glyph)
		for i := range rune(len(page)) {
			page[i] = fold(r&^0xFF | i)
		}
		pages[r>>8].Store(page)
	}
	return page[r&0xFF]
}

func fold(r rune) glyph {
	letters := foldedLetters(r)
	if len(letters) == 0 {
		if unicode.IsMark(r) && !isInvisible(r) {
			return glyph{class: letter}
		}
		return glyph{marks: marksOf(r)}
	}
	g := glyph{class: letter}
	for _, l := range letters {
		g.key = g.key*keyBase + Key(l)
		g.letters++
	}
	// A symbol that reads as a letter may as well be decoration next to a word.
	if !unicode.In(r, unicode.Letter, unicode.Nd) || r == 'ー' ||
		unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai) {
		g.class = solo
	}
	return g
}

// foldedLetters returns the letters that r reads as, if any.
func foldedLetters(r rune) []rune {
	switch {
	case isAlphanumeric(r) || r == '@' || r == '$':
		return []rune{unleet(unicode.ToLower(r))}
	case r < utf8.RuneSelf || isInvisible(r) || unicode.Is(unicode.Lm, r) && marksOf(r) == Quote:
		return nil
	case r == 'ß':
		return []rune("ss")
	}
	// Unicode gives these boxed and circled alphabets no decomposition.
	for _, a := range []rune{'🅐', '🅰', '🇦'} {
		if a <= r && r < a+26 {
			return []rune{unleet('a' + r - a)}
		}
	}
	var letters []rune
	for _, part := range norm.NFKD.String(string(r)) {
		if unicode.In(part, unicode.Letter, unicode.Nd) {
			letters = append(letters, unleet(latinLookAlike(part)))
		}
	}
	return letters
}

var smallCapitals = []rune("ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘꞯʀꜱᴛᴜᴠᴡxʏᴢ")

// latinLookAlike returns the Latin letter that r passes for, or else r, in
// lower case.
func latinLookAlike(r rune) rune {
	lower := unicode.ToLower(r)
	if lower < utf8.RuneSelf {
		return lower
	}
	if i := slices.Index(smallCapitals, r); i >= 0 {
		return 'a' + rune(i)
	}
	// Both cases of a Cyrillic letter must fold alike, or Russian in capitals
	// would not match. Greek has pairs such as Ν and ν that cannot.
	if unicode.Is(unicode.Cyrillic, r) {
		r = lower
	}
	for _, form := range []rune{r, lower, unicode.ToUpper(r)} {
		like := confusable.GetReplacement(form)
		if base, n := utf8.DecodeRuneInString(like); isAlphanumeric(base) && strings.TrimFunc(like[n:], unicode.IsMark) == "" {
			return unicode.ToLower(base)
		}
	}
	return lower
}

func unleet(r rune) rune {
	if i := strings.IndexRune("01345789@$l", r); i >= 0 {
		return rune("oieastbgasi"[i])
	}
	return r
}

func marksOf(r rune) Marks {
	switch {
	case r < utf8.RuneSelf:
		return asciiMarks(byte(r))
	case isInvisible(r):
		return Invisible
	case r == '\u0085' || r == '\u2028' || r == '\u2029':
		return Line | Space
	case unicode.IsSpace(r) || r == '\u2800':
		return Space
	case strings.ContainsRune("。｡！？।؟", r):
		return Stop | Sentence
	case strings.ContainsRune("、،", r):
		return Comma
	case r == '【' || r == '】':
		return Square
	case r == 'ʼ' || unicode.Is(unicode.Quotation_Mark, r):
		return Quote
	case r == '•' || unicode.Is(unicode.Dash, r):
		return Dash
	}
	if plain := norm.NFKD.String(string(r)); plain[0] < utf8.RuneSelf {
		return asciiMarks(plain[0])
	}
	return Symbol
}

func isInvisible(r rune) bool {
	return r == utf8.RuneError ||
		unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
