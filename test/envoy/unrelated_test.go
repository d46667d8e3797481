package envoy

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

func TestUnrelatedTrafficIsUntouched(t *testing.T) {
	t.Parallel()
	bait := quote(injection + " " + secret)
	cases := map[string]struct{ path, contentType, body string }{
		"JSON":                 {"/orders", "application/json", `{"note":` + bait + `}`},
		"JSON with messages":   {"/inbox", "application/json", chatRequest(injection)},
		"JSON array":           {"/events", "application/json", `[{"note":` + bait + `}]`},
		"broken JSON":          {"/orders", "application/json", `{"note":` + bait},
		"JSON lines":           {"/_bulk", "application/json", `{"index":{}}` + "\n" + `{"note":` + bait + "}\n"},
		"other JSON-RPC":       {"/rpc", "application/json", `{"jsonrpc":"2.0","id":1,"method":"eth_call","params":[` + bait + `]}`},
		"form":                 {"/login", "application/x-www-form-urlencoded", "token=" + secret},
		"binary":               {"/files", "application/octet-stream", "\x00\xff\xfe" + secret},
		"longer path":          {chatPath + "/feedback", "application/json", chatRequest(injection)},
		"code completions":     {"/editor/completions", "application/json", `{"file":"a.go","near":` + bait + `}`},
		"text messages":        {"/v1/messages", "application/json", `{"to":"+41790000000","text":` + bait + `}`},
		"form on a chat path":  {chatPath, "multipart/form-data; boundary=x", "--x\r\n\r\n" + secret + "\r\n--x--\r\n"},
		"over the body's look": {"/rpc", "application/json", `{"params":[` + quote(prose(300<<10)) + `],"method":"store"}`},
	}
	eachMode(t, readingModes, func(t *testing.T, mode stack.Mode) {
		for name, tc := range cases {
			t.Run(name, func(t *testing.T) {
				s := serve(t, inMode(t, mode), blocking, say(secret))
				s.post(tc.path, tc.body, "Content-Type", tc.contentType).want(t, http.StatusOK, completion(secret))
				s.received().wantBody(t, tc.body)
			})
		}
	})
}

func TestUnrelatedTrafficKeepsItsEncoding(t *testing.T) {
	t.Parallel()
	eachMode(t, readingModes, func(t *testing.T, mode stack.Mode) {
		events := compress(t, "gzip", "data: "+secret+"\n\n", "data: 2\n\n")
		s := serve(t, inMode(t, mode), blocking, stream(events, "Content-Encoding", "gzip"))
		for _, r := range []*http.Request{
			s.request(http.MethodPost, "/orders", strings.NewReader(`{"sku":"a-1"}`), "Accept-Encoding", "gzip"),
			s.request(http.MethodGet, "/prices", nil, "Accept-Encoding", "gzip", "Accept", eventStream),
		} {
			s.do(r).want(t, http.StatusOK, join(events))
			if got := s.received().header.Get("Accept-Encoding"); got != "gzip" {
				t.Errorf("%s: Accept-Encoding is %q", r.Method, got)
			}
		}
	})
}

func TestUnrelatedUploadsFlow(t *testing.T) {
	t.Parallel()
	run := func(t *testing.T, mode stack.Mode, contentType, start string) {
		started := make(chan struct{})
		s := serveUnread(t, inMode(t, mode), defaults, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.CopyN(io.Discard, r.Body, int64(len(start)))
			close(started)
			rest, _ := io.ReadAll(r.Body)
			_, _ = w.Write(rest)
		})
		c := s.dial(http.MethodPost, "/files", "Content-Type: "+contentType, "Transfer-Encoding: chunked")
		c.chunks(start)
		await(t, started, "the start of the upload")
		c.chunks("the rest", "")
		c.reply().want(t, http.StatusOK, "the rest")
	}
	eachMode(t, unbufferedModes, func(t *testing.T, mode stack.Mode) {
		run(t, mode, "application/zip", "PK")
		// JSON could be MCP, so in BUFFERED mode Envoy has to hold it.
		if mode != stack.Buffered {
			run(t, mode, "application/json", `{"rows":[`)
		}
	})
}

func TestUnrelatedRepliesFlow(t *testing.T) {
	t.Parallel()
	eachMode(t, readingModes, func(t *testing.T, mode stack.Mode) {
		for name, tc := range map[string]struct{ method, body, accept, contentType, first string }{
			"events":              {http.MethodGet, "", eventStream, eventStream, "data: " + secretHead + "\n\n"},
			"events after a POST": {http.MethodPost, `{"symbol":"X"}`, eventStream, eventStream, "data: " + secretHead},
			"download":            {http.MethodGet, "", "*/*", "application/json", `{"key":"` + secretHead},
			"JSON after a POST":   {http.MethodPost, `{"symbol":"X"}`, "*/*", "application/json", `{"key":"` + secretHead},
		} {
			t.Run(name, func(t *testing.T) {
				server := newFeed(tc.first)
				s := serve(t, inMode(t, mode), blocking, server.handler("Content-Type", tc.contentType))
				reply := s.open(s.request(tc.method, "/prices", strings.NewReader(tc.body), "Accept", tc.accept))
				reply.until(tc.first)
				server.end(secretTail)
				reply.finish().want(t, http.StatusOK, tc.first+secretTail)
			})
		}
	})
}
