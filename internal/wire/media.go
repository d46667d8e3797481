package wire

import (
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

var standardBase64 = strings.NewReplacer("-", "+", "_", "/", "=", "")

// AddMedia handles data, which is base64 or a data URL of the given media type.
// Text is decoded and scanned, and anything else is reported as a gap.
func (m *Message) AddMedia(base Part, mediaType string, data jsondoc.Value) {
	mediaType, _, _ = strings.Cut(strings.ToLower(mediaType), ";")
	major, minor, _ := strings.Cut(strings.TrimSpace(mediaType), "/")
	switch major {
	case GapImage, GapAudio, GapVideo:
		m.AddGap(major, base, data)
		return
	}
	if minor == "pdf" || data.Kind() != jsondoc.String {
		m.AddGap(GapFile, base, data)
		return
	}
	// Labels are often missing or wrong, so the bytes decide what is text.
	_, encoded := cutDataURL(data.Text())
	text, err := base64.RawStdEncoding.DecodeString(standardBase64.Replace(encoded))
	if err != nil || major != "text" && !utf8.Valid(text) {
		m.AddGap(GapFile, base, data)
		return
	}
	base.Value, base.Literal, base.Encoded = data, strings.ToValidUTF8(string(text), "\uFFFD"), true
	base.Anchor, base.Result, base.Nested = false, false, false
	m.Add(base)
}

// cutDataURL splits a data URL before its payload. Other text is all payload.
func cutDataURL(data string) (prefix, payload string) {
	if comma := strings.IndexByte(data, ','); comma >= 0 && strings.HasPrefix(data, "data:") {
		return data[:comma+1], data[comma+1:]
	}
	return "", data
}

// encode returns the JSON for an Encoded part whose text is now text.
func (p *Part) encode(text []byte) string {
	prefix, _ := cutDataURL(p.Value.Text())
	return jsondoc.Quote(prefix + base64.StdEncoding.EncodeToString(text))
}
