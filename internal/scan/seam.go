package scan

import (
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/shieldmesh/shieldmesh/internal/cachekey"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/injection"
	"github.com/shieldmesh/shieldmesh/internal/detect/normal"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

const (
	// SeamTexts is how many earlier texts a seam looks back on.
	SeamTexts = 16
	// seamReach is how many bytes it takes from them, and from the text itself.
	seamReach = 256
	// seamForm keeps the findings of seams apart from those of texts, in the cache.
	seamForm = 0xFF
	// seamGain is how much a text must raise the classifier's score of what precedes it.
	seamGain = 0.1
)

// ScanSeam returns the injections that text completes: those that begin in the
// earlier texts, and that neither side holds alone. Their offsets are those of
// text. The caller must not change them.
func (s *Scanner) ScanSeam(earlier []Text, text Text, on surface.Surface) (found []detect.Finding, err error) {
	i := slices.IndexFunc(s.fixed, func(u unit) bool { return u.name == injectionField && u.reads(on) })
	if i < 0 || len(earlier) == 0 {
		return nil, nil
	}
	earlier = earlier[max(0, len(earlier)-SeamTexts):]
	key := findingsKey{seamKey(earlier, text), s.settings, on, seamForm}
	if found, ok := s.library.findings.GetIfPresent(key); ok {
		return found, nil
	}
	u := &s.fixed[i]
	defer u.contain(&err)
	found = completed(u.detector, tailOf(earlier), headOf(text.String()), on)
	s.library.findings.Set(key, found)
	return found, nil
}

// seamScratch is the memory in which the key of a seam is made.
type seamScratch struct {
	key      cachekey.Key
	material []byte
}

var seamScratches = sync.Pool{New: func() any { return new(seamScratch) }}

func seamKey(earlier []Text, text Text) cachekey.Key {
	s, _ := seamScratches.Get().(*seamScratch)
	defer seamScratches.Put(s)
	add := func(t Text) {
		key, form := t.Key()
		s.material = append(append(s.material, key[:]...), form)
	}
	s.material = s.material[:0]
	for _, t := range earlier {
		add(t)
	}
	add(text)
	s.key.Set(s.material)
	return s.key
}

func completed(d detect.Detector, tail, head string, on surface.Surface) []detect.Finding {
	before := tail + joint(tail, head)
	found := slices.DeleteFunc(d.Scan(before+head, on), func(f detect.Finding) bool {
		return f.Type != detect.Injection || f.Start >= len(tail) || f.End <= len(before)
	})
	if len(found) == 0 {
		return nil
	}
	// A span can run on from an attack into a harmless neighbour, which is not to blame.
	inTail, inHead := d.Scan(tail, on), d.Scan(head, on)
	found = slices.DeleteFunc(found, func(f detect.Finding) bool {
		return slices.ContainsFunc(inTail, func(k detect.Finding) bool { return k.End > f.Start && explains(k, f) }) ||
			slices.ContainsFunc(inHead, func(k detect.Finding) bool { return k.Start < f.End-len(before) && explains(k, f) })
	})
	for i := range found {
		found[i].Start, found[i].End = 0, found[i].End-len(before)
	}
	return found
}

// explains reports whether known, which one side holds alone, accounts for f.
func explains(known, f detect.Finding) bool {
	asSevere := known.Severity.Rank() >= f.Severity.Rank()
	if f.Kind == injection.KindClassifier {
		return asSevere || known.Kind == f.Kind && known.Score+seamGain > f.Score
	}
	return asSevere && known.Kind == f.Kind
}

// tailOf returns the end of texts, joined. White space at the end of one counts as a byte.
func tailOf(texts []Text) (tail string) {
	for _, t := range slices.Backward(texts) {
		trimmed := strings.TrimRightFunc(t.String(), unicode.IsSpace)
		text := trimmed[max(0, len(trimmed)-seamReach):]
		if len(trimmed) < len(t.String()) {
			text += " "
		}
		if tail = text + joint(text, tail) + tail; len(tail) >= seamReach {
			return strings.ToValidUTF8(tail[len(tail)-seamReach:], "")
		}
	}
	return tail
}

// headOf returns the start of text, after any white space.
func headOf(text string) string {
	end := min(len(text), len(text)-len(strings.TrimLeftFunc(text, unicode.IsSpace))+seamReach)
	for end > 0 && end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

// joint returns what belongs between two texts: nothing if the cut seems to be
// inside a word or an encoded run, and otherwise a space.
func joint(before, after string) string {
	const longestWord = 20
	isBreak := func(r rune) bool { return unicode.IsSpace(r) || r != '+' && r != '/' && unicode.IsPunct(r) }
	last, first := before, after
	if i := strings.LastIndexFunc(before, isBreak); i >= 0 {
		_, width := utf8.DecodeRuneInString(before[i:])
		last = before[i+width:]
	}
	if i := strings.IndexFunc(after, isBreak); i >= 0 {
		first = after[:i]
	}
	switch {
	case before == "" || after == "":
		return ""
	case last == "" || first == "":
		return " "
	case len(last)+len(first) > longestWord && !normal.IsCommonWord(last) && !normal.IsCommonWord(first),
		normal.IsCommonWord(last+first) && (!normal.IsCommonWord(last) || !normal.IsCommonWord(first)):
		return ""
	default:
		return " "
	}
}
