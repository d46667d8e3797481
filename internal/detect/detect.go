// Package detect defines what a detector is: text in, findings with byte spans
// out. Each detector is a package below this one and knows no protocol.
package detect

import "github.com/shieldmesh/shieldmesh/internal/surface"

// MaxHold bounds a [Stream]'s lookahead, in bytes. A candidate that is still
// open at this length is reported as a finding, by Scan and by a Stream alike.
const MaxHold = 64 << 10

// Detector finds one type of problem in whole texts. It is safe for concurrent
// use, deterministic, and linear in the length of the text.
type Detector interface {
	// Scan returns the findings in text, in any order. They may overlap. Text
	// that it gave up on is reported as an [Uninspected] finding.
	Scan(text string, on surface.Surface) []Finding
}

// Streamer is a Detector that can also read a text as it arrives.
type Streamer interface {
	Detector
	// NewStream starts one text. However that text is split, the stream
	// reports exactly the findings that Scan would.
	NewStream(on surface.Surface) Stream
}

// Stream scans one text in pieces. Offsets count from the start of that text.
// Total work is linear in its length, also when it comes a rune at a time, and
// memory is bounded. A Stream is not safe for concurrent use.
type Stream interface {
	// Write appends delta, which ends on a rune boundary. It returns the
	// findings that became final, and the offset up to which the text is
	// settled: no later finding starts before it. That offset never decreases,
	// and trails the end of the text by at most [MaxHold].
	Write(delta string) (found []Finding, settled int)
	// Close ends the text and returns the remaining findings.
	Close() []Finding
}
