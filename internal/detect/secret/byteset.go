package secret

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// byteSet is a character class. It takes all non-ASCII runes or none, except
// where it stands for one byte of a literal.
type byteSet [256]bool

const (
	digits  = "0123456789"
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

var (
	alphanumeric = setOf(letters + digits)
	base64Bytes  = setOf(letters + digits + "+/")
	urlSafeBytes = setOf(letters + digits + "-_")
	// blobBytes are those of base64 in either alphabet.
	blobBytes = setOf(letters + digits + "+/-_")
	// hostBytes continue a host's name, or show that it was part of a password.
	hostBytes = setOf(letters + digits + ".-_@")
	noBytes   = setOf("")
)

func setOf(members string) *byteSet {
	var s byteSet
	for i := range len(members) {
		s[members[i]] = true
	}
	return &s
}

// shared counts the bytes that are in both sets.
func (s *byteSet) shared(other *byteSet) int {
	n := 0
	for b, in := range s {
		if in && other[b] {
			n++
		}
	}
	return n
}

func (s *byteSet) size() int { return s.shared(s) }

// setPool hands out one copy of each set.
type setPool map[byteSet]*byteSet

func (p setPool) intern(s *byteSet) *byteSet {
	if p[*s] == nil {
		p[*s] = new(*s)
	}
	return p[*s]
}

// sequence returns a set for each byte that re matches, or nil if re is neither
// a literal nor a class.
func (p setPool) sequence(re *syntax.Regexp) []*byteSet {
	switch re.Op {
	case syntax.OpLiteral:
		var sets []*byteSet
		for _, b := range []byte(string(re.Rune)) {
			var s byteSet
			s[b] = true
			if re.Flags&syntax.FoldCase != 0 && b < utf8.RuneSelf {
				s[unicode.ToLower(rune(b))], s[unicode.ToUpper(rune(b))] = true, true
			}
			sets = append(sets, p.intern(&s))
		}
		return sets
	case syntax.OpCharClass:
		return []*byteSet{p.class(re.Rune)}
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return []*byteSet{p.class([]rune{0, '\n' - 1, '\n' + 1, unicode.MaxRune})}
	default:
		return nil
	}
}

func (p setPool) class(ranges []rune) *byteSet {
	var s byteSet
	for bounds := range slices.Chunk(ranges, 2) {
		last := min(bounds[1], utf8.RuneSelf-1)
		if bounds[1] == unicode.MaxRune {
			last = 0xff
		}
		for b := bounds[0]; b <= last; b++ {
			s[b] = true
		}
	}
	return p.intern(&s)
}
