package jsondoc

// Opening is [TrimStart] for text that comes in pieces. The zero Opening stands before the text.
type Opening struct {
	// mark counts the bytes of a byte order mark, and pastMark says that no more can follow.
	mark     int
	pastMark bool
}

// Feed reads the next piece, and returns the first byte that means anything, once it has come.
func (o *Opening) Feed(piece []byte) (first byte, found bool) {
	for _, c := range piece {
		switch {
		case !o.pastMark && c == byteOrderMark[o.mark]:
			o.mark++
			o.pastMark = o.mark == len(byteOrderMark)
		case !o.pastMark && o.mark > 0:
			return byteOrderMark[0], true
		case !isSpace(c):
			return c, true
		default:
			o.pastMark = true
		}
	}
	return 0, false
}
