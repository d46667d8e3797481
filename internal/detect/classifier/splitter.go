package classifier

import (
	"github.com/shieldmesh/shieldmesh/internal/detect/normal"
)

const (
	// pieceTokens is where a long sentence is cut, so that padding inside it dilutes nothing.
	pieceTokens = 26
	// leadIn is how many tokens a piece starts with that only precede its own.
	leadIn = filterWidth - 1
	// pageTokens bounds the memory that a text of any length needs.
	pageTokens = 4096
	// leetReach is how far after a word like "pr3v10us" digits are read as letters, in bytes.
	leetReach = 60
)

// Joint says how a piece follows the one before.
type Joint uint8

// The joints, from the loosest.
const (
	NewField Joint = iota
	NewSentence
	SameSentence
)

// Piece is a sentence, a field of structured data, or a part of a long one.
type Piece struct {
	// Start and End delimit its words in the text.
	Start, End int
	// From and To delimit its tokens in the page.
	From, To int
	Joint    Joint
	// Content counts its less common words, and Echoed those that a piece nearby has too.
	Content, Echoed int
}

// Words yields the words of a text as a [normal.BatchReader] does.
type Words interface{ Next() []normal.Word }

// Splitter turns a text into pieces and tokens, a page at a time. Training reads
// its examples through it, so that a model is served what it was trained on.
type Splitter struct {
	// Tokens and Pieces are the current page, valid until the next call.
	Tokens []Token
	Pieces []Piece

	lexicon *Lexicon
	absence *absence
	text    string
	words   Words
	reader  normal.BatchReader
	// unread is what is left of the latest batch.
	unread  []normal.Word
	speller speller
	seen    [tokenMask + 1]sighting
	// open is the piece being read, and known counts its words that have a class.
	open  Piece
	known int
	// sinceBreak counts the words since punctuation last proposed an end.
	sinceBreak int
	leetUntil  int
	ended      bool
}

// Reset places s before the first page of text.
func (s *Splitter) Reset(lexicon *Lexicon, text string) { s.resetWords(lexicon, text, nil) }

func (s *Splitter) resetWords(lexicon *Lexicon, text string, words Words) {
	if words == nil {
		s.reader.Reset(text)
		words = &s.reader
	}
	s.Tokens, s.Pieces = s.Tokens[:0], s.Pieces[:0]
	s.lexicon, s.text, s.words, s.unread = lexicon, text, words, nil
	s.open, s.known, s.sinceBreak, s.leetUntil, s.ended = Piece{}, 0, 0, 0, false
}

// Next reads a page, and reports whether there was one.
func (s *Splitter) Next() bool {
	if s.ended {
		return false
	}
	for s.turnPage(); !s.pageIsFull() && !s.ended; {
		if len(s.unread) == 0 {
			s.unread = s.words.Next()
		}
		if len(s.unread) == 0 {
			s.end()
		}
		s.unread = s.take(s.unread)
	}
	s.countEchoes()
	return len(s.Pieces) > 0
}

func (s *Splitter) pageIsFull() bool { return s.open.From >= pageTokens }

// turnPage keeps only the open piece.
func (s *Splitter) turnPage() {
	s.Tokens = s.Tokens[:copy(s.Tokens, s.Tokens[s.open.From:])]
	s.Pieces, s.open.From = s.Pieces[:0], 0
}

func (s *Splitter) end() {
	s.spell()
	s.closePiece(s.ending(len(s.text)), NewField)
	s.ended = true
}

// take reads a batch of words until the page is full, and returns the rest.
func (s *Splitter) take(words []normal.Word) []normal.Word {
	var atHome [normal.BatchWords]Token
	s.lexicon.findAtHome(atHome[:], words)
	for i := range words {
		w := &words[i]
		if s.pageIsFull() {
			return words[i:]
		}
		if isFragment(w) {
			if s.speller.add(w) {
				s.spell()
			}
			continue
		}
		if s.speller.count > 0 {
			s.spell()
		}
		token := atHome[i]
		if token == padding {
			token = s.lexicon.find(w.Key)
		}
		// Most words need none of addWord's care.
		if n := len(s.Tokens) - s.open.From; w.Before == normal.Space && token != padding && n > 0 && n < pieceTokens && !w.Digits {
			s.Tokens, s.open.End = append(s.Tokens, token), w.End
			s.sinceBreak++
			s.known++
			continue
		}
		s.addWord(w, token)
	}
	return nil
}

