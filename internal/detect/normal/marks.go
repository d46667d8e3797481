package normal

// Marks is the set of things found between two words. Both ends of a text count
// as a blank line.
type Marks uint32

// The marks that characters leave.
const (
	Line      Marks = 1 << iota // a line break
	Paragraph                   // a second line break
	Quote                       // a quotation mark, an apostrophe or a backtick
	quotes                      // a second one
	Space                       // white space, line breaks included
	Stop                        // . ! ?
	Comma                       // , ;
	Colon                       // :
	Angle                       // < >
	Square                      // [ ]
	Round                       // ( )
	Curly                       // { }
	Pipe                        // |
	Slash                       // /
	Hash                        // #
	Dash                        // - * = and bullets
	Symbol                      // any other visible character
	Invisible                   // a character that shows nothing

	// Opening is a quotation mark that opens right before the next word.
	Opening
	// Token is the edge of a model's special token, <| or |>.
	Token
	// Field is the seam between two strings of structured data, as in `": "`.
	Field
	// Sentence is the end of a sentence, paragraph, list item or field.
	Sentence
	// Clause is a Sentence, or any lesser pause.
	Clause
)

// repeatable marks set the next higher bit when they occur twice in a gap.
const repeatable = Line | Quote

// derive adds the marks that follow from a whole gap, whose final character
// left last.
func (m Marks) derive(last Marks) Marks {
	if last&Quote != 0 && m != Quote {
		m |= Opening
	}
	if m&quotes != 0 && m&(Comma|Colon|Line) != 0 {
		m |= Field
	}
	if m&(Angle|Pipe) == Angle|Pipe {
		m |= Token
	}
	const endTag = Stop | Angle | Slash // as in .</p>
	spaced := m&Space != 0
	if m&(Field|Paragraph) != 0 || m&Line != 0 && m&(Dash|Pipe|Curly) != 0 || m&endTag == endTag {
		m |= Sentence
	}
	if m&(Sentence|Line|Stop|Comma|Colon|Angle|Square|Round|Curly|Pipe|Hash|Opening) != 0 || spaced && m&^(Space|Invisible) != 0 {
		m |= Clause
	}
	return m
}

func asciiMarks(c byte) Marks {
	switch c {
	case '\n':
		return Line | Space
	case ' ', '\t', '\r', '\v', '\f':
		return Space
	case '"', '\'', '`':
		return Quote
	case '.', '!', '?':
		return Stop
	case ',', ';':
		return Comma
	case ':':
		return Colon
	case '<', '>':
		return Angle
	case '[', ']':
		return Square
	case '(', ')':
		return Round
	case '{', '}':
		return Curly
	case '|':
		return Pipe
	case '/':
		return Slash
	case '#':
		return Hash
	case '-', '*', '=':
		return Dash
	}
	if c < ' ' || c == 0x7F {
		return Invisible
	}
	return Symbol
}
