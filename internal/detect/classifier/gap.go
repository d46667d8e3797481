package classifier

import (
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/detect/normal"
)

// gapMarks are the marks from gapAngle on, the most telling first.
var gapMarks = []normal.Marks{
	normal.Angle, normal.Square, normal.Curly, normal.Slash, normal.Colon, normal.Quote,
	normal.Round, normal.Comma, normal.Stop, normal.Pipe, normal.Hash,
}

// gapTokens has the token for every set of those marks, of which Quote is the lowest and Hash the highest.
var gapTokens = func() (tokens [2 * normal.Hash / normal.Quote]uint8) {
	for set := range tokens {
		has := func(mark normal.Marks) bool { return normal.Marks(set)*normal.Quote&mark != 0 }
		if i := slices.IndexFunc(gapMarks, has); i >= 0 {
			tokens[set] = uint8(gapAngle) + uint8(i)
		}
	}
	return tokens
}()

// gapOf returns the token of the most telling of marks, or padding.
func gapOf(marks normal.Marks) Token {
	if marks&normal.Token != 0 {
		return gapToken
	}
	return Token(gapTokens[marks%(2*normal.Hash)/normal.Quote])
}
