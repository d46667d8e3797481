package recording

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/charmap"

	"github.com/shieldmesh/shieldmesh/internal/coding"
)

type harEntry struct {
	Request struct {
		Method   string
		URL      string
		Headers  []harHeader
		BodySize float64
		PostData *harBody
	}
	Response *struct {
		Status  int
		Headers []harHeader
		Content harBody
	}
}

type harHeader struct{ Name, Value string }

type harBody struct {
	MimeType, Text, Encoding string
	Size                     float64
}

// rationed fails once it has given out left bytes, which bounds what a decoder holds.
type rationed struct {
	io.Reader
	left int
}

func (r *rationed) Read(p []byte) (int, error) {
	if r.left <= 0 {
		return 0, errTooLarge
	}
	n, err := r.Reader.Read(p)
	r.left -= n
	return n, err
}

func readHAR(name string, text io.Reader, yield func(*Entry, error) bool) {
	source := &rationed{text, maxExchangeBytes}
	tokens := jsontext.NewDecoder(source, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	fail := func(place string, err error) {
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			err = fmt.Errorf("the JSON is cut short or damaged at byte %d", syntax.ByteOffset)
		}
		yield(nil, fmt.Errorf("%s: %w", place, err))
	}
	if err := seekEntries(tokens); err != nil {
		fail(name, err)
		return
	}
	for number := 1; tokens.PeekKind() != ']'; number++ {
		entry := &Entry{Place: fmt.Sprintf("%s#%d", name, number)}
		raw, err := tokens.ReadValue()
		if source.left = maxExchangeBytes; err != nil {
			fail(entry.Place, err)
			return
		}
		if err = parseEntry(raw, &entry.Exchange); err != nil {
			entry, err = nil, fmt.Errorf("%s: %w", entry.Place, err)
		}
		if !yield(entry, err) {
			return
		}
	}
	for tokens.StackDepth() > 0 {
		if _, err := tokens.ReadToken(); err != nil {
			fail(name, err)
			return
		}
	}
	if _, err := tokens.ReadToken(); !errors.Is(err, io.EOF) {
		fail(name, errors.New("there is more after the HAR file's end; give each as a file of its own"))
	}
}

func seekEntries(tokens *jsontext.Decoder) error {
	for {
		token, err := tokens.ReadToken()
		switch depth := tokens.StackDepth(); {
		case err != nil:
			return err
		case depth == 0:
			return errors.New(`the list "log.entries" is missing`)
		case depth == 3 && token.Kind() == '[' && tokens.StackPointer() == "/log/entries":
			return nil
		}
	}
}

func parseEntry(raw []byte, e *Exchange) error {
	var entry harEntry
	if err := json.Unmarshal(raw, &entry); err != nil {
		return withoutValue(err)
	}
	target, err := url.Parse(entry.Request.URL)
	switch {
	case entry.Request.URL == "":
		return errors.New(`the field "request.url" is missing`)
	case entry.Request.Method == "":
		return errors.New(`the field "request.method" is missing`)
	case entry.Response == nil:
		return errors.New(`the field "response" is missing`)
	case err != nil:
		return errors.New(`the field "request.url" is not a URL`)
	}
	e.Host, e.Method, e.Path = target.Host, entry.Request.Method, target.RequestURI()
	e.Status = max(entry.Response.Status, 0) // Some tools write -1 for no response.

	var request, response []byte
	if e.Headers, request, err = cmp.Or(entry.Request.PostData, new(harBody)).read(entry.Request.Headers); err != nil {
		return fmt.Errorf("request.postData: %w", err)
	}
	if e.ResponseHeaders, response, err = entry.Response.Content.read(entry.Response.Headers); err != nil {
		return fmt.Errorf("response.content: %w", err)
	}
	e.ContentType = e.ResponseHeaders["content-type"]
	delete(e.ResponseHeaders, "content-type")
	// Browsers leave out bodies that are large, streamed or no longer at hand.
	e.Truncated = len(request) == 0 && entry.Request.BodySize > 0 ||
		len(response) == 0 && (entry.Response.Content.Size > 0 || strings.HasPrefix(e.ContentType, "text/event-stream"))
	e.SetBodies(request, response)
	return nil
}

// read returns a message as if it had been sent with no content coding. Most tools save
// the decoded body under the headers of the coded one, and a few the coded body.
func (b *harBody) read(headers []harHeader) (map[string]string, []byte, error) {
	fields := map[string]string{}
	for _, h := range headers {
		if name := strings.ToLower(h.Name); !strings.HasPrefix(name, ":") {
			fields[name] = cmp.Or(fields[name], h.Value)
		}
	}
	if mediaType := cmp.Or(fields["content-type"], b.MimeType); mediaType != "" {
		fields["content-type"] = mediaType
	}
	body := []byte(b.Text)
	switch label := strings.ToLower(fields["content-type"]); {
	case strings.EqualFold(b.Encoding, "base64"):
		var err error
		if body, err = base64.StdEncoding.DecodeString(b.Text); err != nil {
			return nil, nil, errors.New("the text is not in base64")
		}
	case b.Encoding != "":
		return nil, nil, errors.New("the only encoding known is base64")
	case !strings.Contains(label, "charset") && !strings.HasPrefix(label, "application/json"):
		body = undoLatin1(b.Text)
	}
	body = Decoded(fields["content-encoding"], body)
	for _, stale := range []string{"content-encoding", "content-length", "transfer-encoding"} {
		delete(fields, stale)
	}
	return fields, body, nil
}

// undoLatin1 mends UTF-8 that was read as Latin-1 or Windows-1252, as recorders do with
// an event stream that names no charset. It leaves any other text as it is.
func undoLatin1(text string) []byte {
	original := make([]byte, 0, len(text))
	for _, r := range text {
		b, ok := charmap.Windows1252.EncodeRune(r)
		if r <= 0xFF {
			b = byte(r)
		} else if !ok {
			return []byte(text)
		}
		original = append(original, b)
	}
	if !utf8.Valid(original) {
		return []byte(text)
	}
	return original
}

// Decoded returns body without its content coding, or as it is if it is not in that coding.
func Decoded(contentEncoding string, body []byte) []byte {
	chain, err := coding.Parse(contentEncoding)
	if err != nil || len(chain) == 0 {
		return body
	}
	decoder := chain.NewDecoder()
	defer decoder.Close()
	decoder.Write(body, true)
	var plain []byte
	for {
		piece, err := decoder.Next()
		if err != nil || len(plain) > maxExchangeBytes {
			return body
		}
		if piece == nil {
			return plain
		}
		plain = append(plain, piece...)
	}
}
