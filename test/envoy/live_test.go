package envoy

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

// incoming is a reply whose body is still arriving.
type incoming struct {
	t        *testing.T
	response *http.Response
	seen     strings.Builder
}

// open sends a request, and returns once the reply's headers are in.
func (s *site) open(r *http.Request) *incoming {
	s.t.Helper()
	response, err := s.client.Do(r)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = response.Body.Close() })
	return &incoming{t: s.t, response: response}
}

func (s *site) openChat() *incoming {
	s.t.Helper()
	return s.open(s.request(http.MethodPost, chatPath, strings.NewReader(chatRequest(question))))
}

// until reads on until the body holds text, and returns all of it so far.
func (in *incoming) until(text string) string {
	in.t.Helper()
	buffer := make([]byte, 32<<10)
	for !strings.Contains(in.seen.String(), text) {
		n, err := in.response.Body.Read(buffer)
		if in.seen.Write(buffer[:n]); err != nil && n == 0 {
			in.t.Fatalf("%v while waiting for %q, after status %d and %q", err, text, in.response.StatusCode, in.seen.String())
		}
	}
	return in.seen.String()
}

func (in *incoming) finish() message {
	_, err := io.Copy(&in.seen, in.response.Body)
	r := in.response
	return message{status: r.StatusCode, header: r.Header, trailer: r.Trailer, body: in.seen.String(), err: err}
}

// feed is an upstream's streamed reply, which the test writes piece by piece.
type feed struct {
	steps chan func(http.ResponseWriter) (more bool)
	// done is closed when the upstream has ended, or has lost its client.
	done chan struct{}
}

// newFeed returns a feed that starts with pieces.
func newFeed(pieces ...string) *feed {
	f := &feed{steps: make(chan func(http.ResponseWriter) bool, 256), done: make(chan struct{})}
	f.send(pieces...)
	return f
}

func (f *feed) send(pieces ...string) {
	for _, piece := range pieces {
		f.steps <- func(w http.ResponseWriter) bool {
			flush(w, piece)
			return true
		}
	}
}

// end sends the last pieces.
func (f *feed) end(pieces ...string) {
	f.send(pieces...)
	f.steps <- func(http.ResponseWriter) bool { return false }
}

// die breaks the connection.
func (f *feed) die() {
	f.steps <- func(http.ResponseWriter) bool { panic(http.ErrAbortHandler) }
}

func (f *feed) handler(header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		defer close(f.done)
		w.Header().Set("Content-Type", eventStream)
		setHeader(w.Header(), header)
		flush(w, "")
		for more := true; more; {
			select {
			case step := <-f.steps:
				more = step(w)
			case <-r.Context().Done():
				return
			}
		}
	}
}

func flush(w http.ResponseWriter, piece string) {
	_, _ = io.WriteString(w, piece)
	_ = http.NewResponseController(w).Flush()
}

// answer returns a handler that sends body whole, with its length, as JSON unless
// header says otherwise.
func answer(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		setHeader(w.Header(), append([]string{"Content-Type", "application/json", "Content-Length", fmt.Sprint(len(body))}, header...))
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func say(text string) http.HandlerFunc { return answer(http.StatusOK, completion(text)) }

// stream returns a handler that flushes each piece, as events unless header says otherwise.
func stream(pieces []string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", eventStream)
		setHeader(w.Header(), header)
		for _, piece := range pieces {
			flush(w, piece)
		}
	}
}

// socket speaks HTTP/1.1 by hand, for what net/http would not send.
type socket struct {
	*site
	conn   net.Conn
	reader *bufio.Reader
}

// dial connects to Envoy and sends the head of a request.
func (s *site) dial(method, target string, lines ...string) *socket {
	s.t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.stack.URL, "http://"))
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = conn.Close() })
	if err := conn.SetDeadline(time.Now().Add(patience)); err != nil {
		s.t.Fatal(err)
	}
	c := &socket{site: s, conn: conn, reader: bufio.NewReader(conn)}
	c.write(strings.Join(append([]string{method + " " + target + " HTTP/1.1", "Host: " + s.host}, lines...), "\r\n") + "\r\n\r\n")
	return c
}

// upload starts a chunked POST of JSON.
func (s *site) upload(target string, lines ...string) *socket {
	s.t.Helper()
	return s.dial(http.MethodPost, target, append(lines, "Content-Type: application/json", "Transfer-Encoding: chunked")...)
}

func (c *socket) write(text string) {
	c.t.Helper()
	if _, err := io.WriteString(c.conn, text); err != nil {
		c.t.Fatal(err)
	}
}

// chunks sends pieces of a chunked body. An empty one ends it.
func (c *socket) chunks(pieces ...string) {
	c.t.Helper()
	c.write(chunked(pieces...))
}

func chunked(pieces ...string) string {
	var framed strings.Builder
	for _, piece := range pieces {
		fmt.Fprintf(&framed, "%x\r\n%s\r\n", len(piece), piece)
	}
	return framed.String()
}

func (c *socket) reply() message {
	c.t.Helper()
	response, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		c.t.Fatal(err)
	}
	defer response.Body.Close()
	return (&incoming{t: c.t, response: response}).finish()
}

func contentLength(body string) string { return fmt.Sprint("Content-Length: ", len(body)) }
