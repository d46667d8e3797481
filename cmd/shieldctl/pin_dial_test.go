package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

// private stands for a credential.
const private = "not-for-printing"

func wantPrivate(t *testing.T, r pinRun) {
	t.Helper()
	if strings.Contains(r.stdout+r.stderr, private) {
		t.Errorf("a credential was printed:\n%s%s", r.stdout, r.stderr)
	}
}

func TestPinSendsHeadersWithEveryRequest(t *testing.T) {
	for transport, handler := range sdkTransports(ticketServer()) {
		url := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer "+private || r.Header.Get("X-Team") != "a: b, c" {
				t.Errorf("%s: %s without the headers", transport, r.Method)
			}
			handler.ServeHTTP(w, r)
		}))
		url = strings.Replace(url, "//", "//user:"+private+"@", 1) + "?key=" + private
		wantPrivate(t, runPin(t, 0, "create", url, "-H", "authorization:Bearer "+private+"\r", "--header", "X-Team: a: b, c"))
	}
}

func TestPinSpeaksToAStatelessOnlyServer(t *testing.T) {
	handler := sdkTransports(ticketServer())["stateless"]
	runPin(t, 0, "create", listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Protocol-Version") != "2026-07-28" || r.Header.Get("Mcp-Method") == "" {
			t.Errorf("a request of an older revision: %v", r.Header)
		}
		handler.ServeHTTP(w, r)
	})))
}

func TestPinSuggestsAnAliasForMessages(t *testing.T) {
	handler := sdkTransports(ticketServer())["HTTP+SSE"]
	url := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			r.URL.Path = "/messages"
		}
		handler.ServeHTTP(w, r)
	}))
	args := []string{"create", url, "--url", "http://tickets/sse"}
	wantLines(t, runPin(t, 0, args...).stderr, `--alias "http://tickets/messages"`)
	if r := runPin(t, 0, append(args, "--alias", "http://tickets/messages")...); strings.Contains(r.stderr, "alias") {
		t.Errorf("the alias is suggested again: %s", r.stderr)
	}
}

func TestPinFailures(t *testing.T) {
	elsewhere := listen(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another origin was contacted") }))
	reply := func(status int, contentType string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			w.WriteHeader(status)
			fmt.Fprint(w, private)
		}
	}
	list := func(result string) http.Handler { return rawServer(func() string { return result }) }
	var pages atomic.Int64
	for cause, handler := range map[string]http.Handler{
		"HTTP 401 Unauthorized; it needs a header": reply(http.StatusUnauthorized, "text/plain"),
		"HTTP 404":                     reply(http.StatusNotFound, "text/plain"),
		"HTTP 503":                     reply(http.StatusServiceUnavailable, "text/plain"),
		"the reply is not MCP":         reply(http.StatusOK, "text/html"),
		"redirects are not followed":   http.RedirectHandler(elsewhere+"?key="+private, http.StatusTemporaryRedirect),
		"repeats a cursor":             list(`{"tools":[],"nextCursor":"a"}`),
		"entry 2 has no name":          list(`{"tools":[{"name":"a"},{"Name":"b"}]}`),
		"a repeated key":               list(`{"tools":[{"name":"a","x":1,"x":2}]}`),
		"a field of the wrong type":    list(`{"tools":"` + private + `"}`),
		"over the limit of 4096 tools": list(`{"tools":[` + strings.Repeat(`{"name":"a"},`, 4096) + `{"name":"a"}]}`),
		"sent over the limit of 32 MiB": rawServer(func() string {
			return fmt.Sprintf(`{"nextCursor":"%d","x":"%s"}`, pages.Add(1), strings.Repeat("a", 4<<20))
		}),
		"at another origin": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodGet {
				w.WriteHeader(http.StatusMethodNotAllowed)
				return
			}
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, "event: endpoint\ndata: %s\n\n", elsewhere)
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}),
	} {
		r := runPin(t, exitError, "create", listen(t, handler)+"?key="+private, "-H", "X-Key: "+private)
		wantLines(t, r.stderr, cause)
		if wantPrivate(t, r); r.stdout != "" {
			t.Errorf("%s: printed %s", cause, r.stdout)
		}
	}
}

func TestPinTimesOut(t *testing.T) {
	url := listen(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	wantLines(t, runPin(t, exitError, "create", url, "--timeout", "50ms").stderr, "within the --timeout of 50ms")
}

func TestPinUsageErrors(t *testing.T) {
	url := serveTools(t)
	for cause, args := range map[string][]string{
		"header 1 is not":       {url, "-H", "Bearer " + private},
		"header 2 is not":       {url, "-H", "A: b", "-H", "A: " + private + "\nB: c"},
		"is not one such as":    {private + ":8080/mcp"},
		"metadata.name":         {url, "--name", "Not a name"},
		"spec.url: is not a UR": {url, "--url", "tickets"},
	} {
		r := runPin(t, exitError, append([]string{"create"}, args...)...)
		wantLines(t, r.stderr, cause)
		wantPrivate(t, r)
	}
}
