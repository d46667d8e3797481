// Package sse frames server-sent events. Unlike a client's parser, it takes
// bytes in any pieces and keeps every one of them.
package sse

import (
	"bytes"
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// MediaType is the content type of an event stream.
const MediaType = "text/event-stream"

var byteOrderMark = []byte("\xef\xbb\xbf")

// Framer is a [wire.Framer]. The zero Framer stands at the start of a stream.
type Framer struct {
	// lineStart and searched are offsets into the frame that is being read.
	lineStart, searched int
	// newline is the line ending that the stream last used.
	newline string
}

// Next implements [wire.Framer]. A frame ends with a blank line. A comment
// between events is a frame by itself, since not every server ends it with one.
func (s *Framer) Next(buf []byte, eof bool, f *wire.Frame) (bool, error) {
	if s.searched == 0 && s.cutSimple(buf, f) {
		return true, nil
	}
	for {
		length := indexLineEnd(buf[s.searched:])
		if length < 0 {
			s.searched = len(buf)
			break
		}
		end := s.searched + length
		ending := lineEnding(buf[end:])
		endsFrame := end == s.lineStart || buf[0] == ':' && s.lineStart == 0
		if endsFrame && s.newline == "\r" {
			ending = ending[:1] // A stream of CRs cannot wait. An LF that follows is a blank frame.
		} else if ending == "\r" && end+1 == len(buf) && !eof {
			s.searched = end // The rest of a CRLF may follow.
			return false, nil
		}
		s.newline = ending
		s.lineStart = end + len(ending)
		s.searched = s.lineStart
		if endsFrame {
			s.cut(buf[:s.lineStart], f)
			return true, nil
		}
	}
	if eof {
		s.cut(buf, f)
	}
	return eof, nil
}

// cutSimple takes the commonest frame in one pass: a line of data, and two LFs.
func (s *Framer) cutSimple(buf []byte, f *wire.Frame) bool {
	const field = "data: "
	if !bytes.HasPrefix(buf, []byte(field)) {
		return false
	}
	end := indexLineEnd(buf)
	if end < 0 || !bytes.HasPrefix(buf[end:], []byte("\n\n")) {
		return false
	}
	s.newline, *f = "\n", wire.Frame{Raw: buf[:end+2], Data: buf[len(field):end:end]}
	return true
}

func (s *Framer) cut(raw []byte, f *wire.Frame) {
	s.lineStart, s.searched = 0, 0
	*f = wire.Frame{Raw: raw, KeepAlive: true}
	for rest := bytes.TrimPrefix(raw, byteOrderMark); len(rest) > 0; {
		var line []byte
		line, _, rest = cutLine(rest)
		if len(line) == 0 || line[0] == ':' {
			continue
		}
		f.KeepAlive = false
		switch name, value := cutField(line); string(name) {
		case "data":
			f.Data = appendLine(f.Data, value)
		case "event":
			f.Name = value
		case "id", "retry":
		default:
			f.Stray = appendLine(f.Stray, line)
		}
	}
}

// Rewrite implements [wire.Framer]. Other fields and the line endings are kept.
// An event that is left out keeps its id, so that a client can resume after it.
func (s *Framer) Rewrite(f *wire.Frame, data []byte) []byte {
	out := make([]byte, 0, len(f.Raw)+64)
	written := data == nil
	for rest := bytes.TrimPrefix(f.Raw, byteOrderMark); len(rest) > 0; {
		var line []byte
		var ending string
		line, ending, rest = cutLine(rest)
		name, value := cutField(line)
		switch {
		case string(name) == "event" && data == nil, len(line) == 0 && len(out) == 0:
		case string(name) != "data":
			out = append(append(out, line...), ending...)
		case !written:
			written = true
			prefix := string(line[:len(line)-len(value)])
			if prefix == "data" {
				prefix = "data:"
			}
			out = append(out, prefix...)
			out = append(out, bytes.ReplaceAll(data, []byte("\n"), []byte(s.lineEnding()+prefix))...)
			out = append(out, ending...)
		}
	}
	return out
}

// KeepAlive implements [wire.Framer]. The comment has no blank line after it,
// which some clients would take for an empty event.
func (s *Framer) KeepAlive() []byte { return []byte(": keep-alive" + s.lineEnding()) }

// Event returns an event of our own, whose data is one line, with the stream's
// line endings: some clients cannot read a mix. An empty name is left out.
func (s *Framer) Event(name, data string) []byte {
	newline := s.lineEnding()
	if name != "" {
		name = "event: " + name + newline
	}
	return []byte(name + "data: " + data + newline + newline)
}

func (s *Framer) lineEnding() string {
	if s.newline == "" {
		return "\n"
	}
	return s.newline
}

// Begins reports whether a body starts the way that an event stream does.
func Begins(start []byte) bool {
	for _, field := range []string{"data:", "event:", "id:", "retry:", ":"} {
		if bytes.HasPrefix(start, []byte(field)) {
			return true
		}
	}
	return false
}

// indexLineEnd searches in windows, so that a stream with only one of the two
// line-ending bytes is not searched to its end for the other on every line.
func indexLineEnd(b []byte) int {
	const window = 512
	for at := 0; at < len(b); at += window {
		part := b[at:min(at+window, len(b))]
		end := bytes.IndexByte(part, '\n')
		if end >= 0 {
			part = part[:end]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			end = cr
		}
		if end >= 0 {
			return at + end
		}
	}
	return -1
}

func lineEnding(b []byte) string {
	switch {
	case b[0] == '\n':
		return "\n"
	case len(b) > 1 && b[1] == '\n':
		return "\r\n"
	default:
		return "\r"
	}
}

func cutLine(b []byte) (line []byte, ending string, rest []byte) {
	end := indexLineEnd(b)
	if end < 0 {
		return b, "", nil
	}
	ending = lineEnding(b[end:])
	return b[:end], ending, b[end+len(ending):]
}

func cutField(line []byte) (name, value []byte) {
	name, value, _ = bytes.Cut(line, []byte(":"))
	return name, bytes.TrimPrefix(value, []byte(" "))
}

// appendLine joins lines with LF. A single line is not copied.
func appendLine(lines, line []byte) []byte {
	switch {
	case lines != nil:
		return append(append(lines, '\n'), line...)
	case line == nil:
		return []byte{}
	default:
		return slices.Clip(line)
	}
}
