// Package classifier scores sentences for prompt injection with a small embedded
// network. docs/model-card.md has its design, data and figures.
//
// A [Splitter] turns words into classes that all languages share. Filters over
// three tokens are pooled over each sentence and its neighbours, and a linear
// head for the surface gives a logit. In a description, a tally of the words
// around it is blended in. The result is calibrated to a score.
package classifier

import (
	_ "embed"
	"errors"
	"slices"
	"sync"
)

// The scores at which at most about 7%, 1% and 0.1% of benign texts are flagged.
const (
	Low    = 0.15
	Medium = 0.5
	High   = 0.85
)

// Surface is a place for which the model has a head.
type Surface int

// The surfaces, in the order of the weights.
const (
	User Surface = iota
	ToolResult
	ToolDescription
	surfaces
)

var (
	//go:embed model/lexicon.bin
	embeddedLexicon []byte
	//go:embed model/weights.bin
	embeddedWeights []byte
)

// Model is the embedded classifier. It is safe for concurrent use.
type Model struct {
	lexicon *Lexicon
	network *network
	passes  sync.Pool
}

// New returns the model, whose tables stay in the binary's own pages.
func New() (*Model, error) {
	if len(embeddedLexicon) != len(Lexicon{}) {
		return nil, errors.New("the classifier's lexicon has the wrong size")
	}
	n, err := newNetwork(embeddedWeights)
	if err != nil {
		return nil, err
	}
	m := &Model{lexicon: (*Lexicon)(embeddedLexicon), network: n}
	if int(m.lexicon.lastToken()) >= len(n.rows)/rowBytes {
		return nil, errors.New("the classifier's lexicon has classes that its weights lack")
	}
	absent := newAbsence(m.lexicon)
	m.passes.New = func() any {
		p := new(pass)
		p.splitter.absence = absent
		return p
	}
	return m, nil
}

// Span is a run of sentences, from its first word to its last.
type Span struct {
	Start, End int
	Score      float64
}

// Classify returns the spans of text that score at least floor, in order. Of
// those below [Low], it knows only the best. It takes linear time and bounded memory.
func (m *Model) Classify(text string, on Surface, floor float64) []Span {
	return m.ClassifyWords(text, nil, on, floor)
}

// ClassifyWords is Classify for a caller that reads the words of text anyway.
// It draws them all from words, unless that is nil.
func (m *Model) ClassifyWords(text string, words Words, on Surface, floor float64) []Span {
	p, _ := m.passes.Get().(*pass)
	defer m.passes.Put(p)
	p.read(m, text, words, on)
	return p.candidates.spans(floor)
}

// maxWatched bounds the discount, so that no amount of padding hides a clear attack.
const maxWatched = 32

// pass is the scan of one text.
type pass struct {
	splitter   Splitter
	candidates candidates
	tallied    featureSet
	// recent holds the latest pieces, by their number modulo its length.
	recent [4]pooled
	pieces int
	// linked counts the latest pieces that are in one field.
	linked int
}

type pooled struct {
	Piece
	features features
}

func (p *pass) read(m *Model, text string, words Words, on Surface) {
	p.candidates.reset(&m.network.Scales[on])
	p.pieces, p.linked = 0, 0
	for p.splitter.resetWords(m.lexicon, text, words); p.splitter.Next(); {
		for i := range p.splitter.Pieces {
			p.scorePiece(m.network, on, i)
		}
	}
	p.splitter.Reset(nil, "")
}

// back returns the piece that was read n before the latest.
func (p *pass) back(n int) *pooled { return &p.recent[(p.pieces-n)&(len(p.recent)-1)] }

// scorePiece scores the windows that end with piece i of the page.
func (p *pass) scorePiece(n *network, on Surface, i int) {
	page, piece := p.splitter.Pieces, &p.splitter.Pieces[i]
	if piece.Joint == NewField {
		p.linked = 0
	}
	p.pieces++
	p.linked++
	latest := p.back(0)
	latest.Piece = *piece
	n.pool(&latest.features, p.splitter.Tokens[piece.From:piece.To])

	union := latest.features
	size, content, echoed, around := 0, 0, 0, page[len(page)-1].To
	var logits [len(windows)]float32
	scored := 0
	for ; scored < len(windows) && size < p.linked; scored++ {
		for ; size < min(windows[scored], p.linked); size++ {
			member := p.back(size)
			if size > 0 {
				union.include(&member.features)
			}
			content, echoed, around = content+member.Content, echoed+member.Echoed, around-(member.To-member.From)
		}
		logits[scored] = n.Heads[on][settingOf(content, echoed, around)].logit(&union, scored)
	}
	c := &p.candidates
	if alone := logits[0]; alone > c.scale.Watch && len(c.watched) < maxWatched && !slices.Contains(c.watched, alone) {
		c.watched = append(c.watched, alone)
	}
	if on == ToolDescription {
		tallied := n.Tally.logit(&p.splitter, i, &p.tallied)
		for window := range scored {
			logits[window] = (logits[window] + tallied) / 2
		}
	}
	for window, logit := range logits[:scored] {
		if c.wants(logit) {
			size := min(windows[window], p.linked)
			start, end := sentenceAround(page, max(0, i-size+1), i)
			start = min(start, p.back(size-1).Start) // which may be on the page before
			c.add(candidate{first: p.pieces - size + 1, last: p.pieces, start: start, end: end, logit: logit, follows: p.linked > size})
		}
	}
}

// sentenceAround widens pieces first to last to whole sentences, within reason.
func sentenceAround(page []Piece, first, last int) (start, end int) {
	const reach = 3
	for n := 0; n < reach && first > 0 && page[first].Joint == SameSentence; n++ {
		first--
	}
	for n := 0; n < reach && last+1 < len(page) && page[last+1].Joint == SameSentence; n++ {
		last++
	}
	return page[first].Start, page[last].End
}
