package mesh

import (
	"fmt"
	"net/netip"
	"time"

	xdscorev3 "github.com/cncf/xds/go/xds/core/v3"
	xdsmatcherv3 "github.com/cncf/xds/go/xds/type/matcher/v3"
	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	endpointv3 "github.com/envoyproxy/go-control-plane/envoy/config/endpoint/v3"
	matchingv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/matching/v3"
	compositev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/composite/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	httpv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/upstreams/http/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"
	"k8s.io/apimachinery/pkg/util/json"
)

const (
	filterName = "shieldmesh"
	// metadataNamespace is where the filter leaves its verdict for access logs.
	metadataNamespace = "shieldmesh"

	// maxExchanges replaces Envoy's 1,024. An exchange counts for as long as it is open.
	maxExchanges = 100_000
	// messageTimeout replaces Envoy's 200 ms, in the modes that have a timer.
	messageTimeout = 30 * time.Second
	connectTimeout = 5 * time.Second
	// bufferLimit is how much may wait on a connection to the filter before Envoy pauses the sender.
	bufferLimit = 4 << 20

	peerAttribute = "connection.uri_san_peer_certificate"
)

// credentialHeaders reach the upstream but not the filter.
var credentialHeaders = []string{
	"authorization", "proxy-authorization", "api-key", "x-api-key", "x-goog-api-key", "x-amz-security-token", "cookie", "set-cookie",
}

// Envoy returns the parts to add to a plain Envoy's configuration, for a filter at an
// address. With audit, Envoy neither waits for the filter nor needs it.
func Envoy(filter netip.AddrPort, audit bool) (map[string]any, error) {
	var e encoder
	parts := fields{
		"http_connection_manager": fields{
			"proxy_100_continue":  false,
			"stream_idle_timeout": "3600s",
			"http_filters":        list{e.httpFilter(processor(filterName, audit))},
		},
		"clusters": list{e.cluster(filterName, filter)},
	}
	return parts, e.err
}

func processor(cluster string, audit bool) *extprocv3.ExternalProcessor {
	body := extprocv3.ProcessingMode_FULL_DUPLEX_STREAMED
	if audit {
		body = extprocv3.ProcessingMode_STREAMED
	}
	withheld := &matcherv3.ListStringMatcher{}
	for _, name := range credentialHeaders {
		withheld.Patterns = append(withheld.Patterns, &matcherv3.StringMatcher{MatchPattern: &matcherv3.StringMatcher_Exact{Exact: name}})
	}
	const send = extprocv3.ProcessingMode_SEND
	return &extprocv3.ExternalProcessor{
		GrpcService: &corev3.GrpcService{
			TargetSpecifier: &corev3.GrpcService_EnvoyGrpc_{EnvoyGrpc: &corev3.GrpcService_EnvoyGrpc{ClusterName: cluster}},
		},
		ObservabilityMode: audit,
		FailureModeAllow:  audit,
		MessageTimeout:    durationpb.New(messageTimeout),
		ProcessingMode: &extprocv3.ProcessingMode{
			RequestHeaderMode: send, RequestBodyMode: body, RequestTrailerMode: send,
			ResponseHeaderMode: send, ResponseBodyMode: body, ResponseTrailerMode: send,
		},
		RequestAttributes: []string{peerAttribute, "xds.cluster_name"},
		MetadataOptions: &extprocv3.MetadataOptions{
			ReceivingNamespaces: &extprocv3.MetadataOptions_MetadataNamespaces{Untyped: []string{metadataNamespace}},
		},
		ForwardRules: &extprocv3.HeaderForwardingRules{DisallowedHeaders: withheld},
	}
}

type message interface {
	proto.Message
	ValidateAll() error
}

// encoder validates and converts Envoy's messages. It keeps the first error.
type encoder struct{ err error }

func (e *encoder) check(m message, err error) {
	if err != nil && e.err == nil {
		e.err = fmt.Errorf("build %s: %w", proto.MessageName(m), err)
	}
}

func (e *encoder) pack(m message) *anypb.Any {
	e.check(m, m.ValidateAll())
	packed, err := anypb.New(m)
	e.check(m, err)
	return packed
}

func (e *encoder) fields(m message) (value fields) {
	e.check(m, m.ValidateAll())
	text, err := protojson.MarshalOptions{UseProtoNames: true}.Marshal(m)
	e.check(m, err)
	e.check(m, json.Unmarshal(text, &value))
	return value
}

func (e *encoder) httpFilter(config message) fields {
	return e.fields(&hcmv3.HttpFilter{Name: filterName, ConfigType: &hcmv3.HttpFilter_TypedConfig{TypedConfig: e.pack(config)}})
}

