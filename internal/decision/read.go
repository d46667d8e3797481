package decision

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLineBytes is well above the largest record that a filter writes.
const maxLineBytes = 64 << 20

// ErrDamaged marks a line that starts like a record and cannot be read as one.
var ErrDamaged = errors.New("the record is cut short or damaged")

// Read yields the records of a log, in UTF-8 or UTF-16. It skips other lines, and
// whatever stands before a record on its line, such as the prefix and the time that
// kubectl adds. After [ErrDamaged] it goes on. Any other error is the last.
func Read(log io.Reader) iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		lines := bufio.NewScanner(transform.NewReader(log, unicode.BOMOverride(transform.Nop)))
		lines.Buffer(nil, maxLineBytes)
		number := 1
		for ; lines.Scan(); number++ {
			r, err := parseLine(lines.Bytes())
			if err != nil {
				err = fmt.Errorf("line %d: %w", number, err)
			}
			if (r != nil || err != nil) && !yield(r, err) {
				return
			}
		}
		if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(nil, fmt.Errorf("line %d is longer than %d MiB", number, maxLineBytes>>20))
		} else if err != nil {
			yield(nil, err)
		}
	}
}

// opening is how every record that a filter writes begins.
var opening = fmt.Appendf(nil, `{"version":%d,"time":`, Version)

// parseLine returns neither a record nor an error for a line of another kind.
func parseLine(line []byte) (r *Record, err error) {
	start := bytes.Index(line, opening)
	isOurs := start >= 0
	if !isOurs { // Another tool may have reordered or spaced it.
		start = bytes.IndexByte(line, '{')
	}
	if start < 0 {
		return r, err
	}
	var parsed Record
	switch failed := json.NewDecoder(bytes.NewReader(line[start:])).Decode(&parsed) != nil; {
	case failed && isOurs:
		err = ErrDamaged
	case !failed && parsed.Version == Version && parsed.ID != "" && parsed.Action != "":
		r = &parsed
	}
	return r, err
}
