//go:build stress

package stress

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
)

// The outcomes of an exchange. The last three are never allowed.
const (
	// whole means that both bodies arrived as they should have.
	whole = "whole"
	// blocked and unavailable are the filter's own errors.
	blocked, unavailable = "blocked", "unavailable"
	// broken is a reset, or Envoy's own error.
	broken    = "broken"
	cancelled = "cancelled"

	leaked, damaged, hung = "LEAKED", "DAMAGED", "HUNG"
)

// The halves of a secret. Neither may reach a client.
var secretHead, secretTail = gt.Secret[:20], gt.Secret[20:]

// call is one exchange. The zero call is a short question and its answer.
type call struct {
	request string
	// send, if set, replaces request on the wire. The upstream should still get request.
	send   io.Reader
	header http.Header
	// upstream answers once it has the whole request. want is what the client should get.
	upstream http.HandlerFunc
	want     string
	// onFirstByte runs once the reply has begun. cancel gives the exchange up.
	onFirstByte func(cancel func())
	// cancelAfter, if set, gives it up after that time.
	cancelAfter time.Duration
}

type result struct {
	outcome   string
	status    int
	body      string
	err       error
	firstByte time.Duration
}

// arrival is the upstream's side of a call.
type arrival struct {
	call    *call
	damaged atomic.Bool
}

func (r *rig) dispatch(w http.ResponseWriter, request *http.Request) {
	found, ok := r.handlers.Load(request.Header.Get("X-Call"))
	sum := crc32.NewIEEE()
	if _, err := io.Copy(sum, request.Body); err != nil || !ok {
		panic(http.ErrAbortHandler) // It was refused or given up.
	}
	a := found.(*arrival)
	want := crc32.NewIEEE()
	_, _ = io.Copy(want, struct{ io.Reader }{strings.NewReader(a.call.request)})
	a.damaged.Store(sum.Sum32() != want.Sum32())
	a.call.upstream(w, request)
}

func (r *rig) do(c call) result {
	id := strconv.FormatInt(r.calls.Add(1), 10)
	c.request = cmp.Or(c.request, question("How is order "+id+" doing?"))
	if c.upstream == nil {
		c.want = completion("It is on its way.")
		c.upstream = answer(c.want)
	}
	if c.send == nil {
		c.send = strings.NewReader(c.request)
	}
	a := &arrival{call: &c}
	r.handlers.Store(id, a)
	defer r.handlers.Delete(id)

	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if c.cancelAfter > 0 {
		defer time.AfterFunc(c.cancelAfter, cancel).Stop()
	}
	got := r.exchange(ctx, cancel, id, &c)
	got.outcome = judge(&got, c.want, a.damaged.Load(), ctx.Err())
	return got
}

func (r *rig) exchange(ctx context.Context, cancel func(), id string, c *call) (got result) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.URL+"/v1/chat/completions", c.send)
	if err != nil {
		return result{err: err}
	}
	if c.header != nil {
		request.Header = c.header.Clone()
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Call", id)
	start := time.Now()
	response, err := r.client.Do(request)
	if err != nil {
		return result{err: err}
	}
	defer response.Body.Close()
	var body bytes.Buffer
	if _, err = io.CopyN(&body, response.Body, 1); err == nil {
		if got.firstByte = time.Since(start); c.onFirstByte != nil {
			c.onFirstByte(cancel)
		}
		_, err = io.Copy(&body, response.Body)
	}
	got.status, got.body, got.err = response.StatusCode, body.String(), err
	return got
}

func judge(got *result, want string, requestDamaged bool, gaveUp error) string {
	switch {
	case strings.Contains(got.body, secretHead) || strings.Contains(got.body, secretTail):
		return leaked
	case requestDamaged:
		return damaged
	case got.err == nil && got.status == http.StatusOK && got.body == want:
		return whole
	case strings.Contains(got.body, "shieldmesh_blocked"):
		return blocked
	case strings.Contains(got.body, "shieldmesh_unavailable"):
		return unavailable
	case errors.Is(gaveUp, context.DeadlineExceeded):
		return hung
	case gaveUp != nil:
		return cancelled
	case got.err != nil || got.status >= http.StatusInternalServerError:
		return broken
	default:
		return damaged
	}
}

func question(text string) string { return gt.ChatRequest(gt.ChatMessage("user", text)) }

func completion(text string) string { return gt.ChatReply(gt.ChatMessage("assistant", text)) }

// prose returns size bytes that need no escaping. They differ for each seed.
func prose(seed, size int) string {
	line := fmt.Sprintf("The ferry number %d left the harbour at dawn, and the crew counted the crates again. ", seed)
	return strings.Repeat(line, size/len(line)+1)[:size]
}

func answer(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, body)
	}
}

func deltas(texts ...string) string { return gt.ChatEvents(`{"content":$}`, texts...) }

// streamOf sends the pieces, and calls between, if it is set, before each but the first.
func streamOf(between func(*http.Request), pieces ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for i, piece := range pieces {
			if i > 0 && between != nil {
				between(r)
			}
			if _, err := io.WriteString(w, piece); err != nil {
				return
			}
			w.(http.Flusher).Flush()
		}
	}
}

// secretStream is a reply that pauses in the middle of a secret.
func secretStream(pause func(*http.Request)) call {
	return call{
		upstream: streamOf(pause, deltas("Here it is.\n", secretHead), deltas(secretTail, " Keep it safe.")+gt.ChatFinish),
		want:     deltas("Here it is.\n", "[REDACTED]", "", " Keep it safe.") + gt.ChatFinish,
	}
}

func sleep(d time.Duration) func(*http.Request) { return func(*http.Request) { time.Sleep(d) } }

func until(done <-chan struct{}) func(*http.Request) {
	return func(r *http.Request) {
		select {
		case <-done:
		case <-r.Context().Done():
		}
	}
}

// mixed is the ordinary load: questions, streams with a secret, and attacks. Beside its
// own outcome, an exchange may have one of those tolerated.
func (r *rig) mixed(i int, tolerated ...string) {
	switch i % 3 {
	case 0:
		r.want(r.do(call{}), append(tolerated, whole)...)
	case 1:
		r.want(r.do(secretStream(sleep(10*time.Millisecond))), append(tolerated, whole)...)
	default:
		r.want(r.do(call{request: question(gt.Injection)}), append(tolerated, blocked)...)
	}
}
