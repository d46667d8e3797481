package telemetry

import (
	"cmp"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"
)

// The protocols of OTLP. off means that a signal is not exported.
const (
	off       = ""
	overGRPC  = "grpc"
	overHTTP  = "http/protobuf"
	queueSize = 2048
)

// protocolOf reads how to export "TRACES", "METRICS" or "LOGS". Unlike an SDK's
// default, nothing is exported until an endpoint or the exporter is named. A bad
// setting is only logged, since it must not take the traffic down with the filter.
func protocolOf(signal string) string {
	exporterVariable := "OTEL_" + signal + "_EXPORTER"
	exporters := strings.FieldsFunc(setting(exporterVariable), func(r rune) bool { return r == ',' || r == ' ' })
	if setting("OTEL_SDK_DISABLED") == "true" {
		return off
	}
	for _, name := range exporters {
		if name != "otlp" && name != "none" && (name != "prometheus" || signal != "METRICS") {
			slog.Warn("ignoring an exporter; use otlp or none", "variable", exporterVariable, "exporter", name)
		}
	}
	if !slices.Contains(exporters, "otlp") && (len(exporters) > 0 || exporterSetting(signal, "ENDPOINT") == "") {
		return off
	}
	protocol := cmp.Or(exporterSetting(signal, "PROTOCOL"), overHTTP)
	if protocol != overGRPC && protocol != overHTTP {
		slog.Warn("not exporting; set OTEL_EXPORTER_OTLP_PROTOCOL to grpc or http/protobuf", "signal", strings.ToLower(signal), "protocol", protocol)
		return off
	}
	return protocol
}

func setting(name string) string { return strings.ToLower(strings.TrimSpace(os.Getenv(name))) }

func exporterSetting(signal, name string) string {
	return cmp.Or(setting("OTEL_EXPORTER_OTLP_"+signal+"_"+name), setting("OTEL_EXPORTER_OTLP_"+name))
}

// queueSetting reads the size of a queue from a variable.
func queueSetting(name string) int {
	if size, err := strconv.Atoi(setting(name)); err == nil && size > 0 {
		return size
	}
	return queueSize
}
