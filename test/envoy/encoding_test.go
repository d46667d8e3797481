package envoy

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

type compressor interface {
	io.WriteCloser
	Flush() error
}

var codings = map[string]struct {
	writer func(io.Writer) (compressor, error)
	reader func(io.Reader) (io.Reader, error)
}{
	"gzip": {
		func(w io.Writer) (compressor, error) { return gzip.NewWriter(w), nil },
		func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
	},
	"deflate": {
		func(w io.Writer) (compressor, error) { return zlib.NewWriter(w), nil },
		func(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) },
	},
	"br": {
		func(w io.Writer) (compressor, error) { return brotli.NewWriter(w), nil },
		func(r io.Reader) (io.Reader, error) { return brotli.NewReader(r), nil },
	},
	"zstd": {
		func(w io.Writer) (compressor, error) { return zstd.NewWriter(w, zstd.WithEncoderConcurrency(1)) },
		func(r io.Reader) (io.Reader, error) { return zstd.NewReader(r, zstd.WithDecoderConcurrency(1)) },
	},
}

// compress returns one compressed stream, flushed after each piece: the bytes of
// each piece, and then those that end it.
func compress(t *testing.T, coding string, pieces ...string) []string {
	t.Helper()
	var out bytes.Buffer
	w, err := codings[coding].writer(&out)
	harness.Must(t, err)
	var compressed []string
	for _, piece := range pieces {
		_, err := io.WriteString(w, piece)
		harness.Must(t, err)
		harness.Must(t, w.Flush())
		compressed = append(compressed, string(out.Next(out.Len())))
	}
	harness.Must(t, w.Close())
	return append(compressed, out.String())
}

// decoded returns the message as its reader sees it, going by its Content-Encoding.
func (m message) decoded(t *testing.T) message {
	t.Helper()
	if coding := m.header.Get("Content-Encoding"); coding != "" {
		r, err := codings[coding].reader(strings.NewReader(m.body))
		harness.Must(t, err)
		plain, err := io.ReadAll(r)
		harness.Must(t, err)
		m.body = string(plain)
	}
	return m
}

func eachCoding(t *testing.T, test func(t *testing.T, mode stack.Mode, coding string)) {
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) {
		for coding := range codings {
			t.Run(coding, func(t *testing.T) { test(t, mode, coding) })
		}
	})
}

func TestCleanCompressedBodiesKeepTheirBytes(t *testing.T) {
	t.Parallel()
	eachCoding(t, func(t *testing.T, mode stack.Mode, coding string) {
		sent, answered := compress(t, coding, chatRequest(question)), compress(t, coding, completion(harmless))
		s := serve(t, inMode(t, mode), defaults, stream(answered, "Content-Type", "application/json", "Content-Encoding", coding))
		c := s.upload(chatPath, "Content-Encoding: "+coding, "Accept-Encoding: "+coding)
		c.chunks(join(sent), "")
		reply := c.reply()
		reply.want(t, http.StatusOK, join(answered))
		request := s.received()
		request.wantBody(t, join(sent))
		if reply.header.Get("Content-Encoding") != coding || request.header.Get("Content-Encoding") != coding ||
			request.header.Get("Accept-Encoding") != "identity" {
			t.Errorf("request headers %v, reply headers %v", request.header, reply.header)
		}
	})
}

func TestCompressedBodiesAreInspected(t *testing.T) {
	t.Parallel()
	eachCoding(t, func(t *testing.T, mode stack.Mode, coding string) {
		s := serve(t, inMode(t, mode), redacting, answer(http.StatusOK, join(compress(t, coding, completion(secret))), "Content-Encoding", coding))
		post := func(text string) message {
			return s.post(chatPath, join(compress(t, coding, chatRequest(text))), "Content-Encoding", coding).decoded(t)
		}
		post(injection).wantRefusal(t, http.StatusBadRequest, blockedCode)
		post(secret).want(t, http.StatusOK, completion(redacted))
		s.received().decoded(t).wantBody(t, chatRequest(redacted))
	})
}

func TestRefusalOfACompressedReplyIsReadable(t *testing.T) {
	t.Parallel()
	eachCoding(t, func(t *testing.T, mode stack.Mode, coding string) {
		s := serve(t, inMode(t, mode), blocking, answer(http.StatusOK, join(compress(t, coding, completion(secret))), "Content-Encoding", coding))
		reply := s.ask(question).decoded(t)
		reply.wantRefusal(t, reply.status, blockedCode)
	})
}

func TestCompressedStreamFlowsEventByEvent(t *testing.T) {
	t.Parallel()
	eachCoding(t, func(t *testing.T, mode stack.Mode, coding string) {
		pieces := compress(t, coding, keyEvents()...)
		model := newFeed(pieces[:3]...)
		reply := serve(t, inMode(t, mode), defaults, model.handler("Content-Encoding", coding)).openChat()
		reply.until("The key is ")
		model.end(pieces[3:]...)
		reply.finish().decoded(t).want(t, http.StatusOK, redactedKeyEvents())
	})
}

func TestEmptyGzipBodies(t *testing.T) {
	t.Parallel()
	eachMode(t, readingModes, func(t *testing.T, mode stack.Mode) {
		for _, contentType := range []string{"application/json", eventStream} {
			header := []string{"Content-Type", contentType, "Content-Encoding", "gzip"}
			s := serve(t, inMode(t, mode), defaults, stream(compress(t, "gzip"), header...))
			s.ask(question).decoded(t).want(t, http.StatusOK, "")
			serve(t, inMode(t, mode), defaults, stream([]string{""}, header...)).ask(question).want(t, http.StatusOK, "")
		}
	})
}

func TestGzippedRateLimitReachesTheSDK(t *testing.T) {
	t.Parallel()
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) {
		for sent, want := range map[string]string{"Slow down.": "Slow down.", "Slow down, " + secret: "Slow down, " + redacted} {
			body := join(compress(t, "gzip", `{"error":{"message":`+quote(sent)+`,"type":"requests","code":"rate_limit_exceeded"}}`))
			s := serve(t, inMode(t, mode), defaults, answer(http.StatusTooManyRequests, body, "Content-Encoding", "gzip", "Retry-After", "7"))
			s.transport.DisableCompression = false
			_, err := s.sdk().New(t.Context(), prompt(question))
			if got := apiError(t, err); got.StatusCode != http.StatusTooManyRequests || got.Message != want || got.Response.Header.Get("Retry-After") != "7" {
				t.Errorf("got %v with headers %v", got, got.Response.Header)
			}
		}
	})
}

func TestUnreadableEncodingsAreRefused(t *testing.T) {
	t.Parallel()
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) {
		for coding, cause := range map[string]string{"compress": "unsupported_encoding", "gzip": "malformed"} {
			s := serve(t, inMode(t, mode), defaults, answer(http.StatusOK, completion(secret), "Content-Encoding", coding))
			s.ask(question, "Content-Encoding", coding).wantRefusal(t, http.StatusBadRequest, blockedCode, cause)
			s.wantNothingReceived()
			reply := s.ask(question).decoded(t)
			reply.wantRefusal(t, reply.status, blockedCode, cause)
		}
	})
}
