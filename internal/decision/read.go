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

// ErrDamaged marks what looks like a record and cannot be read as one.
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
			if !yieldLine(object.cutBy(lines.Bytes()), number-1, yield) || !yieldLine(object.join(lines.Bytes()), number, yield) {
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
	if start := bytes.Index(line, opening); start >= 0 {
		line = line[start:]
	}
	for len(line) > 0 {
		// A record that was cut short must not take the next one with it.
		end := len(line)
		if next := bytes.Index(line[1:], opening); next >= 0 {
			end = 1 + next
		}
		if !yieldObjects(line[:end], number, yield) {
			return false
		}
		line = line[end:]
	}
	return true
}

// yieldObjects takes a record in any form, since another tool may have reordered or spaced it.
func yieldObjects(text []byte, number int, yield func(*Record, error) bool) bool {
	for start := bytes.IndexByte(text, '{'); start >= 0; start = bytes.IndexByte(text, '{') {
		text = text[start:]
		r, decoder := new(Record), json.NewDecoder(bytes.NewReader(text))
		err := decoder.Decode(r)
		mismatch, isMismatch := errors.AsType[*json.UnmarshalTypeError](err)
		isRecord, goesOn := r.ID != "" && r.Action != "", true
		switch {
		case isRecord && err == nil && r.Version == Version:
			goesOn = yield(r, nil)
		case isRecord && r.Phase != "" && (err == nil || isMismatch && mismatch.Field == "version"):
			goesOn = yield(nil, fmt.Errorf(`line %d: %w: its "version" is not the whole number %d`, number, ErrDamaged, Version))
		case isRecord && r.Phase != "" || err != nil && startsLikeRecord.Match(text):
			goesOn = yield(nil, fmt.Errorf("line %d: %w", number, ErrDamaged))
		}
		if !goesOn || err != nil && !isMismatch {
			return goesOn
		}
		text = text[decoder.InputOffset():]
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

// cutBy ends the open object if line cannot belong to it, and returns what there was of it.
func (o *indented) cutBy(line []byte) []byte {
	if o.closing == nil {
		return nil
	}
	rest, isWithin := bytes.CutPrefix(line, o.closing[:len(o.closing)-1])
	if len(o.text)+len(line) > maxLineBytes || !isWithin && len(line) > 0 || string(rest) == "{" || bytes.Contains(line, opening) {
		return o.take()
	}
	return nil
}

// join returns a line of no such object as it is, a whole object for its last line, and
// otherwise nothing.
func (o *indented) join(line []byte) []byte {
	if o.closing == nil {
		if string(bytes.TrimSpace(line)) != "{" {
			return line
		}
		indent, _, _ := bytes.Cut(line, []byte("{"))
		o.closing = append(bytes.Clone(indent), '}')
	}
	if o.text = append(o.text, line...); !bytes.HasPrefix(line, o.closing) {
		return nil
	}
	return o.take()
}

func (o *indented) take() []byte {
	text := o.text
	*o = indented{}
	return text
}
