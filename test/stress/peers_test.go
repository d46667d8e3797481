//go:build stress

package stress

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
)

// trickle gives a few bytes at a time, each after a pause.
type trickle struct {
	rest  io.Reader
	pause time.Duration
}

func (s trickle) Read(p []byte) (int, error) {
	time.Sleep(s.pause)
	return s.rest.Read(p[:min(len(p), 8)])
}

func TestSlowSenders(t *testing.T) {
	r := newRig(t, "", stack.Options{})
	senders := scaled(500, 20)
	each(senders, senders, func(i int) {
		request, want := question(prose(i, 200)), whole
		if i%2 == 1 {
			request, want = question(prose(i, 200)+". "+gt.Injection), blocked
		}
		r.want(r.do(call{request: request, send: trickle{strings.NewReader(request), scaled(100*time.Millisecond, 10*time.Millisecond)}}), want)
	})
}

func TestStalledReaders(t *testing.T) {
	r := newRig(t, "", stack.Options{})
	pieces := append(slices.Repeat([]string{deltas(prose(0, 16<<10) + "\n")}, scaled(2048, 64)), gt.ChatFinish)
	readers, want := scaled(8, 2), strings.Join(pieces, "")
	stop := background(func(i int) { r.mixed(i) })
	each(readers, readers, func(int) {
		stall := func(func()) { time.Sleep(scaled(8*time.Second, time.Second)) }
		r.want(r.do(call{upstream: streamOf(nil, pieces...), want: want, onFirstByte: stall}), whole)
	})
	stop()
	r.note("%d streams of %d MiB", readers, len(want)/mebibyte)
}

func TestCancellationsInEveryPhase(t *testing.T) {
	r := newRig(t, `rego: |
  package shield
  warn contains {"reason": "counted"} if { input.model == "slow"; count([n | some n in `+numbers(500)+`]) > 0 }`, stack.Options{})
	never := make(chan struct{})
	each(scaled(10_000, 300), 64, func(i int) {
		soon := time.Duration(1+i%20) * time.Millisecond
		var c call
		switch i % 5 {
		case 0: // In the upload.
			c = call{request: question(prose(i, 2000)), cancelAfter: soon}
			c.send = trickle{strings.NewReader(c.request), time.Millisecond}
		case 1: // In the scan, or in Rego.
			c = call{request: `{"model":"slow","messages":[` + gt.ChatMessage("user", prose(i, 8000)) + `]}`, cancelAfter: soon}
			c.upstream = func(_ http.ResponseWriter, r *http.Request) { until(never)(r) }
		case 2: // Before the upstream answers.
			c = call{upstream: func(_ http.ResponseWriter, r *http.Request) { until(never)(r) }, cancelAfter: 5 * soon}
		case 3: // In a reply that is held whole.
			c = call{cancelAfter: 5 * soon, upstream: func(w http.ResponseWriter, r *http.Request) {
				answer(completion(gt.Secret)[:90])(w, r)
				w.(http.Flusher).Flush()
				until(never)(r)
			}}
		default: // In the middle of a secret.
			c = secretStream(func(r *http.Request) { until(never)(r); panic(http.ErrAbortHandler) })
			c.onFirstByte = func(cancel func()) { cancel() }
		}
		// Go's client closes a connection on which it has reset many streams, with the others on it.
		r.want(r.do(c), cancelled, broken)
	})
	each(30, 3, func(i int) { r.mixed(i) })
}

func TestUpstreamDiesInMidSecret(t *testing.T) {
	r := newRig(t, "", stack.Options{})
	each(scaled(1000, 50), 32, func(i int) {
		c := secretStream(func(*http.Request) { panic(http.ErrAbortHandler) })
		if i%2 == 1 { // It ends its body as if nothing were amiss.
			c.upstream = streamOf(nil, deltas("Here it is.\n", secretHead))
		}
		r.want(r.do(c), broken, unavailable)
	})
}
