package envoy

import (
	"context"
	"encoding/hex"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	logsv1 "go.opentelemetry.io/proto/otlp/collector/logs/v1"
	metricsv1 "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	tracev1 "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	commonv1 "go.opentelemetry.io/proto/otlp/common/v1"
	spanv1 "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

const (
	callerTrace, callerSpan = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
	mcpTrace                = "4bf92f3577b34da6a3ce929d0e0e4736"
	traceparent             = "00-" + callerTrace + "-" + callerSpan + "-01"
)

// receiver keeps what it is sent over OTLP, in the protocol's own messages.
type receiver struct {
	mu      sync.Mutex
	traces  tracev1.ExportTraceServiceRequest
	metrics metricsv1.ExportMetricsServiceRequest
	logs    logsv1.ExportLogsServiceRequest
}

func (r *receiver) keep(all, more proto.Message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	proto.Merge(all, more)
}

// export is the one method of each of OTLP's services.
type export[Request proto.Message, Response any] struct {
	r   *receiver
	all Request
}

func (e export[Request, Response]) Export(_ context.Context, request Request) (*Response, error) {
	e.r.keep(e.all, request)
	return new(Response), nil
}

type (
	traceService struct {
		tracev1.UnsafeTraceServiceServer
		export[*tracev1.ExportTraceServiceRequest, tracev1.ExportTraceServiceResponse]
	}
	metricsService struct {
		metricsv1.UnsafeMetricsServiceServer
		export[*metricsv1.ExportMetricsServiceRequest, metricsv1.ExportMetricsServiceResponse]
	}
	logsService struct {
		logsv1.UnsafeLogsServiceServer
		export[*logsv1.ExportLogsServiceRequest, logsv1.ExportLogsServiceResponse]
	}
)

func (r *receiver) serveGRPC(t *testing.T) string {
	t.Helper()
	var (
		traces  traceService
		metrics metricsService
		logs    logsService
	)
	traces.r, traces.all, metrics.r, metrics.all, logs.r, logs.all = r, &r.traces, r, &r.metrics, r, &r.logs
	server := grpc.NewServer()
	tracev1.RegisterTraceServiceServer(server, traces)
	metricsv1.RegisterMetricsServiceServer(server, metrics)
	logsv1.RegisterLogsServiceServer(server, logs)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return "http://" + listener.Addr().String()
}

func (r *receiver) serveHTTP(t *testing.T) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		all := map[string]proto.Message{"/v1/traces": &r.traces, "/v1/metrics": &r.metrics, "/v1/logs": &r.logs}[request.URL.Path]
		more := all.ProtoReflect().Type().New().Interface()
		if body, err := io.ReadAll(request.Body); err != nil || proto.Unmarshal(body, more) != nil {
			http.Error(w, "not OTLP", http.StatusBadRequest)
			return
		}
		r.keep(all, more)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// startReceiver also returns the environment that sends a filter to it.
func startReceiver(t *testing.T, protocol string) (*receiver, []string) {
	t.Helper()
	r := new(receiver)
	listen := map[string]func(*testing.T) string{"grpc": r.serveGRPC, "http/protobuf": r.serveHTTP}[protocol]
	return r, []string{"OTEL_EXPORTER_OTLP_PROTOCOL=" + protocol, "OTEL_EXPORTER_OTLP_ENDPOINT=" + listen(t)}
}

// text returns each signal in full.
func (r *receiver) text() map[string]string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return map[string]string{"spans": prototext.Format(&r.traces), "OTLP metrics": prototext.Format(&r.metrics), "OTLP logs": prototext.Format(&r.logs)}
}

func (r *receiver) spans() (spans []*spanv1.Span) {
	for _, resource := range r.traces.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			spans = append(spans, scope.GetSpans()...)
		}
	}
	return spans
}

func wantAttributes(t *testing.T, attributes []*commonv1.KeyValue, pairs ...string) {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if !slices.ContainsFunc(attributes, func(a *commonv1.KeyValue) bool {
			return a.GetKey() == pair[0] && a.GetValue().GetStringValue() == pair[1]
		}) {
			t.Errorf("%s is not %q in %v", pair[0], pair[1], attributes)
		}
	}
}

