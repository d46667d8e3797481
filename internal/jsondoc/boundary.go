package jsondoc

// Boundary finds where an object or array ends, in text that comes in pieces.
// It does not validate. The zero Boundary stands before the value.
type Boundary struct {
	depth             int
	inString, escaped bool
}

// Feed reads the next piece. It returns the length of the piece up to the end of
// the value, or -1 if the value goes on.
func (b *Boundary) Feed(piece []byte) int {
	for i, c := range piece {
		switch {
		case b.escaped:
			b.escaped = false
		case b.inString:
			b.escaped, b.inString = c == '\\', c != '"'
		case c == '"':
			b.inString = true
		case c == '{' || c == '[':
			b.depth++
		case c == '}' || c == ']':
			if b.depth--; b.depth <= 0 {
				b.depth = 0
				return i + 1
			}
		}
	}
	return -1
}
