package wire

import (
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

// AddMedia handles the base64 string data, of the given media type. Text is
// decoded and scanned, and anything else is reported as a gap.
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
	encoded := strings.NewReplacer("-", "+", "_", "/", "=", "").Replace(data.Text())
	text, err := base64.RawStdEncoding.DecodeString(encoded)
	if err != nil || major != "text" && !utf8.Valid(text) {
		m.AddGap(GapFile, base, data)
		return
	}
	base.Value, base.Literal, base.Encoded = data, strings.ToValidUTF8(string(text), "\uFFFD"), true
	base.Anchor, base.Result, base.Nested = false, false, false
	m.Add(base)
}

func quoteBase64(text []byte) string { return `"` + base64.StdEncoding.EncodeToString(text) + `"` }