func TestOTLPReceiverGetsSpansMetricsAndLogs(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{"grpc", "http/protobuf"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			r, env := startReceiver(t, protocol)
			running := private(t, stack.Options{FilterEnv: append(env, "OTEL_SERVICE_NAME=guard")})
			s := serve(t, running, defaults, say("Fine."))
			id := s.ask(injection, "Traceparent", traceparent).header.Get(decisionHeader)
			s.post(mcpPath, `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"lookup",
				"_meta":{"traceparent":"00-`+mcpTrace+`-`+callerSpan+`-01"}}}`, "Traceparent", traceparent)
			s.ask(question, "Traceparent", strings.TrimSuffix(traceparent, "1")+"0") // The caller does not sample it.
			s.post("/orders", `{"sku":"a-1"}`, "Traceparent", traceparent)
			harness.Must(t, running.Filter.Signal(syscall.SIGTERM)) // It exports what is waiting.
			wantCleanExit(t, running)

			r.mu.Lock()
			defer r.mu.Unlock()
			spans := r.spans()
			if len(spans) != 2 {
				t.Fatalf("want the spans of the block and the MCP call; got %v", spans)
			}
			slices.SortFunc(spans, func(a, b *spanv1.Span) int { return strings.Compare(a.GetName(), b.GetName()) })
			chat, call := spans[0], spans[1]
			if !strings.HasPrefix(chat.GetName(), "chat ") || hex.EncodeToString(chat.GetTraceId()) != callerTrace ||
				hex.EncodeToString(chat.GetParentSpanId()) != callerSpan || len(chat.GetEvents()) != 1 {
				t.Errorf("the chat's span is %v", chat)
			}
			wantAttributes(t, r.traces.GetResourceSpans()[0].GetResource().GetAttributes(), "service.name", "guard")
			wantAttributes(t, chat.GetAttributes(), "gen_ai.operation.name", "chat", "gen_ai.provider.name", "openai",
				"server.address", s.host, "shieldmesh.decision.id", id, "shieldmesh.action", "block", "error.type", "shieldmesh_blocked")
			if call.GetName() != "tools/call lookup" || hex.EncodeToString(call.GetTraceId()) != mcpTrace {
				t.Errorf("the call's span is %v", call)
			}
			wantAttributes(t, call.GetAttributes(), "mcp.method.name", "tools/call", "gen_ai.tool.name", "lookup", "gen_ai.operation.name", "execute_tool")

			logged := r.logs.GetResourceLogs()[0].GetScopeLogs()[0].GetLogRecords()[0]
			line, err := running.AwaitDecision(t.Context(), id, callerTrace)
			if harness.Must(t, err); logged.GetBody().GetStringValue() != string(line) || string(logged.GetSpanId()) != string(chat.GetSpanId()) {
				t.Errorf("the log record is %v, and the line %s", logged, line)
			}
			wantBlocks(t, &r.metrics, 1)
		})
	}
}

func wantBlocks(t *testing.T, exported *metricsv1.ExportMetricsServiceRequest, want float64) {
	t.Helper()
	var got float64
	for _, resource := range exported.GetResourceMetrics() {
		for _, m := range resource.GetScopeMetrics()[0].GetMetrics() {
			for _, point := range m.GetSum().GetDataPoints() {
				if m.GetName() == "shieldmesh_decisions_total" && strings.Contains(point.String(), `"block"`) {
					got = point.GetAsDouble()
				}
			}
		}
	}
	if got != want {
		t.Errorf("the metrics count %v blocks, want %v", got, want)
	}
}

func TestStalledReceiverCostsTelemetryAndNoTraffic(t *testing.T) {
	t.Parallel()
	released := make(chan struct{})
	stalled := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-released }))
	defer stalled.Close()
	defer close(released)
	running := private(t, stack.Options{FilterEnv: []string{
		"OTEL_EXPORTER_OTLP_ENDPOINT=" + stalled.URL, "OTEL_EXPORTER_OTLP_TIMEOUT=600000", "OTEL_BSP_MAX_QUEUE_SIZE=4", "OTEL_BLRP_MAX_QUEUE_SIZE=4",
	}})
	s := serve(t, running, defaults, say("Fine."))
	for range 20 {
		s.ask(injection).wantRefusal(t, http.StatusBadRequest)
	}
	for _, name := range []string{"shieldmesh_otlp_spans_dropped_total", "shieldmesh_otlp_logs_dropped_total"} {
		eventually(t, name, func() bool { return metric(t, running, name) >= 16 })
	}
	harness.Must(t, running.Filter.Signal(syscall.SIGTERM))
	wantCleanExit(t, running)
}
