package openai

import (
	"bytes"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

// IsSigned reports whether a host such as OpenRouter has signed the text of a piece
// of reasoning, or will at the end of the stream. OpenAI's own encrypted content
// does not cover the summary.
func IsSigned(reasoning jsondoc.Value) bool {
	return !reasoning.Get("signature").IsEmpty() || bytes.HasPrefix(reasoning.Get("format").Bytes(), []byte("anthropic"))
}

// DataURLType returns the media type of a file's data, if that is a data URL.
func DataURLType(data jsondoc.Value) (string, bool) {
	const longest = 256
	url, ok := bytes.CutPrefix(data.Bytes(), []byte("data:"))
	if !ok {
		return "", false
	}
	mediaType, _, _ := bytes.Cut(url[:min(len(url), longest)], []byte(","))
	return string(mediaType), true
}
