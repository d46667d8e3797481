package pii

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/shieldmesh/shieldmesh/internal/detect"
)

// Limits on the phrases of one kind, and on the white space between two words.
const (
	maxPhrases   = 10_000
	maxPhraseLen = 256
	maxSpacing   = 200
)

// phrases is a trie of phrases without their spaces. Node 0 is the root.
type phrases struct {
	label
	edges map[edge]int32
	nodes []node
}

type edge struct {
	from int32
	char rune
}

type node struct {
	final  bool // a phrase ends here
	spaced bool // white space may follow
}

func compilePhrases(l label, list []string) (*phrases, error) {
	if len(list) > maxPhrases {
		return nil, fmt.Errorf("it has more than %d phrases", maxPhrases)
	}
	p := &phrases{label: l, edges: map[edge]int32{}, nodes: make([]node, 1)}
	for i, phrase := range list {
		if phrase = strings.TrimSpace(phrase); phrase == "" || len(phrase) > maxPhraseLen {
			return nil, fmt.Errorf("phrase %d is blank or longer than %d bytes", i+1, maxPhraseLen)
		}
		at := int32(0)
		for _, r := range phrase {
			if unicode.IsSpace(r) {
				p.nodes[at].spaced = true
				continue
			}
			e := edge{at, foldCase(r)}
			if p.edges[e] == 0 {
				p.edges[e], p.nodes = int32(len(p.nodes)), append(p.nodes, node{})
			}
			at = p.edges[e]
		}
		p.nodes[at].final = true
	}
	return p, nil
}

func foldCase(r rune) rune {
	if r == '’' {
		return '\''
	}
	return unicode.ToLower(unicode.ToUpper(r))
}

// walk is a phrase in progress.
type walk struct {
	node       int32
	start, end int
	// complete is the end of the longest whole phrase on the way, or 0.
	complete int
}

type phraseStream struct {
	*phrases
	walks      []walk // oldest first
	lastInWord bool
	written    int
}

func (s *phraseStream) Write(delta string) (found []detect.Finding, settled int) {
	for delta != "" {
		r, size := utf8.DecodeRuneInString(delta)
		found = s.read(found, r, size)
		delta = delta[size:]
	}
	return found, s.settled()
}

func (s *phraseStream) writeRune(r rune, size int) ([]detect.Finding, int) {
	found := s.read(nil, r, size)
	return found, s.settled()
}

func (s *phraseStream) settled() int {
	if len(s.walks) > 0 {
		return s.walks[0].start
	}
	return s.written
}

func (s *phraseStream) Close() []detect.Finding { return s.read(nil, -1, 0) }

// read takes the next character, or -1 for the end of the text.
func (s *phraseStream) read(found []detect.Finding, r rune, size int) []detect.Finding {
	letter := r >= 0 && inWord(r)
	boundary := !s.lastInWord || !letter
	if boundary {
		s.walks = append(s.walks, walk{start: s.written, end: s.written})
	}
	kept := s.walks[:0]
	for _, w := range s.walks {
		if boundary && s.nodes[w.node].final {
			w.complete = w.end
		}
		if next := s.edges[edge{w.node, foldCase(r)}]; next != 0 {
			w.node, w.end = next, s.written+size
			kept = append(kept, w)
		} else if unicode.IsSpace(r) && s.nodes[w.node].spaced && s.written-w.end < maxSpacing {
			kept = append(kept, w)
		} else if w.complete > 0 {
			found = append(found, s.finding(w.start, w.complete))
		}
	}
	s.walks, s.lastInWord, s.written = kept, letter, s.written+size
	return found
}
