package stack

import (
	"fmt"
	"slices"
)

// Mode is how Envoy hands bodies to the processor.
type Mode string

const (
	// Duplex is FULL_DUPLEX_STREAMED both ways, as in the reference configuration.
	Duplex Mode = "duplex"
	// Buffered is BUFFERED both ways, up to 64 MiB, with allow_mode_override.
	Buffered Mode = "buffered"
	// Streamed is STREAMED both ways.
	Streamed Mode = "streamed"
	// StreamedResponse is a BUFFERED request and a STREAMED response.
	StreamedResponse Mode = "streamed-response"
	// Observability is STREAMED both ways, with the processor's replies ignored.
	Observability Mode = "observability"
	// BufferedPartial is BUFFERED_PARTIAL both ways, at Envoy's limit of 1 MiB.
	BufferedPartial Mode = "buffered-partial"
	// HeadersOnly is the body mode NONE.
	HeadersOnly Mode = "none"
	// EnvoyAlone has no ext_proc filter, and starts no processor.
	EnvoyAlone Mode = "envoy-alone"
)

// bodyModes holds Envoy's names for the request, the response, and the response
// on the route that skips an event stream's headers. An empty name there gives
// that route no mode of its own.
var bodyModes = map[Mode]struct{ request, response, eventStream string }{
	Buffered:         {"BUFFERED", "BUFFERED", "STREAMED"},
	Streamed:         {"STREAMED", "STREAMED", "STREAMED"},
	StreamedResponse: {"BUFFERED", "STREAMED", "STREAMED"},
	Observability:    {"STREAMED", "STREAMED", ""},
	BufferedPartial:  {"BUFFERED_PARTIAL", "BUFFERED_PARTIAL", ""},
	HeadersOnly:      {"NONE", "NONE", ""},
}

// bufferLimit is above the filter's own body limit, so that the filter refuses first.
const bufferLimit = 64 << 20

func (b Bootstrap) setMode(mode Mode) error {
	if mode == "" || mode == Duplex {
		return nil
	}
	if mode == EnvoyAlone {
		b.removeExtProc()
		return nil
	}
	bodies, ok := bodyModes[mode]
	if !ok {
		return fmt.Errorf("unknown body mode %q", mode)
	}

	extProc := b.ExtProc()
	extProc["message_timeout"] = "30s"
	extProc["allow_mode_override"] = mode == Buffered
	extProc["observability_mode"] = mode == Observability
	setBodyModes(extProc.Get("processing_mode"), bodies.request, bodies.response)
	for _, route := range b.Routes() {
		overrides := routeOverrides(route)
		if bodies.eventStream == "" {
			delete(overrides, "processing_mode")
		} else if own := overrides.Get("processing_mode"); own != nil {
			setBodyModes(own, bodies.request, bodies.eventStream)
		}
	}
	if bodies.request == "BUFFERED" {
		b.Listener()["per_connection_buffer_limit_bytes"] = bufferLimit
		b.ConnectionManager()["http2_protocol_options"] = Object{"initial_stream_window_size": bufferLimit}
	}
	return nil
}

func setBodyModes(processingMode Object, request, response string) {
	processingMode["request_body_mode"] = request
	processingMode["response_body_mode"] = response
}

func (b Bootstrap) removeExtProc() {
	manager := b.ConnectionManager()
	manager["http_filters"] = slices.DeleteFunc(manager.List("http_filters"), named(filterName))
	for _, route := range b.Routes() {
		delete(route, "typed_per_filter_config")
	}
	b.keepClusters(func(cluster Object) bool { return cluster["name"] != filterName })
}
