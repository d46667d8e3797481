package scan

import (
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// Stream runs a scanner's detectors over a text that comes in pieces. Its methods
// are those of [detect.Stream], with an error when a detector fails. The others go on.
type Stream struct {
	lanes   []lane
	written int
}

type lane struct {
	unit   *unit
	stream detect.Stream
}

// NewStream starts a text.
func (s *Scanner) NewStream(on surface.Surface) Stream {
	lanes := make([]lane, 0, len(s.fixed)+len(s.bound))
	for _, units := range [][]unit{s.fixed, s.bound} {
		for i := range units {
			if u := &units[i]; !u.reads(on) {
				continue
			} else if streamer, ok := u.detector.(detect.Streamer); ok {
				lanes = append(lanes, lane{u, streamer.NewStream(on)})
			} else {
				lanes = append(lanes, lane{u, &wholeText{detector: u.detector, on: on}})
			}
		}
	}
	return Stream{lanes: lanes}
}

// Write appends delta.
func (s *Stream) Write(delta string) (found []detect.Finding, settled int, err error) {
	s.written += len(delta)
	settled = s.written
	for i := range s.lanes {
		if l := &s.lanes[i]; l.stream != nil {
			more, upTo := l.write(delta, &err)
			found, settled = append(found, more...), min(settled, upTo)
		}
	}
	return found, settled, err
}

// Close ends the text.
func (s *Stream) Close() (found []detect.Finding, err error) {
	for i := range s.lanes {
		if l := &s.lanes[i]; l.stream != nil {
			found = append(found, l.close(&err)...)
		}
	}
	return found, err
}

func (l *lane) write(delta string, err *error) ([]detect.Finding, int) {
	defer l.unit.contain(err)
	stream := l.stream
	l.stream = nil // It stays so after a panic.
	found, settled := stream.Write(delta)
	l.stream = stream
	return found, settled
}

func (l *lane) close(err *error) []detect.Finding {
	defer l.unit.contain(err)
	return l.stream.Close()
}

// wholeText lets a detector that cannot stream read a stream, by holding all of it.
type wholeText struct {
	detector detect.Detector
	on       surface.Surface
	text     strings.Builder
}

func (w *wholeText) Write(delta string) ([]detect.Finding, int) {
	w.text.WriteString(delta)
	return nil, 0
}

func (w *wholeText) Close() []detect.Finding { return w.detector.Scan(w.text.String(), w.on) }
