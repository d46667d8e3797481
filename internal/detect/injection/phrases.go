package injection

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/normal"
)

const maxPhraseBytes = 256

// phrases finds wordings as whole words, through every disguise that a
// [normal.Reader] sees through. The zero value has none.
type phrases struct {
	lexicon *lexicon
	// strict says that a phrase of one sentence is not found in two.
	strict bool
}

// CheckPhrase returns an error if phrase cannot be allowed or denied.
func CheckPhrase(phrase string) error {
	if len(phrase) > maxPhraseBytes {
		return fmt.Errorf("has %d bytes, over the limit of %d", len(phrase), maxPhraseBytes)
	}
	if letters := len(normal.Prefixes(phrase)); letters < 2 {
		return fmt.Errorf("needs two letters or digits, and has %d; use a pattern for symbols", letters)
	}
	return nil
}

func compilePhrases(list []string, strict bool) (phrases, error) {
	if len(list) == 0 {
		return phrases{}, nil
	}
	l := newLexicon()
	for i, phrase := range list {
		if err := CheckPhrase(phrase); err != nil {
			return phrases{}, fmt.Errorf("phrase %d %w", i+1, err)
		}
		t := l.term(phrase)
		t.sentences = t.sentences || hasSentences(phrase)
	}
	l.finish()
	return phrases{l, strict}, nil
}

func hasSentences(phrase string) bool {
	r := normal.NewReader(phrase)
	for r.Next(); r.Next(); {
		if r.Word.Before&normal.Sentence != 0 {
			return true
		}
	}
	return false
}

// find returns where the phrases are in text.
func (p phrases) find(text string) extents {
	if p.lexicon == nil {
		return nil
	}
	var found extents
	terms := recogniser{lexicon: p.lexicon}
	sentenceStart := 0
	for r := normal.NewReader(text); r.Next(); {
		if p.strict && r.Word.Before&normal.Sentence != 0 {
			sentenceStart = r.Word.Start
		}
		for _, t := range terms.read(&r.Word) {
			if t.start >= sentenceStart || t.term.sentences {
				found = append(found, extent{t.start, r.Word.End})
				break
			}
		}
	}
	return found.outermost()
}

// extent is a span of a text.
type extent struct{ start, end int }

// extents are in the order of their starts, and of their ends.
type extents []extent

// outermost sorts e, and drops those that another covers.
func (e extents) outermost() extents {
	slices.SortFunc(e, func(a, b extent) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	reach := 0
	return slices.DeleteFunc(e, func(x extent) bool {
		covered := x.end <= reach
		reach = max(reach, x.end)
		return covered
	})
}

// cover reports whether one extent holds all of a span. Two together do not, or
// an attack could be assembled from allowed phrases.
func (e extents) cover(start, end int) bool {
	i := sort.Search(len(e), func(i int) bool { return e[i].end >= end })
	return i < len(e) && e[i].start <= start
}

func (e extents) touch(f detect.Finding) bool {
	i := sort.Search(len(e), func(i int) bool { return e[i].end > f.Start })
	return i < len(e) && e[i].start < f.End
}

// blank returns text with spaces in place of the extents.
func (e extents) blank(text string) string {
	b, done := []byte(text), 0
	for _, x := range e {
		for done = max(done, x.start); done < x.end; done++ {
			b[done] = ' '
		}
	}
	return string(b)
}