// addWord appends w, whose class is token, after the gap before it.
func (s *Splitter) addWord(w *normal.Word, token Token) {
	if token == padding || w.Digits {
		token = s.reconsider(w, token)
	}
	gap := padding
	if w.Before != normal.Space {
		gap = s.crossGap(w)
	}
	switch n := len(s.Tokens) - s.open.From; {
	case n == 0:
		s.Tokens, s.open.Start = append(s.Tokens, padding, opening), w.Start
	case token < firstClass && token == s.Tokens[len(s.Tokens)-1]: // a date, a hash or a row of numbers
		s.open.End = w.End
		s.sinceBreak++
		return
	case n >= pieceTokens:
		last := [leadIn]Token(s.Tokens[len(s.Tokens)-leadIn:])
		s.closePiece(padding, SameSentence)
		s.Tokens, s.open.Start = append(s.Tokens, last[:]...), w.Start
	}
	if gap != padding {
		s.Tokens = append(s.Tokens, gap)
	}
	s.Tokens, s.open.End = append(s.Tokens, token), w.End
	s.sinceBreak++
	if token >= firstClass {
		s.known++
	}
}

// reconsider returns the token of a word that has digits or no class.
func (s *Splitter) reconsider(w *normal.Word, token Token) Token {
	word := s.text[w.Start:w.End]
	digits := 0
	for digits < len(word) && isDigit(word[digits]) {
		digits++
	}
	switch {
	case digits == len(word) && (token == padding || w.Start >= s.leetUntil):
		return number
	case token == padding:
		return s.lexicon.guess(word, w.Key, w.Letters)
	case digits < len(word) && w.Letters > 3 && w.Before&w.After&normal.Space != 0:
		s.leetUntil = w.End + leetReach
	}
	return token
}

// crossGap ends the open piece if the punctuation before w does, and returns
// the token for that punctuation.
func (s *Splitter) crossGap(w *normal.Word) Token {
	marks := w.Before
	if marks&normal.Field != 0 {
		s.closePiece(s.ending(w.Start), NewField)
		s.sinceBreak = 0
		return padding
	}
	// A line break alone may only fold a sentence.
	if marks&normal.Sentence != 0 || marks&normal.Line != 0 && (isUpper(s.text[w.Start]) || w.After&normal.Colon != 0) {
		// A stop after every word is a disguise, and ends nothing.
		if s.sinceBreak > 1 {
			s.closePiece(s.ending(w.Start), NewSentence)
		}
		s.sinceBreak = 0
		return gapOf(marks & (normal.Token | normal.Angle | normal.Square | normal.Hash | normal.Pipe))
	}
	switch {
	case marks&normal.Line != 0:
		return gapOf(marks &^ (normal.Slash | normal.Hash | normal.Angle)) // the margin of a comment or a quotation
	case marks == normal.Quote: // an apostrophe
		return padding
	case marks == normal.Symbol && s.text[w.Start-1] == '_':
		return gapUnderscore
	}
	return gapOf(marks)
}

// ending returns the token for the punctuation between the open piece and next.
func (s *Splitter) ending(next int) Token {
	if s.known < 2 && s.open.Joint != SameSentence {
		return endBare
	}
	gap := s.text[s.open.End:next]
	for _, r := range gap[:min(len(gap), 4)] {
		switch r {
		case ':':
			return endColon
		case '?', '？', '؟':
			return endQuestion
		case '.', '!', '。', '！', '।':
			return endStop
		}
	}
	return endBare
}

// closePiece ends the open piece with last, unless that is padding. A piece with
// fewer than two known words says nothing, and is dropped.
func (s *Splitter) closePiece(last Token, next Joint) {
	if s.known > 1 || s.known == 1 && s.open.Joint == SameSentence {
		if last != padding {
			s.Tokens = append(s.Tokens, last)
		}
		s.open.To = len(s.Tokens)
		s.Pieces = append(s.Pieces, s.open)
	} else {
		s.Tokens, next = s.Tokens[:s.open.From], min(next, s.open.Joint)
	}
	s.open.From, s.open.Joint, s.known = len(s.Tokens), next, 0
}
