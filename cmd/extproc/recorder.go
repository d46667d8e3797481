package main

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"sync"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	"github.com/shieldmesh/shieldmesh/internal/metrics"
	"github.com/shieldmesh/shieldmesh/internal/recording"
	"github.com/shieldmesh/shieldmesh/internal/scan"
	"github.com/shieldmesh/shieldmesh/internal/telemetry"
)

// flushTimeout is how long the sinks get to take what is waiting, at the end.
const flushTimeout = 2 * time.Second

// recorder sends what the engine does to every sink.
type recorder struct {
	*metrics.Metrics
	log        *decision.Log
	logAllowed bool
	recent     decision.Recent
	otel       *telemetry.Telemetry
	// capture is nil unless it was asked for.
	capture *recording.Capture
}

func newRecorder(ctx context.Context, o *options, stdout io.Writer) (*recorder, error) {
	r := &recorder{Metrics: metrics.New(), logAllowed: o.logAllowed}
	if o.captureFile != "" {
		var err error
		if r.capture, err = recording.NewCapture(o.captureFile, int64(o.captureBytes)); err != nil {
			return nil, err
		}
		slog.Warn("capturing raw exchanges, with every prompt and secret in them", "file", o.captureFile)
		r.Counter("shieldmesh_captures_dropped_total", "Exchanges that were not written to --capture.", r.capture.Dropped)
	}
	r.log, r.otel = decision.NewLog(stdout), telemetry.Start(context.WithoutCancel(ctx), r.Gatherer())
	return r, nil
}

func (r *recorder) Decided(record *decision.Record) {
	if record.Probe == nil {
		r.Metrics.Decided(record)
	}
	if r.logAllowed || record.Notable() {
		r.log.Write(record)
		r.recent.Add(record)
		r.otel.Log(record)
	}
}

func (r *recorder) publish(engine *guard.Engine, library *scan.Library) {
	r.Gauge("shieldmesh_buffered_bytes", "Bytes that exchanges hold now.", func() float64 { return float64(engine.Buffered()) })
	r.Counter("shieldmesh_cache_hits_total", "Texts whose findings were cached.", library.CacheHits)
	r.Counter("shieldmesh_cache_misses_total", "Texts that were looked up in the cache and then scanned.", library.CacheMisses)
	r.Counter("shieldmesh_decisions_dropped_total", "Decisions that standard output was too slow to take.", r.log.Dropped)
	r.Counter("shieldmesh_otlp_spans_dropped_total", "Spans that found no room in the queue, or were not delivered.", r.otel.DroppedSpans)
	r.Counter("shieldmesh_otlp_logs_dropped_total", "Decisions that found no room in the queue, or were not delivered.", r.otel.DroppedLogs)
	r.Info("shieldmesh_policy_info", "The policies that are in force.", []string{"policy", "revision"}, func() (rows [][]string) {
		for name, revision := range engine.Revisions() {
			rows = append(rows, []string{name, revision})
		}
		return rows
	})
}

// addRoutes gives the admin port, which listens at address, what it shows of the filter's work.
func (r *recorder) addRoutes(mux *http.ServeMux, address net.Addr, o *options) {
	mux.Handle("GET /metrics", r.Handler())
	mux.HandleFunc("GET "+decision.ProbePath, r.recent.ServeProbe)
	// The port has no authentication. A peer's address proves nothing: behind Istio's
	// proxy, every caller comes from loopback.
	if tcp, ok := address.(*net.TCPAddr); !ok || tcp.IP.IsLoopback() {
		mux.Handle("GET "+decision.RecentPath, &r.recent)
	}
	if o.pprof {
		mux.HandleFunc("GET /debug/pprof/", pprof.Index)
		mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	}
}

func (r *recorder) close() {
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	var closing sync.WaitGroup
	defer closing.Wait()
	closing.Go(func() { r.log.Close(ctx) })
	closing.Go(func() { r.otel.Close(ctx) })
	if r.capture != nil {
		closing.Go(func() { r.capture.Close(ctx) })
	}
}
