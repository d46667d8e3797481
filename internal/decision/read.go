package decision

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLineBytes is well above the largest record that a filter writes.
const maxLineBytes = 64 << 20

// ErrDamaged marks a line that starts like a record and cannot be read as one.
var ErrDamaged = errors.New("the record is cut short or damaged")

// Read yields the records of a log, in UTF-8 or UTF-16, also if they are indented or in
// an array. It skips other lines, and whatever stands before a record on its line, such
// as the prefix and the time that kubectl adds. After [ErrDamaged] it goes on. Any
// other error is the last.
func Read(log io.Reader) iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		lines := bufio.NewScanner(transform.NewReader(log, unicode.BOMOverride(transform.Nop)))
		lines.Buffer(nil, maxLineBytes)
		var object indented
		number := 1
		for ; lines.Scan(); number++ {
			if !yieldLine(object.join(lines.Bytes()), number, yield) {
				return
			}
		}
		if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(nil, fmt.Errorf("line %d is longer than %d MiB", number, maxLineBytes>>20))
		} else if err != nil {
			yield(nil, err)
		} else {
			yieldLine(object.text, number-1, yield)
		}
	}
}

// opening is how every record that a filter writes begins.
var opening = fmt.Appendf(nil, `{"version":%d,"time":`, Version)

// yieldLine yields each record on a line, and reports whether more are wanted.
func yieldLine(line []byte, number int, yield func(*Record, error) bool) bool {
	marker := opening
	if !bytes.Contains(line, marker) { // Another tool may have reordered or spaced it.
		marker = []byte("{")
	}
	for start := bytes.Index(line, marker); start >= 0; start = bytes.Index(line, marker) {
		line = line[start:]
		r, decoder := new(Record), json.NewDecoder(bytes.NewReader(line))
		if decoder.Decode(r) != nil {
			return !startsLikeRecord.Match(line) || yield(nil, fmt.Errorf("line %d: %w", number, ErrDamaged))
		}
		if r.Version == Version && r.ID != "" && r.Action != "" && !yield(r, nil) {
			return false
		}
		line = line[decoder.InputOffset():]
	}
	return true
}

var startsLikeRecord = regexp.MustCompile(fmt.Sprintf(`^\{\s*"version":\s*%d,\s*"time":`, Version))

// indented gathers the lines of an object that a tool such as jq has spread out.
type indented struct {
	text []byte
	// closing starts the object's last line. It is nil between objects.
	closing []byte
}

// join returns a line of no such object as it is, a whole object for its last line, and
// otherwise nothing. A line that cannot belong to the object ends it.
func (o *indented) join(line []byte) []byte {
	if o.closing == nil {
		if string(bytes.TrimSpace(line)) != "{" {
			return line
		}
		indent, _, _ := bytes.Cut(line, []byte("{"))
		o.closing = append(bytes.Clone(indent), '}')
	}
	indent := o.closing[:len(o.closing)-1]
	if len(o.text)+len(line) > maxLineBytes || !bytes.HasPrefix(line, indent) && len(line) > 0 || bytes.Contains(line, opening) {
		*o = indented{}
		return line
	}
	if o.text = append(o.text, line...); !bytes.HasPrefix(line, o.closing) {
		return nil
	}
	whole := o.text
	*o = indented{}
	return whole
}
