package bedrock_test

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strings"
	"testing"

	"github.com/aws/smithy-go/eventstream"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/bedrock"
)

const eventStreamType = "application/vnd.amazon.eventstream"

// encode frames an event written as its type, a space and its payload. The type
// of an exception starts with "!", and the payload of a chunk is wrapped.
func encode(event string) string {
	name, payload, _ := strings.Cut(event, " ")
	kind := "event"
	if exception, ok := strings.CutPrefix(name, "!"); ok {
		name, kind = exception, "exception"
	} else if name == "chunk" {
		payload = `{"bytes":"` + base64.StdEncoding.EncodeToString([]byte(payload)) + `","p":"abc"}`
	}
	return frame(payload, ":"+kind+"-type", name, ":message-type", kind)
}

func frame(payload string, headers ...string) string {
	m := eventstream.Message{Payload: []byte(payload)}
	for i := 0; i < len(headers); i += 2 {
		m.Headers.Set(headers[i], eventstream.StringValue(headers[i+1]))
	}
	var b strings.Builder
	if err := eventstream.NewEncoder().Encode(&b, m); err != nil {
		panic(err)
	}
	return b.String()
}

// decode reads a stream as the SDK does, and returns its events, one to a line.
func decode(t *testing.T, body string) string {
	var events []string
	for r := strings.NewReader(body); r.Len() > 0; {
		m, err := eventstream.NewDecoder().Decode(r, nil)
		if err != nil {
			t.Fatalf("%v in %q", err, body)
		}
		kind := m.Headers.Get(":message-type").String()
		name := m.Headers.Get(":" + kind + "-type").String()
		if kind == "exception" {
			name = "!" + name
		} else if name == "chunk" {
			var chunk struct{ Bytes []byte }
			if err := json.Unmarshal(m.Payload, &chunk); err != nil {
				t.Fatal(err)
			}
			m.Payload = chunk.Bytes
		}
		events = append(events, name+" "+string(m.Payload))
	}
	return strings.Join(events, "\n")
}

func newStream(operation string) wire.Stream {
	claim, _ := bedrock.Claim(wire.NewHead("POST", claude+operation, nil, true))
	return claim.Codec.Stream(eventStreamType)
}

func withChecksum(b []byte) []byte { return binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b)) }

func prelude(total, headers uint32) []byte {
	return withChecksum(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, total), headers))
}

func TestBadFramesAreRefusedAtOnce(t *testing.T) {
	chunk := func(payload string) []byte {
		return []byte(frame(payload, ":event-type", "chunk", ":message-type", "event"))
	}
	for name, raw := range map[string][]byte{
		"4 GiB":                prelude(1<<32-1, 0),
		"shorter than a frame": prelude(15, 0),
		"headers past the end": prelude(20, 5),
		"too many headers":     prelude(1<<20, 1<<19),
		"not a frame":          []byte("data: {\"a\":1}\n\n"),
		"unknown header type":  withChecksum(append(prelude(19, 3), 1, 'a', 99)),
		"chunk not in base64":  chunk(`{"bytes":"%%"}`),
		"chunk with two texts": chunk(`{"bytes":"e30=","Bytes":"e30="}`),
	} {
		if _, err := newStream("/invoke-with-response-stream").Next(raw, false, new(wire.Frame)); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func TestTextOutsideThePayloadIsScanned(t *testing.T) {
	g := newGuard(t, "")
	for _, raw := range []string{
		frame("", ":message-type", "error", ":error-message", planted("§")),
		frame(planted(`{"bytes":"e30=","novel":"§"}`), ":event-type", "chunk", ":message-type", "event"),
	} {
		e := stream(startText)
		e.Response += raw
		if got := decode(t, g.Do(e).Response); !strings.HasPrefix(got, startText+"\n!validationException") {
			t.Errorf("got %s", got)
		}
	}
}

// FuzzFrames seals any headers and payload, and compares the framer with the SDK's decoder.
func FuzzFrames(f *testing.F) {
	for _, event := range []string{delta(`"text":"a"`), startText, throttled} {
		raw := []byte(encode(event))
		end := 12 + binary.BigEndian.Uint32(raw[4:])
		f.Add(raw[12:end], raw[end:len(raw)-4])
	}
	f.Fuzz(func(t *testing.T, headers, payload []byte) {
		headers = headers[:min(len(headers), 8<<10)]
		raw := prelude(uint32(16+len(headers)+len(payload)), uint32(len(headers)))
		raw = withChecksum(append(append(raw, headers...), payload...))
		_, wantErr := eventstream.NewDecoder().Decode(bytes.NewReader(raw), nil)
		for _, operation := range []string{"/converse-stream", "/invoke-with-response-stream"} {
			s, got := newStream(operation), new(wire.Frame)
			if whole, err := s.Next(raw[:len(raw)/2], false, got); whole || err != nil {
				t.Fatalf("half a frame: %t, %v", whole, err)
			}
			whole, err := s.Next(raw, false, got)
			if whole && wantErr != nil || !whole && (err == nil || wantErr == nil && operation == "/converse-stream") {
				t.Fatalf("got %t, %v; the SDK says %v", whole, err, wantErr)
			}
			if !whole {
				continue
			}
			if whole, err = s.Next(s.Rewrite(got, []byte("{}")), true, got); !whole || string(got.Data) != "{}" {
				t.Fatalf("rewritten as %q, %v", got.Raw, err)
			}
		}
	})
}

func TestTextDeltaAllocatesNothing(t *testing.T) {
	s, raw := newStream("/converse-stream"), []byte(encode(delta(`"text":"word "`)))
	doc, err := jsondoc.Parse([]byte(`{"delta":{"text":"word "},"p":"abc"}`), jsondoc.Options{})
	if err != nil {
		t.Fatal(err)
	}
	f, ev := new(wire.Frame), new(wire.Event)
	if allocations := testing.AllocsPerRun(100, func() {
		ev.Reset()
		_, _ = s.Next(raw, false, f)
		s.Decode(f, doc.Root(), ev)
	}); allocations > 0 || len(ev.Deltas) != 1 {
		t.Errorf("%v allocations for %d deltas", allocations, len(ev.Deltas))
	}
}

func TestAStreamWithoutEndForgetsOldCalls(t *testing.T) {
	s := newStream("/converse-stream")
	toolOfLastPart := func(kind, payload string) string {
		doc, err := jsondoc.Parse([]byte(payload), jsondoc.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var ev wire.Event
		if s.Decode(&wire.Frame{Name: []byte(kind)}, doc.Root(), &ev); len(ev.Parts) == 0 {
			return ""
		}
		return ev.Parts[len(ev.Parts)-1].Tool
	}
	const last = 1 << 16
	for id := range last + 1 {
		toolOfLastPart("contentBlockStart", fmt.Sprintf(`{"start":{"toolUse":{"toolUseId":"%d","name":"f"}}}`, id))
		toolOfLastPart("contentBlockStop", `{}`)
	}
	for id, want := range map[int]string{0: "", last: "f"} {
		result := fmt.Sprintf(`{"start":{"toolResult":{"toolUseId":"%d","content":[{"text":"a"}]}}}`, id)
		if got := toolOfLastPart("contentBlockStart", result); got != want {
			t.Errorf("the result of call %d is of the tool %q, want %q", id, got, want)
		}
	}
}
