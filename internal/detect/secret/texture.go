package secret

import "strings"

// judged is how much of a value decides whether it is a secret.
const judged = 96

// followers lists, for each letter, those that often follow it in English words
// and in identifiers. A third of random pairs are among them.
var followers = [26]string{
	"bcdgilmnprstuvy", "aeilou", "acehiklortu", "adeilosu", "acdefglmnpqrstvx", "aefiloru",
	"einors", "aeiot", "acdefglmnoprstvz", "", "ei", "adeilostuy",
	"aeiopsu", "acdefginostuv", "bcdklmnoprstuvw", "aeiloprstu", "u", "adegimnorstuvy",
	"acehiopstuy", "aehiloprstuy", "abceilmnprst", "aei", "ahir", "pt",
	"ps", "e",
}

// pair classifies two neighbouring bytes.
type pair uint8

const (
	smoothPair pair = 1 << iota // usual in a word
	roughPair                   // unusual in a word
)

var pairs = func() (table [128][128]pair) {
	for _, a := range []byte(letters + digits) {
		for _, b := range []byte(letters + digits) {
			switch aDigit, bDigit := a <= '9', b <= '9'; {
			case aDigit && bDigit, a >= 'a' && !bDigit && b <= 'Z': // 2026, camelCase
			case aDigit || bDigit || strings.IndexByte(followers[a|0x20-'a'], b|0x20) < 0:
				table[a][b] = roughPair
			default:
				table[a][b] = smoothPair
			}
		}
	}
	return table
}()

// texture says how much the start of a value looks like words, and how much like
// chance. Unlike entropy, it tells a short hex key from a long identifier.
type texture struct {
	smooth, rough int
	// monotonous is set if there are too few different bytes for a random value.
	monotonous bool
	counts     [128]uint8
}

// measure fills in t. Bytes that are not ASCII count as punctuation.
func (t *texture) measure(value string) {
	value = value[:min(len(value), judged)]
	var smooth, rough, distinct int
	var before, most uint8
	for i := range len(value) {
		b := min(value[i], 127)
		p := pairs[before][b]
		smooth, rough, before = smooth+int(p&smoothPair), rough+int(p/roughPair), b
		n := t.counts[b]
		t.counts[b], distinct, most = n+1, distinct+int((n-1)>>7), max(most, n+1)
	}
	t.smooth, t.rough = smooth, rough
	t.monotonous = distinct < min(len(value)/3, 5) || len(value) >= 12 && 2*int(most) > len(value)
}

// has reports whether the value holds any of the given ASCII bytes.
func (t *texture) has(members string) bool {
	for i := range len(members) {
		if t.counts[members[i]] > 0 {
			return true
		}
	}
	return false
}

// random reports whether the value has n rough pairs, and twice as many as smooth ones.
func (t *texture) random(n int) bool { return t.rough >= n && t.rough > 2*t.smooth }

// wordList finds any of a few ASCII words, in any case. They are indexed by
// their first two bytes.
type wordList [256][]string

func newWordList(words ...string) *wordList {
	var l wordList
	for _, word := range words {
		l[wordIndex(word)] = append(l[wordIndex(word)], word)
	}
	return &l
}

func wordIndex(s string) uint8 { return (s[0]|0x20)*29 + (s[1] | 0x20) }

// in reports whether the start of value holds one of the words.
func (l *wordList) in(value string) bool {
	for rest := value[:min(len(value), judged)]; len(rest) > 1; rest = rest[1:] {
		for _, word := range l[wordIndex(rest)] {
			if len(word) <= len(rest) && strings.EqualFold(rest[:len(word)], word) {
				return true
			}
		}
	}
	return false
}
