package telemetry

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestStandardVariablesChooseSignalsAndProtocols(t *testing.T) {
	const endpoint = "EXPORTER_OTLP_ENDPOINT=http://collector.test:4318 "
	for settings, want := range map[string]string{
		"":                                   "||",
		"SERVICE_NAME=a":                     "||",
		endpoint:                             "http/protobuf|http/protobuf|http/protobuf",
		endpoint + "SDK_DISABLED=TRUE":       "||",
		"LOGS_EXPORTER=console,otlp":         "||http/protobuf",
		"EXPORTER_OTLP_TRACES_ENDPOINT=http": "http/protobuf||",
		endpoint + "EXPORTER_OTLP_PROTOCOL=grpc EXPORTER_OTLP_LOGS_PROTOCOL=http/protobuf": "grpc|grpc|http/protobuf",
		endpoint + "METRICS_EXPORTER=prometheus TRACES_EXPORTER=none":                      "||http/protobuf",
		endpoint + "EXPORTER_OTLP_PROTOCOL=http/json":                                      "||",
	} {
		t.Run(settings, func(t *testing.T) {
			for _, inherited := range os.Environ() {
				if name, _, _ := strings.Cut(inherited, "="); strings.HasPrefix(name, "OTEL_") {
					t.Setenv(name, "")
				}
			}
			for pair := range strings.FieldsSeq(settings) {
				name, value, _ := strings.Cut(pair, "=")
				t.Setenv("OTEL_"+name, value)
			}
			if got := fmt.Sprint(protocolOf("TRACES"), "|", protocolOf("METRICS"), "|", protocolOf("LOGS")); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}
