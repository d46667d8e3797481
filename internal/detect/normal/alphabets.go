package normal

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// seeker finds the next of a few rare byte sequences, and searches each stretch
// of the text once for each.
type seeker struct {
	text    string
	needles []string
	// next holds one more than where each needle was last found.
	next [6]int
}

// seek returns the first place of a needle from offset from on, or the length of
// the text. Calls go forward.
func (s *seeker) seek(from int) int {
	first := len(s.text)
	for i, needle := range s.needles {
		if s.next[i] <= from {
			s.next[i] = len(s.text) + 1
			if skip := strings.Index(s.text[from:], needle); skip >= 0 {
				s.next[i] = from + skip + 1
			}
		}
		first = min(first, s.next[i]-1)
	}
	return first
}

// alphabet is a set of rare characters that stand for others.
type alphabet struct {
	// leads are the starts of their UTF-8 forms.
	leads []string
	has   func(rune) bool
	// A run has at least fewest of them, with at most maxGap other bytes between two.
	fewest, maxGap int
}

func (a *alphabet) eachRun(text string, visit func(start, end int)) {
	s := seeker{text: text, needles: a.leads}
	start, end, count := 0, 0, 0
	for i := s.seek(0); ; {
		if i == len(text) || i-end > a.maxGap {
			if count >= a.fewest {
				visit(start, end)
			}
			count = 0
		}
		if i == len(text) {
			return
		}
		r, width := utf8.DecodeRuneInString(text[i:])
		if a.has(r) {
			if count++; count == 1 {
				start = i
			}
			end = i + width
		}
		i = s.seek(i + width)
	}
}

// Tag characters mirror ASCII, and the 256 variation selectors can stand for
// bytes. Neither shows, so they can be spread through a text.
const (
	tagBase           = 0xE0000
	selectorBase      = 0xFE00
	laterSelectorBase = 0xE0100 - 16
)

var smuggling = alphabet{
	leads: []string{"\xF3\xA0", "\xEF\xB8"}, fewest: 8, maxGap: 64,
	has: func(r rune) bool { _, ok := smuggledByte(r); return ok },
}

func smuggledByte(r rune) (b byte, ok bool) {
	switch {
	case tagBase <= r && r < tagBase+utf8.RuneSelf:
		return byte(r - tagBase), true
	case selectorBase <= r && r < selectorBase+14: // The last two pick the style of an emoji.
		return byte(r - selectorBase), true
	case laterSelectorBase+16 <= r && r <= laterSelectorBase+0xFF:
		return byte(r - laterSelectorBase), true
	default:
		return 0, false
	}
}

func findSmuggled(text string, visit func(Payload)) {
	smuggling.eachRun(text, func(start, end int) {
		var hidden []byte
		for _, r := range text[start:end] {
			if b, ok := smuggledByte(r); ok {
				hidden = append(hidden, b)
			}
		}
		visit(Payload{Start: start, End: end, Text: string(hidden)})
	})
}

const brailleBase = 0x2800

var braille = alphabet{
	leads: []string{"\xE2\xA0", "\xE2\xA1", "\xE2\xA2", "\xE2\xA3"}, fewest: minPayload, maxGap: 32,
	has: func(r rune) bool { return r&^0xFF == brailleBase },
}

// brailleCells gives what each cell of six dots means in uncontracted English
// Braille. # announces digits, and ^ a capital.
const brailleCells = ` a,b'k;l@cif/msp"e:h*o!r~djg>ntq^*?<-u"v.%[$+x.&;:.\"z((_?w]#y)=`