func (e *encoder) cluster(name string, filter netip.AddrPort) fields {
	address := &corev3.Address{Address: &corev3.Address_SocketAddress{SocketAddress: &corev3.SocketAddress{
		Address: filter.Addr().String(), PortSpecifier: &corev3.SocketAddress_PortValue{PortValue: uint32(filter.Port())},
	}}}
	endpoint := &endpointv3.LbEndpoint{HostIdentifier: &endpointv3.LbEndpoint_Endpoint{Endpoint: &endpointv3.Endpoint{Address: address}}}
	most := wrapperspb.UInt32(maxExchanges)
	// Envoy ends each exchange with a reset, and by default takes 1,000 at once for a flood.
	queues := &corev3.Http2ProtocolOptions{MaxOutboundControlFrames: most, MaxOutboundFrames: most}
	http2 := &httpv3.HttpProtocolOptions{UpstreamProtocolOptions: &httpv3.HttpProtocolOptions_ExplicitHttpConfig_{
		ExplicitHttpConfig: &httpv3.HttpProtocolOptions_ExplicitHttpConfig{
			ProtocolConfig: &httpv3.HttpProtocolOptions_ExplicitHttpConfig_Http2ProtocolOptions{Http2ProtocolOptions: queues},
		},
	}}
	return e.fields(&clusterv3.Cluster{
		Name:                          name,
		ClusterDiscoveryType:          &clusterv3.Cluster_Type{Type: clusterv3.Cluster_STATIC},
		ConnectTimeout:                durationpb.New(connectTimeout),
		PerConnectionBufferLimitBytes: wrapperspb.UInt32(bufferLimit),
		LoadAssignment: &endpointv3.ClusterLoadAssignment{
			ClusterName: name, Endpoints: []*endpointv3.LocalityLbEndpoints{{LbEndpoints: []*endpointv3.LbEndpoint{endpoint}}},
		},
		TypedExtensionProtocolOptions: map[string]*anypb.Any{string(proto.MessageName(http2)): e.pack(http2)},
		CircuitBreakers: &clusterv3.CircuitBreakers{
			Thresholds: []*clusterv3.CircuitBreakers_Thresholds{{MaxConnections: most, MaxPendingRequests: most, MaxRequests: most}},
		},
	})
}

// idleStreamFilter is the enforcing filter for an Envoy that keeps the response headers
// that the filter has seen until the body starts, which a silent MCP stream never does.
// The headers of such a stream skip the filter; its body does not. Istio owns the
// routes, so a matcher makes the choice that config/envoy/envoy.yaml makes with a route.
func (e *encoder) idleStreamFilter(cluster string) fields {
	type (
		predicate = xdsmatcherv3.Matcher_MatcherList_Predicate
		onMatch   = xdsmatcherv3.Matcher_OnMatch
	)
	header := func(name string, value *xdsmatcherv3.StringMatcher) *predicate {
		return &predicate{MatchType: &xdsmatcherv3.Matcher_MatcherList_Predicate_SinglePredicate_{
			SinglePredicate: &xdsmatcherv3.Matcher_MatcherList_Predicate_SinglePredicate{
				Input:   &xdscorev3.TypedExtensionConfig{Name: "header", TypedConfig: e.pack(&matcherv3.HttpRequestHeaderMatchInput{HeaderName: name})},
				Matcher: &xdsmatcherv3.Matcher_MatcherList_Predicate_SinglePredicate_ValueMatch{ValueMatch: value},
			},
		}}
	}
	run := func(responseHeaders extprocv3.ProcessingMode_HeaderSendMode) *onMatch {
		config := processor(cluster, false)
		config.ProcessingMode.ResponseHeaderMode = responseHeaders
		action := &compositev3.ExecuteFilterAction{TypedConfig: &corev3.TypedExtensionConfig{Name: filterName, TypedConfig: e.pack(config)}}
		return &onMatch{OnMatch: &xdsmatcherv3.Matcher_OnMatch_Action{Action: &xdscorev3.TypedExtensionConfig{Name: "run", TypedConfig: e.pack(action)}}}
	}
	opensStream := &predicate{MatchType: &xdsmatcherv3.Matcher_MatcherList_Predicate_AndMatcher{
		AndMatcher: &xdsmatcherv3.Matcher_MatcherList_Predicate_PredicateList{Predicate: []*predicate{
			header(":method", &xdsmatcherv3.StringMatcher{MatchPattern: &xdsmatcherv3.StringMatcher_Exact{Exact: "GET"}}),
			header("accept", &xdsmatcherv3.StringMatcher{MatchPattern: &xdsmatcherv3.StringMatcher_Contains{Contains: "text/event-stream"}, IgnoreCase: true}),
		}},
	}}
	return e.httpFilter(&matchingv3.ExtensionWithMatcher{
		ExtensionConfig: &corev3.TypedExtensionConfig{Name: "composite", TypedConfig: e.pack(&compositev3.Composite{})},
		XdsMatcher: &xdsmatcherv3.Matcher{
			MatcherType: &xdsmatcherv3.Matcher_MatcherList_{MatcherList: &xdsmatcherv3.Matcher_MatcherList{
				Matchers: []*xdsmatcherv3.Matcher_MatcherList_FieldMatcher{{Predicate: opensStream, OnMatch: run(extprocv3.ProcessingMode_SKIP)}},
			}},
			OnNoMatch: run(extprocv3.ProcessingMode_SEND),
		},
	})
}
