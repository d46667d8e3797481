package extproc

import (
	"context"
	"net"
	"strings"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// destinationKey is the gRPC metadata in which a route states where it leads.
const destinationKey = "shieldmesh-destination"

// destination returns where the request is really going. Envoy's word counts for
// more than the Host header, which the client chose.
func destination(ctx context.Context, attributes map[string]*structpb.Value, header wire.Header) string {
	if values := metadata.ValueFromIncomingContext(ctx, destinationKey); len(values) > 0 {
		return values[len(values)-1]
	}
	// Istio names its clusters "outbound|PORT|SUBSET|HOST".
	cluster := strings.Split(attributes["xds.cluster_name"].GetStringValue(), "|")
	if len(cluster) == 4 && cluster[0] == "outbound" && !strings.HasPrefix(cluster[3], "*") {
		return net.JoinHostPort(cluster[3], cluster[1])
	}
	return header.Get(":authority")
}

// attributesOf returns the attributes that Envoy sent. They come under one key,
// whose name has varied.
func attributesOf(m *extprocv3.ProcessingRequest) map[string]*structpb.Value {
	for _, attributes := range m.GetAttributes() {
		return attributes.GetFields()
	}
	return nil
}

func readHeader(headers *corev3.HeaderMap) wire.Header {
	header := make(wire.Header, len(headers.GetHeaders()))
	for i, h := range headers.GetHeaders() {
		header[i] = wire.Field{Name: strings.ToLower(h.GetKey()), Value: h.GetValue() + string(h.GetRawValue())}
	}
	return header
}
