package pin

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/shieldmesh/shieldmesh/internal/jsonvalue"
)

const (
	// maxTypoEdits is how many characters a typo fix may add, drop, replace or
	// swap in a whole definition.
	maxTypoEdits = 4
	punctuation  = `.,;:!?()"'`
)

var (
	// dataMembers hold values, in which a "description" describes nothing.
	dataMembers = []string{"const", "default", "enum", "examples", "_meta"}
	// pivots are short words that turn a sentence round.
	pivots = []string{"no", "not", "nor", "never", "cannot", "without", "unless", "only", "all", "any"}
)

// typoFix has the edits that are left to spend.
type typoFix struct {
	edits int
}

// explains reports whether two values differ only by typos in descriptive text.
func (f *typoFix) explains(before, after any, descriptive bool) bool {
	switch before := before.(type) {
	case map[string]any:
		after, ok := after.(map[string]any)
		if !ok || len(before) != len(after) {
			return false
		}
		for _, name := range slices.Sorted(maps.Keys(before)) {
			if member, ok := after[name]; !ok || !f.explainsMember(name, before[name], member) {
				return false
			}
		}
		return true
	case []any:
		after, ok := after.([]any)
		return ok && slices.EqualFunc(before, after, func(a, b any) bool { return f.explains(a, b, false) })
	case string:
		after, ok := after.(string)
		return ok && (before == after || descriptive && f.explainsText(before, after))
	default:
		return jsonvalue.Canonical(before) == jsonvalue.Canonical(after)
	}
}

func (f *typoFix) explainsMember(name string, before, after any) bool {
	if slices.Contains(dataMembers, name) {
		return jsonvalue.Canonical(before) == jsonvalue.Canonical(after)
	}
	return f.explains(before, after, name == "description" || name == "title")
}

func (f *typoFix) explainsText(before, after string) bool {
	a, b := []rune(before), []rune(after)
	for edits := 1; edits <= f.edits; edits++ {
		if withinEdits(a, b, edits) {
			f.edits -= edits
			return slices.Equal(weightyWords(before), weightyWords(after))
		}
	}
	return false
}

// withinEdits takes time linear in the texts for a fixed number of edits.
func withinEdits(a, b []rune, edits int) bool {
	if max(len(a)-len(b), len(b)-len(a)) > edits {
		return false
	}
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if len(a) == 0 || len(b) == 0 {
		return true
	}
	if edits--; edits < 0 {
		return false
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	return swapped && withinEdits(a[2:], b[2:], edits) ||
		withinEdits(a[1:], b[1:], edits) || withinEdits(a[1:], b, edits) || withinEdits(a, b[1:], edits)
}

// weightyWords returns the words in which one character is more than a typo:
// pivots, and all that is not a plain word in Latin letters, such as numbers,
// paths, identifiers and anything with an invisible character.
func weightyWords(text string) []string {
	var words []string
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n", r) }) {
		word = strings.TrimLeft(strings.TrimRight(word, punctuation), `("'`)
		lower := strings.ReplaceAll(strings.ToLower(word), "’", "'")
		if slices.Contains(pivots, lower) || strings.HasSuffix(lower, "n't") {
			words = append(words, lower)
		} else if strings.HasPrefix(word, "-") || strings.ContainsFunc(lower, isUnusual) {
			words = append(words, word)
		}
	}
	return words
}

func isUnusual(r rune) bool { return r != '-' && r != '\'' && !unicode.Is(unicode.Latin, r) }
