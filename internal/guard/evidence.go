package guard

import (
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/preview"
	"github.com/shieldmesh/shieldmesh/internal/scan"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

const (
	// maxPreviews bounds the classes of one policy that get a preview.
	maxPreviews = 32
	// maxFingerprinted bounds the findings of one class whose fingerprints are recorded.
	maxFingerprinted = 16
)

// evidence is what a record tells of a class's text.
type evidence struct {
	excerpt      preview.Excerpt
	fingerprints []string
	resent       int
}

// passage is the text in which something was found, from offset on.
type passage struct {
	text   string
	offset int
}

// span places f in the passage. It is empty if the passage does not hold all of f.
func (p passage) span(f detect.Finding) preview.Span {
	if f.Start < p.offset || f.End < f.Start || f.End > p.offset+len(p.text) {
		return preview.Span{}
	}
	return preview.Span{Start: f.Start - p.offset, End: f.End - p.offset}
}

// passage returns as much of the text around f as the channel still has.
func (ch *channel) passage(f detect.Finding) passage {
	first := ch.length - len(ch.tail)
	from := min(max(f.Start-contextBytes, first), ch.length)
	to := max(min(f.End+contextBytes, ch.length), from)
	return passage{string(ch.tail[from-first : to-first]), from}
}

// observeMatch is observe for a detector's finding, whose text is known.
func (t *trial) observeMatch(c *policyCase, part *wire.Part, f detect.Finding, in passage) *class {
	span, known := in.span(f), ""
	if c.exceptions.ByFingerprint {
		known = t.x.fingerprint(f, in.text[span.Start:span.End])
	}
	k := t.count(c, t.classKey(part, f), part, f, "", known)
	if span.Start == span.End || k.Type == string(detect.Uninspected) || k.Count > maxFingerprinted {
		return k
	}
	if k.excerpt.Text == "" && k.Count == 1 && len(c.classes) <= maxPreviews {
		k.excerpt = preview.Cut(in.text, span)
	}
	if fingerprint := t.x.fingerprint(f, in.text[span.Start:span.End]); !slices.Contains(k.fingerprints, fingerprint) {
		k.fingerprints = append(k.fingerprints, fingerprint)
	}
	return k
}

// previewOf masks a class's excerpt. Beside what package preview hides anyway, it
// hides what the stock detectors or any policy's take for private.
func (x *Exchange) previewOf(k *class) string {
	if k.excerpt.Text == "" {
		return ""
	}
	scanners, setting := []*scan.Scanner{x.engine.privacyScanner()}, k.Type
	for i := range x.seats {
		scanners, setting = append(scanners, x.seats[i].boundScanner), setting+x.seats[i].boundScanner.Identity()
	}
	return x.engine.previews.Get(k.excerpt, setting, func() string { return k.preview(scanners) })
}

func (k *class) preview(scanners []*scan.Scanner) string {
	text := wire.NewText(&wire.Part{Literal: k.excerpt.Text})
	var sensitive []preview.Span
	for _, scanner := range scanners {
		found, err := scanner.ScanPrivate(&text)
		if err != nil {
			return ""
		}
		for _, f := range found {
			sensitive = append(sensitive, preview.Span{Start: f.Start, End: f.End})
		}
	}
	if k.Type == string(detect.Injection) || k.Type == string(detect.Exfiltration) {
		return k.excerpt.Words(sensitive)
	}
	return k.excerpt.Length(sensitive)
}
