// Package telemetry exports the filter's spans, metrics and decisions over OTLP, as
// the standard OTEL_* variables ask. Without them it starts nothing. A slow or
// absent receiver never makes traffic wait.
package telemetry

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	bridge "go.opentelemetry.io/contrib/bridges/prometheus"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploggrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/log"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"

	"github.com/shieldmesh/shieldmesh/internal/version"
)

const scope = "github.com/shieldmesh/shieldmesh"

// Telemetry is safe for concurrent use.
type Telemetry struct {
	// tracer and logger are nil while their signals are off.
	tracer          trace.Tracer
	logger          log.Logger
	spans, logLines gate
	shutdowns       []func(context.Context) error
}

// Start begins to export the signals that the environment asks for. The metrics are
// those of gatherer. It connects to nothing yet.
func Start(ctx context.Context, gatherer prometheus.Gatherer) *Telemetry {
	t := new(Telemetry)
	traces, metrics, logs := protocolOf("TRACES"), protocolOf("METRICS"), protocolOf("LOGS")
	if traces == off && metrics == off && logs == off {
		return t
	}
	complaints := &rate.Sometimes{Interval: time.Minute}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		complaints.Do(func() { slog.Warn("OpenTelemetry reported an error", "error", err) })
	}))
	host, _ := os.Hostname() // In a cluster, it is the pod's name.
	self, err := resource.New(ctx, resource.WithAttributes(
		attribute.String("service.name", "shieldmesh"),
		attribute.String("service.version", version.Version),
		attribute.String("service.instance.id", fmt.Sprintf("%s/%d", host, os.Getpid())),
	), resource.WithTelemetrySDK(), resource.WithFromEnv())
	err = errors.Join(err, t.startTraces(ctx, traces, self), t.startMetrics(ctx, metrics, self, gatherer), t.startLogs(ctx, logs, self))
	if err != nil {
		slog.Warn("some of the OTEL_* settings are not in force", "error", err)
	}
	slog.Info("exporting over OTLP", "traces", traces, "metrics", metrics, "logs", logs)
	return t
}

func (t *Telemetry) startTraces(ctx context.Context, protocol string, self *resource.Resource) (err error) {
	var exporter sdktrace.SpanExporter
	switch protocol {
	case off:
		return nil
	case overGRPC:
		exporter, err = otlptracegrpc.New(ctx)
	default:
		exporter, err = otlptracehttp.New(ctx)
	}
	if err != nil {
		return fmt.Errorf("traces: %w", err)
	}
	t.spans.limit = queueSetting("OTEL_BSP_MAX_QUEUE_SIZE")
	batcher := sdktrace.NewBatchSpanProcessor(countedSpans{exporter, &t.spans}, sdktrace.WithMaxQueueSize(t.spans.limit))
	provider := sdktrace.NewTracerProvider(sdktrace.WithResource(self), sdktrace.WithSpanProcessor(gatedSpans{batcher, &t.spans}))
	t.tracer, t.shutdowns = provider.Tracer(scope), append(t.shutdowns, provider.Shutdown)
	return nil
}

func (t *Telemetry) startMetrics(ctx context.Context, protocol string, self *resource.Resource, gatherer prometheus.Gatherer) (err error) {
	var exporter sdkmetric.Exporter
	switch protocol {
	case off:
		return nil
	case overGRPC:
		exporter, err = otlpmetricgrpc.New(ctx)
	default:
		exporter, err = otlpmetrichttp.New(ctx)
	}
	if err != nil {
		return fmt.Errorf("metrics: %w", err)
	}
	reader := sdkmetric.NewPeriodicReader(exporter, sdkmetric.WithProducer(bridge.NewMetricProducer(bridge.WithGatherer(gatherer))))
	t.shutdowns = append(t.shutdowns, sdkmetric.NewMeterProvider(sdkmetric.WithResource(self), sdkmetric.WithReader(reader)).Shutdown)
	return nil
}

func (t *Telemetry) startLogs(ctx context.Context, protocol string, self *resource.Resource) (err error) {
	var exporter sdklog.Exporter
	switch protocol {
	case off:
		return nil
	case overGRPC:
		exporter, err = otlploggrpc.New(ctx)
	default:
		exporter, err = otlploghttp.New(ctx)
	}
	if err != nil {
		return fmt.Errorf("logs: %w", err)
	}
	t.logLines.limit = queueSetting("OTEL_BLRP_MAX_QUEUE_SIZE")
	batcher := sdklog.NewBatchProcessor(countedLogs{exporter, &t.logLines}, sdklog.WithMaxQueueSize(t.logLines.limit))
	provider := sdklog.NewLoggerProvider(sdklog.WithResource(self), sdklog.WithProcessor(batcher))
	t.logger, t.shutdowns = provider.Logger(scope), append(t.shutdowns, provider.Shutdown)
	return nil
}

// DroppedSpans returns how many spans found no room, or were not delivered.
func (t *Telemetry) DroppedSpans() uint64 { return t.spans.dropped.Load() }

// DroppedLogs is DroppedSpans for decisions.
func (t *Telemetry) DroppedLogs() uint64 { return t.logLines.dropped.Load() }

// Close exports what is waiting, until ctx ends.
func (t *Telemetry) Close(ctx context.Context) {
	var closing sync.WaitGroup
	for _, shutdown := range t.shutdowns {
		closing.Go(func() {
			if err := shutdown(ctx); err != nil {
				otel.Handle(err)
			}
		})
	}
	closing.Wait()
}
