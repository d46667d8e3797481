//go:build stress

package stress

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

// sized returns wrap's result for as much prose as makes it size bytes.
func sized(size int, wrap func(string) string) string { return wrap(prose(size, size-len(wrap("")))) }

func gzipped(t *testing.T, plain io.Reader) call {
	t.Helper()
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, err := io.Copy(w, plain)
	harness.Must(t, err)
	harness.Must(t, w.Close())
	return call{request: packed.String(), header: http.Header{"Content-Encoding": {"gzip"}}}
}

// spaces never ends.
type spaces struct{}

func (spaces) Read(p []byte) (int, error) { return copy(p, bytes.Repeat([]byte(" "), len(p))), nil }

func TestLimitsJustUnderAndOver(t *testing.T) {
	limits := guard.DefaultLimits()
	body, event := scaled(limits.Body, mebibyte), scaled(limits.Event, mebibyte/2)
	r := newRig(t, "", stack.Options{FilterFlags: []string{"--max-body", strconv.Itoa(body), "--max-event", strconv.Itoa(event)}})
	for flag, at := range map[string]func(over int) call{
		"--max-body": func(over int) call { return call{request: sized(body+over, question)} },
		"--max-body in a reply": func(over int) call {
			reply := sized(body+over, completion)
			return call{upstream: answer(reply), want: reply}
		},
		"--max-body unpacked": func(over int) call { return gzipped(t, strings.NewReader(sized(body+over, question))) },
		"--max-event": func(over int) call {
			events := sized(event+over, func(text string) string { return deltas(text) }) + gt.ChatFinish
			return call{upstream: streamOf(nil, events), want: events}
		},
		"deep": func(over int) call {
			levels := limits.Depth - 1 + over
			return call{request: `{"model":"m","messages":[],"metadata":` + strings.Repeat("[", levels) + strings.Repeat("]", levels) + "}"}
		},
	} {
		r.want(r.do(at(0)), whole)
		got := r.do(at(1))
		if r.want(got, blocked); !strings.Contains(got.body, strings.Fields(flag)[0]) {
			t.Errorf("past %s, the refusal is %.300q", flag, got.body)
		}
	}

	bomb := gzipped(t, io.MultiReader(strings.NewReader(`{"messages":[`), io.LimitReader(spaces{}, int64(32*body))))
	each(4, 2, func(int) { r.want(r.do(bomb), blocked) })
	r.want(r.do(call{upstream: func(w http.ResponseWriter, r *http.Request) {
		streamOf(nil, "data: ")(w, r)
		_, _ = io.Copy(w, io.LimitReader(spaces{}, int64(32*body))) // It is cut off long before.
	}}), blocked)
	r.note("bodies, events and depth; a bomb of %d MiB; an endless line", 32*body/mebibyte)
}
