package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	filterv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"

	"github.com/shieldmesh/shieldmesh/extproc"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/wire/protocols"
)

// script plays Envoy's side of one exchange, without a network.
type script struct {
	extprocv3.ExternalProcessor_ProcessServer
	messages []*extprocv3.ProcessingRequest
}

func (*script) Context() context.Context                 { return context.Background() }
func (*script) Send(*extprocv3.ProcessingResponse) error { return nil }

func (s *script) Recv() (*extprocv3.ProcessingRequest, error) {
	if len(s.messages) == 0 {
		return nil, io.EOF
	}
	next := s.messages[0]
	s.messages = s.messages[1:]
	return next, nil
}

func cleanChat() []*extprocv3.ProcessingRequest {
	headers := func(lines ...string) *extprocv3.HttpHeaders {
		all := new(corev3.HeaderMap)
		for _, line := range append(lines, "content-type application/json") {
			key, value, _ := strings.Cut(line, " ")
			all.Headers = append(all.Headers, &corev3.HeaderValue{Key: key, Value: value})
		}
		return &extprocv3.HttpHeaders{Headers: all}
	}
	body := func(text string) *extprocv3.HttpBody {
		return &extprocv3.HttpBody{Body: []byte(text), EndOfStream: true}
	}
	prose := strings.Repeat("The parcel left the depot on Tuesday morning. ", 22)
	return []*extprocv3.ProcessingRequest{
		{Request: &extprocv3.ProcessingRequest_RequestHeaders{RequestHeaders: headers(":method POST", ":path "+gt.ChatPath, ":authority api.test",
			"traceparent 00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01")}},
		{Request: &extprocv3.ProcessingRequest_RequestBody{RequestBody: body(gt.ChatRequest(gt.ChatMessage("user", prose)))}},
		{Request: &extprocv3.ProcessingRequest_ResponseHeaders{ResponseHeaders: headers(":status 200")}},
		{Request: &extprocv3.ProcessingRequest_ResponseBody{ResponseBody: body(gt.ChatReply(gt.ChatMessage("assistant", prose)))}},
	}
}

func cpuTime(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkObservation gives the CPU time of a clean chat that nothing observes, that
// is observed as by default, and that is also exported.
func BenchmarkObservation(b *testing.B) {
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	defer receiver.Close()
	for _, name := range []string{"none", "default", "otlp"} {
		b.Run(name, func(b *testing.B) {
			b.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", map[string]string{"otlp": receiver.URL}[name])
			r, err := newRecorder(b.Context(), new(options), io.Discard)
			if err != nil {
				b.Fatal(err)
			}
			defer r.close()
			g := gt.NewWith(b, "", func(c *guard.Config) { c.Protocols, c.Recorder = protocols.All(), r })
			server, messages := extproc.NewServer(g.Engine, filterv3.ProcessingMode_FULL_DUPLEX_STREAMED), cleanChat()
			if name != "none" {
				server.Observe(r.observe)
			}
			began := cpuTime(b)
			for b.Loop() {
				if err := server.Process(&script{messages: messages}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(cpuTime(b)-began)/float64(b.N), "cpu-ns/op")
		})
	}
}
