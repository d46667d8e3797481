package policytest

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/shieldmesh/shieldmesh/internal/recording"
)

// maxUnwrapping is how many levels of JSON within strings are read, as for a call's arguments.
const maxUnwrapping = 2

// readable returns a body followed by what a reader gets from it, so that neither
// compression, escapes nor a stream's deltas hide a text from a search.
func readable(headers map[string]string, body []byte) string {
	for name, value := range headers {
		if strings.EqualFold(name, "content-encoding") {
			body = recording.Decoded(value, body)
		}
	}
	var all strings.Builder
	unwrap(&all, body, maxUnwrapping)
	return all.String()
}

// unwrap writes body, and then, for each name in the JSON objects that stand anywhere
// in it, that name's strings joined.
func unwrap(all *strings.Builder, body []byte, levels int) {
	all.Write(body)
	all.WriteByte(0)
	joined := map[string][]byte{}
	for levels > 0 {
		start := bytes.IndexByte(body, '{')
		if start < 0 {
			break
		}
		body = body[start+max(joinStrings(joined, body[start:]), 1):]
	}
	for _, text := range joined {
		unwrap(all, text, levels-1)
	}
}

// joinStrings reads the object at the start of text, and returns how far it got.
func joinStrings(joined map[string][]byte, text []byte) int {
	tokens := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	name := ""
	for {
		token, err := tokens.ReadToken()
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return len(text)
		} else if err != nil || tokens.StackDepth() == 0 {
			return int(tokens.InputOffset())
		}
		if token.Kind() != '"' {
			continue
		}
		if kind, read := tokens.StackIndex(tokens.StackDepth()); kind == '{' && read%2 == 1 {
			name = token.String()
		} else {
			joined[name] = append(joined[name], token.String()...)
		}
	}
}
