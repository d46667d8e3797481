package sse_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	reference "github.com/tmaxmax/go-sse"

	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/sse"
)

// frames cuts a stream that arrives in pieces. It tells of the end only if eof is set.
func frames(t *testing.T, framer *sse.Framer, eof bool, pieces ...string) (all []wire.Frame) {
	var buf []byte
	for i, piece := range pieces {
		for buf = append(buf, piece...); len(buf) > 0; {
			var f wire.Frame
			whole, err := framer.Next(buf, eof && i == len(pieces)-1, &f)
			if err != nil {
				t.Fatal(err)
			}
			if !whole {
				break
			}
			all, buf = append(all, f), buf[len(f.Raw):]
		}
	}
	return all
}

var streams = []string{
	"data: a\n\ndata:b\n\n",
	"\ufeffevent: e\nid: 1\nretry: 5\ndata: é\n\n",
	": hello\n\n: ping\ndata: a\n: within\ndata:  b\n\n\n\n",
	"\ufeff: hello\ndata: a\n\n",
	"data\ndata: a\ndata:\n\ndata:\n\nevent: only\n\n",
	"Data: no\ndata : no\n data: no\nstray\ndata: a:b\n\n",
	"data: " + strings.Repeat("x", 505) + "\ndata: y\n\n",
}

// FuzzFramer checks that frames keep every byte, do not depend on the split, and
// hold the events that another parser finds.
func FuzzFramer(f *testing.F) {
	for _, stream := range streams {
		for _, newline := range []string{"\n", "\r\n", "\r"} {
			f.Add(strings.ReplaceAll(stream, "\n", newline))
		}
	}
	f.Add("data: a\rdata: b\r\ndata: c\r\r\n: x\r\ndata: d\n\r")
	f.Fuzz(func(t *testing.T, stream string) {
		// Unlike a client, the framer allows a byte order mark before every event.
		if len(stream) > 2000 || strings.LastIndex(stream, "\ufeff") > 0 {
			return
		}
		stream += "\n\n\n"
		whole := frames(t, new(sse.Framer), true, stream)
		for cut := range len(stream) {
			if got := frames(t, new(sse.Framer), true, stream[:cut], stream[cut:]); !reflect.DeepEqual(got, whole) {
				t.Fatalf("cut at %d: %v\nwhole: %v", cut, got, whole)
			}
		}
		var raw string
		var got, want []string
		for _, f := range frames(t, new(sse.Framer), true, strings.Split(stream, "")...) {
			if raw += string(f.Raw); len(f.Data) > 0 {
				got = append(got, string(f.Name)+"|"+string(f.Data))
			}
		}
		for event, err := range reference.Read(strings.NewReader(stream), nil) {
			if err != nil {
				t.Fatal(err)
			}
			if event.Data != "" {
				want = append(want, event.Type+"|"+event.Data)
			}
		}
		if raw != stream || !slices.Equal(got, want) {
			t.Fatalf("bytes %q, events %q, want %q", raw, got, want)
		}
	})
}

func TestFramesLeaveWithoutWaitingForMore(t *testing.T) {
	for _, stream := range []string{"data: a\n\n", "data: a\r\n\r\n", "data: a\r\r", ": ping\n"} {
		if got := frames(t, new(sse.Framer), false, strings.Split(stream, "")...); len(got) != 1 || got[0].KeepAlive != (stream[0] == ':') {
			t.Errorf("%q: %v", stream, got)
		}
	}
}

func TestUnfinishedEventAndStrayLinesAreShown(t *testing.T) {
	got := frames(t, new(sse.Framer), true, "<p>\nid: 1\nData: b\ndata: a")
	if len(got) != 1 || string(got[0].Data) != "a" || string(got[0].Stray) != "<p>\nData: b" {
		t.Errorf("got %+v", got)
	}
}

func TestRewriteKeepsFieldsAndLineEndings(t *testing.T) {
	for _, c := range []struct{ frame, data, want string }{
		{"event: e\nid: 1\ndata:a\n: c\n\n", "b", "event: e\nid: 1\ndata:b\n: c\n\n"},
		{"data: a\ndata: b\n\n", "c\nd\ne", "data: c\ndata: d\ndata: e\n\n"},
		{"data\ndata: a\n\n", "\nb", "data:\ndata:b\n\n"},
		{"event: e\ndata: a\n\n", "", ""},
		{"event: e\nid: 1\ndata: a\n\n", "", "id: 1\n\n"},
	} {
		for _, newline := range []string{"\n", "\r\n", "\r"} {
			var framer sse.Framer
			f := frames(t, &framer, false, strings.ReplaceAll(c.frame, "\n", newline))[0]
			got := slices.Concat(framer.Rewrite(&f, append([]byte(nil), c.data...)), framer.KeepAlive(), framer.Event("error", "{}"))
			if want := strings.ReplaceAll(c.want+": keep-alive\nevent: error\ndata: {}\n\n", "\n", newline); string(got) != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}