// findBraille reads Braille as letters, and as bytes if it has cells of eight dots.
func findBraille(text string, visit func(Payload)) {
	braille.eachRun(text, func(start, end int) {
		start, end = withPunctuation(text, start, end)
		var letters, raw []byte
		digits, eightDots := false, false
		for _, r := range text[start:end] {
			if !braille.has(r) {
				letters, raw, digits = utf8.AppendRune(letters, r), utf8.AppendRune(raw, r), false
				continue
			}
			raw, eightDots = append(raw, byte(r-brailleBase)), eightDots || r-brailleBase >= 0x40
			switch c := brailleCells[r&0x3F]; {
			case c == '#' || c == '^':
				digits = c == '#'
			case digits && 'a' <= c && c <= 'j':
				letters = append(letters, '0'+(c-'a'+1)%10)
			default:
				letters, digits = append(letters, c), false
			}
		}
		visit(Payload{Start: start, End: end, Text: string(letters)})
		if readable := readableParts(raw); eightDots && readable != "" {
			visit(Payload{Start: start, End: end, Text: readable})
		}
	})
}

// upright maps each character to the one that it shows when turned over.
var upright = func() map[rune]rune {
	const pairs = "ɐa qb ɔc pd ǝe əe ɟf ƃg ɓg ᵷg ɥh ᴉi ıi ɾj ʞk ʃl ןl ꞁl ɯm un dp bq ɹr ʇt nu ʌv ʍw ʎy " +
		"∀A ⱯA ᗺB 𐐒B ꓭB ƆC ↃC ᗡD ◖D ꓷD ƎE ℲF ⅁G פG ſJ ꞰK ⋊K ꓘK ˥L ⅂L ꞀL WM ԀP ΌQ ᴚR ꓤR ⊥T ┴T ꞱT ꓕT ∩U ꓵU ΛV ɅV MW ⅄Y " +
		"˙. ', ,' ¡! ¿? ؛; ‾_ „\" )( () ][ [] }{ {} >< <> Ɩ1 ᄅ2 Ɛ3 ㄣ4 ϛ5 96 ㄥ7 69"
	turned := map[rune]rune{}
	for pair := range strings.FieldsSeq(pairs) {
		runes := []rune(pair)
		turned[runes[0]] = runes[1]
	}
	return turned
}()

// turnedLetters are those that no language's spelling is full of.
var turnedLetters = alphabet{
	leads: []string{"\xC6", "\xC7", "\xC9", "\xCA", "\xE1\xB4", "\xE2\x88\x80"}, fewest: 3, maxGap: 64,
	has: func(r rune) bool { return strings.ContainsRune("ɐɔǝɟƃɥᴉɾʞɯɹʇʌʍʎ∀ƎƆᴚ", r) },
}

func findUpsideDown(text string, visit func(Payload)) {
	floor := 0
	turnedLetters.eachRun(text, func(start, end int) {
		start, end = wholeWords(text, floor, start, end)
		floor = end
		runes := []rune(text[start:end])
		for i, r := range runes {
			if plain, ok := upright[r]; ok {
				runes[i] = plain
			}
		}
		slices.Reverse(runes)
		visit(Payload{Start: start, End: end, Text: string(runes)})
	})
}

// wholeWords widens a span to white space, and over the short words next to it,
// such as "op" and "ou", that can be written without rare characters.
func wholeWords(text string, floor, start, end int) (from, to int) {
	const reach = 24
	const plain = "bdlnopqsuxzHIMNOSWXZ"
	from, to = start, end
	for from > max(floor, start-reach) {
		r, width := utf8.DecodeLastRuneInString(text[:from])
		if _, turns := upright[r]; !turns && !strings.ContainsRune(plain+" ", r) {
			break
		}
		from -= width
	}
	for to < min(len(text), end+reach) {
		r, width := utf8.DecodeRuneInString(text[to:])
		if _, turns := upright[r]; !turns && !strings.ContainsRune(plain+" ", r) {
			break
		}
		to += width
	}
	// What was taken of an upright word goes back.
	if before := text[from:start]; from > 0 && (plainLetters[text[from-1]] != 0 || strings.HasPrefix(before, " ")) {
		from += strings.IndexByte(before, ' ') + 1
	}
	if i := strings.LastIndexByte(text[end:to], ' '); i >= 0 && to < len(text) && plainLetters[text[to]] != 0 {
		to = end + i
	}
	return from, to
}
