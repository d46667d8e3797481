package gemini_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/gemini"
)

func newStream(path, mediaType string) wire.Stream {
	claim, _ := gemini.Claim(wire.NewHead("POST", path, nil, true))
	return claim.Codec.Stream(mediaType)
}

// FuzzArray checks that frames keep every byte, whatever the pieces, and that every array of objects is read.
func FuzzArray(f *testing.F) {
	for _, seed := range []string{`[]`, "\ufeff" + `[{"a":"\"}"} , {"b":[{}]}] `, `[{},]`, `[{}{}]`, `[{}]x`, `[{`, `{}`} {
		f.Add([]byte(seed), uint8(0))
	}
	f.Fuzz(func(t *testing.T, body []byte, step uint8) {
		cut := func(step int) (kept string, data []string, err error) {
			s, frame := newStream(streamPath, ""), new(wire.Frame)
			for end := 0; len(kept) < len(body) && err == nil; {
				var isWhole bool
				if end > len(kept) {
					isWhole, err = s.Next(body[len(kept):end], end == len(body), frame)
				}
				if !isWhole {
					end = min(end+step, len(body))
				} else if kept += string(frame.Raw); frame.Data != nil {
					data = append(data, string(frame.Data))
				}
			}
			return kept, data, err
		}
		kept, got, err := cut(int(step) + 1)
		_, want, wantErr := cut(len(body))
		if !slices.Equal(got, want) || (err == nil) != (wantErr == nil) || err == nil && kept != string(body) {
			t.Fatalf("in pieces: %q, %v; at once: %q, %v", got, err, want, wantErr)
		}
		var objects []map[string]any
		isValid := json.Unmarshal(body, &objects) == nil && objects != nil && !slices.ContainsFunc(objects, func(o map[string]any) bool { return o == nil })
		if isValid && (err != nil || len(got) != len(objects)) {
			t.Fatalf("%d of %d elements, %v", len(got), len(objects), err)
		}
	})
}

// FuzzArgumentPaths checks that any two paths build valid JSON with the last value in it.
func FuzzArgumentPaths(f *testing.F) {
	f.Add("$.a[0].b", "$.a.b")
	f.Add(`$['a\'']["\u00e9"]`, "$[99999999999999999999]")
	f.Add("", "$"+strings.Repeat(".a", 500))
	f.Fuzz(func(t *testing.T, first, second string) {
		reply := last(argument(first, `"numberValue":1`) + "," + argument(second, `"stringValue":"kept"`))
		doc, err := jsondoc.Parse([]byte(reply), jsondoc.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var ev wire.Event
		newStream(streamPath, "text/event-stream").Decode(new(wire.Frame), doc.Root(), &ev)
		if built := ev.Deltas[0].Call.Arguments; !json.Valid(built) || !strings.Contains(string(built), `"kept"`) {
			t.Fatalf("built %s", built)
		}
	})
}

func TestTextChunkAllocatesNothing(t *testing.T) {
	s, raw := newStream(streamPath, "text/event-stream"), []byte(events(chunk(text("word "))).Response)
	var (
		frame wire.Frame
		doc   jsondoc.Doc
		ev    wire.Event
	)
	if err := doc.Parse([]byte(chunk(text("word "))), jsondoc.Options{}); err != nil {
		t.Fatal(err)
	}
	allocations := testing.AllocsPerRun(100, func() {
		ev.Reset()
		_, _ = s.Next(raw, false, &frame)
		s.Decode(&frame, doc.Root(), &ev)
	})
	if allocations > 0 || len(ev.Deltas) != 1 {
		t.Errorf("%v allocations for %d deltas", allocations, len(ev.Deltas))
	}
}
