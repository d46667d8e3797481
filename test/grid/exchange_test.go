package grid

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

// patience bounds each wait for something that should happen at once.
const patience = 30 * time.Second

// setup describes an exchange. Only api is required.
type setup struct {
	api    api
	stack  *harness.Stack
	policy string
	// gzip compresses the request, and the reply whatever the request accepts.
	streamed, gzip bool

	// cut splits the provider's texts into deltas.
	cut func(string) []string
	// respond, if set, makes the answer from the request that reached the provider.
	respond func(request []byte) answer
	// failWith is the status of an error that the provider sends in place of an answer.
	failWith int
	// endAfter is text after which the provider ends its stream, unfinished.
	endAfter string
	// awaited is text that the client must have before the provider ends its stream.
	awaited string
}

// body is a message's content.
type body struct {
	// wire is as it travelled, and plain is decompressed.
	wire, plain []byte
}

// exchange is one call of an SDK, with the bytes on both sides of Envoy. Its Host
// header picks the policy and marks its decisions; every connection goes to Envoy.
type exchange struct {
	setup
	t    *testing.T
	host string
	// flowed is closed once the client has the awaited text.
	flowed chan struct{}

	// got and err are what the SDK returned.
	got answer
	err error

	attempts       int
	sent, received body
	status         int
	header         http.Header

	// provider is set once a request has reached it.
	provider atomic.Pointer[providerView]
}

var (
	exchanges     sync.Map
	exchangeCount atomic.Int64
	transport     = &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 16}
)

// run has the SDK send c, and the provider give a.
func (s setup) run(t *testing.T, c conversation, a answer) *exchange {
	t.Helper()
	if s.respond == nil {
		s.respond = func([]byte) answer { return a }
	}
	if s.cut == nil {
		s.cut = intoTokens
	}
	s.stack = cmp.Or(s.stack, shared)
	x := &exchange{
		setup: s, t: t, flowed: make(chan struct{}),
		host: fmt.Sprintf("call%d.%s.test", exchangeCount.Add(1), cmp.Or(s.policy, defaults)),
	}
	exchanges.Store(x.host, x)
	defer exchanges.Delete(x.host)
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	defer cancel()
	x.got, x.err = s.api.ask(ctx, x, c)
	return x
}

func (x *exchange) client() *http.Client { return &http.Client{Transport: x} }

// RoundTrip reads each reply to its end, so that bytes after an error count too.
func (x *exchange) RoundTrip(r *http.Request) (*http.Response, error) {
	x.attempts++
	r, err := x.prepare(r)
	if err != nil {
		return nil, err
	}
	response, err := transport.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	x.status, x.header = response.StatusCode, response.Header.Clone()
	err = x.receive(response)
	response.Body = io.NopCloser(io.MultiReader(bytes.NewReader(x.received.plain), iotest.ErrReader(cmp.Or(err, io.EOF))))
	return response, nil
}

func (x *exchange) prepare(r *http.Request) (_ *http.Request, err error) {
	defer r.Body.Close()
	if x.sent, err = readBody(r.Header, r.Body); err != nil {
		return nil, err
	}
	r = r.Clone(r.Context())
	r.Host = x.host
	if x.gzip && r.Header.Get("Content-Encoding") == "" {
		r.Header.Set("Content-Encoding", "gzip")
		x.sent.wire = bytes.Join(compress(x.sent.plain), nil)
	}
	if x.gzip && r.Header.Get("Accept-Encoding") == "" {
		r.Header.Set("Accept-Encoding", "gzip")
	}
	r.Body, r.GetBody, r.ContentLength = io.NopCloser(bytes.NewReader(x.sent.wire)), nil, int64(len(x.sent.wire))
	return r, nil
}

// receive decompresses a reply as net/http does.
func (x *exchange) receive(response *http.Response) (err error) {
	var wire bytes.Buffer
	defer func() { x.received.wire = wire.Bytes() }()
	content := io.TeeReader(response.Body, &wire)
	if response.Header.Get("Content-Encoding") == "gzip" {
		response.Header.Del("Content-Encoding")
		response.Header.Del("Content-Length")
		response.ContentLength = -1
		if content, err = gzip.NewReader(content); err != nil {
			return err
		}
	}
	x.received.plain = nil
	_, err = io.Copy((*receiver)(x), content)
	return err
}

type receiver exchange

func (r *receiver) Write(p []byte) (int, error) {
	had := r.hasAwaited()
	if r.received.plain = append(r.received.plain, p...); !had && r.hasAwaited() {
		close(r.flowed)
	}
	return len(p), nil
}

func (r *receiver) hasAwaited() bool {
	return r.awaited != "" && bytes.Contains(legible(r.received.plain), []byte(r.awaited))
}

func readBody(header http.Header, content io.Reader) (b body, err error) {
	if b.wire, err = io.ReadAll(content); err != nil || header.Get("Content-Encoding") != "gzip" {
		return body{b.wire, b.wire}, err
	}
	if content, err = gzip.NewReader(bytes.NewReader(b.wire)); err != nil {
		return b, err
	}
	b.plain, err = io.ReadAll(content)
	return b, err
}

// compress returns one gzip stream, flushed after each piece.
func compress(pieces ...[]byte) (compressed [][]byte) {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	for i, piece := range pieces {
		_, _ = w.Write(piece)
		if i < len(pieces)-1 {
			_ = w.Flush()
		} else {
			_ = w.Close()
		}
		compressed = append(compressed, bytes.Clone(out.Next(out.Len())))
	}
	return compressed
}
