package telemetry

import (
	"context"
	"sync/atomic"

	sdklog "go.opentelemetry.io/otel/sdk/log"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// gate stands before one of the SDK's queues, which drop without saying how much.
// It never lets that queue fill, and counts what is turned away or not delivered.
type gate struct {
	limit   int
	waiting atomic.Int64
	dropped atomic.Uint64
}

func (g *gate) admit() bool {
	if g.waiting.Add(1) <= int64(g.limit) {
		return true
	}
	g.waiting.Add(-1)
	g.dropped.Add(1)
	return false
}

// settle takes the outcome of an export of n items, and returns err.
func (g *gate) settle(n int, err error) error {
	if g.waiting.Add(-int64(n)); err != nil {
		g.dropped.Add(uint64(n))
	}
	return err
}

type gatedSpans struct {
	sdktrace.SpanProcessor
	gate *gate
}

func (p gatedSpans) OnEnd(span sdktrace.ReadOnlySpan) {
	if span.SpanContext().IsSampled() && p.gate.admit() {
		p.SpanProcessor.OnEnd(span)
	}
}

type countedSpans struct {
	sdktrace.SpanExporter
	gate *gate
}

func (e countedSpans) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	return e.gate.settle(len(spans), e.SpanExporter.ExportSpans(ctx, spans))
}

type countedLogs struct {
	sdklog.Exporter
	gate *gate
}

func (e countedLogs) Export(ctx context.Context, records []sdklog.Record) error {
	return e.gate.settle(len(records), e.Exporter.Export(ctx, records))
}
