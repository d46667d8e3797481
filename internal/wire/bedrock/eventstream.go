package bedrock

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/aws/smithy-go/eventstream"

	"github.com/shieldmesh/shieldmesh/internal/wire"
)

const (
	eventStreamType = "application/vnd.amazon.eventstream"
	// failure is the name of every frame that is not an event.
	failure = ":failure"

	// A frame is its length, its headers' length, a checksum of those two, the
	// headers, the payload, and a checksum of all that.
	preludeSize, checksumSize = 12, 4
	// maxPayload is AWS's own limit. maxHeaders is lower than theirs, as the
	// library's work grows with the square of their number.
	maxPayload, maxHeaders = 24 << 20, 8 << 10
)

var (
	errChecksum = errors.New("a frame of the event stream has a wrong checksum")
	errLength   = fmt.Errorf("a frame of the event stream declares a length that is impossible, "+
		"or over the limit of %d bytes of headers and %d of payload", maxHeaders, maxPayload)
	errHeaders  = errors.New("a frame of the event stream has malformed headers")
	errCutShort = errors.New("the event stream ends within a frame")
)

// framer frames AWS's binary event stream. Nearly every frame repeats the headers
// of the one before, so the library decodes only those that do not.
type framer struct {
	// headers are those of the last frame, and name and stray what they said.
	headers, name, stray []byte
}

func (s *framer) Next(buf []byte, eof bool, f *wire.Frame) (bool, error) {
	length, headersEnd, err := readPrelude(buf)
	switch {
	case err != nil:
		return false, err
	case len(buf) < length && eof:
		return false, errCutShort
	case len(buf) < length:
		return false, nil
	case !endsWithChecksum(buf[:length]):
		return false, errChecksum
	}
	raw := buf[:length]
	if headers := raw[preludeSize:headersEnd]; s.headers == nil || !bytes.Equal(headers, s.headers) {
		if err := s.readHeaders(raw); err != nil {
			return false, err
		}
		s.headers = append(s.headers[:0], headers...)
	}
	*f = wire.Frame{Raw: raw, Name: s.name, Data: raw[headersEnd : length-checksumSize], Stray: s.stray}
	return true, nil
}

// readPrelude returns how many bytes are needed, and where the headers end.
func readPrelude(buf []byte) (length, headersEnd int, err error) {
	if len(buf) < preludeSize {
		return preludeSize, 0, nil
	}
	if !endsWithChecksum(buf[:preludeSize]) {
		return 0, 0, errChecksum
	}
	total, headers := int64(binary.BigEndian.Uint32(buf)), int64(binary.BigEndian.Uint32(buf[4:]))
	if payload := total - preludeSize - headers - checksumSize; headers > maxHeaders || payload < 0 || payload > maxPayload {
		return 0, 0, errLength
	}
	return int(total), preludeSize + int(headers), nil
}

func endsWithChecksum(b []byte) bool {
	end := len(b) - checksumSize
	return crc32.ChecksumIEEE(b[:end]) == binary.BigEndian.Uint32(b[end:])
}

func (s *framer) readHeaders(raw []byte) error {
	message, err := decodeFrame(raw)
	if err != nil {
		return errHeaders
	}
	header := func(name string) string {
		value, _ := message.Headers.Get(name).(eventstream.StringValue)
		return string(value)
	}
	s.name, s.stray = []byte(failure), []byte(header(eventstream.ErrorMessageHeader))
	if header(eventstream.MessageTypeHeader) == eventstream.EventMessageType {
		s.name = []byte(header(eventstream.EventTypeHeader))
	}
	return nil
}

func (*framer) Rewrite(f *wire.Frame, data []byte) []byte {
	if data == nil {
		return nil
	}
	message, err := decodeFrame(f.Raw)
	if err != nil {
		panic(err) // Next has read it.
	}
	return encodeFrame(message.Headers, data)
}

// KeepAlive returns nil: the format has no frame that clients ignore.
func (*framer) KeepAlive() []byte { return nil }

func (*framer) Refuse(r wire.Refusal, _ bool) []byte {
	kind := "validationException"
	if r.Unavailable {
		kind = "serviceUnavailableException"
	}
	return encodeFrame(eventstream.Headers{
		{Name: eventstream.ExceptionTypeHeader, Value: eventstream.StringValue(kind)},
		{Name: eventstream.ContentTypeHeader, Value: eventstream.StringValue("application/json")},
		{Name: eventstream.MessageTypeHeader, Value: eventstream.StringValue(eventstream.ExceptionMessageType)},
	}, []byte(errorBody(r)))
}

func decodeFrame(raw []byte) (eventstream.Message, error) {
	return eventstream.NewDecoder().Decode(bytes.NewReader(raw), nil)
}

func encodeFrame(headers eventstream.Headers, payload []byte) []byte {
	var frame bytes.Buffer
	if err := eventstream.NewEncoder().Encode(&frame, eventstream.Message{Headers: headers, Payload: payload}); err != nil {
		panic(err) // It writes to memory, and the headers are within every limit.
	}
	return frame.Bytes()
}
