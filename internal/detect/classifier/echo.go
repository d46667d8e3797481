package classifier

const (
	// firstContent is the first class that is rare enough to say what a text is about.
	firstContent = firstClass + 150
	// echoReach is how far apart, in tokens, two uses of a word still echo each other.
	echoReach = 256
	// fewestAround is how many other tokens give a piece a setting.
	fewestAround = 16
)

// setting is how a window relates to the text around it. A setup guide's orders
// use the guide's own words; an order that was planted in it seldom does.
type setting int

const (
	alone setting = iota
	alien
	related
	atHome
	settings
)

// settingOf takes the sums of a window's pieces, and the number of tokens around them.
func settingOf(content, echoed, around int) setting {
	switch share := 100 * echoed; {
	case around < fewestAround:
		return alone
	case share <= 15*(content+1):
		return alien
	case share <= 40*(content+1):
		return related
	default:
		return atHome
	}
}

// sighting is the latest use of a class in a page. The zero value is none.
type sighting struct {
	at    uint16
	piece uint16
}

// counted marks a sighting's piece once it has been given its echo.
const counted = 1 << 15

// countEchoes sets Content and Echoed in the pieces of the page. Which words echo is
// beyond a processor's guess, so it counts without a branch.
func (s *Splitter) countEchoes() {
	for i := range s.Pieces {
		p := &s.Pieces[i]
		content, echoed := 0, 0
		for at := p.From + leadIn; at < p.To; at++ {
			token := s.Tokens[at]
			last, isContent := s.seen[token&tokenMask], oneIf(token >= firstContent)
			other := int(last.piece &^ counted)
			echoes := isContent & oneIf(last.at != 0) & oneIf(at-int(last.at) < echoReach) & oneIf(other != i)
			s.Pieces[other].Echoed += echoes & oneIf(last.piece&counted == 0)
			content, echoed = content+isContent, echoed+echoes
			s.seen[token&tokenMask] = sighting{uint16(at), uint16(i + echoes*counted)}
		}
		p.Content, p.Echoed = content, echoed
	}
	for _, token := range s.Tokens {
		s.seen[token&tokenMask] = sighting{}
	}
}

func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}
