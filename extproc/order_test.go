package extproc

import (
	"strings"
	"testing"

	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
)

func TestOddOrders(t *testing.T) {
	clean, attack := requestBody(ask("hi"), true), requestBody(ask(guardtest.Injection), true)
	answer := responseBody(`{"choices":[]}`, true)
	trailers := &message{Request: &extprocv3.ProcessingRequest_RequestTrailers{RequestTrailers: new(extprocv3.HttpTrailers)}}
	for name, tc := range map[string]struct {
		mode      BodyMode
		messages  []*message
		sent      string
		code      codes.Code
		decisions int
	}{
		"request ends twice": {
			modeDuplex,
			[]*message{requestHeaders(), clean, attack},
			"request_headers, request_body end", codes.OK, 1,
		},
		"request ends twice, streamed": {
			modeStreamed,
			[]*message{requestHeaders(), clean, attack},
			"request_headers, request_body, request_body cleared", codes.OK, 1,
		},
		"request ends twice, buffered": {
			modeBuffered,
			[]*message{requestHeaders(), clean, attack},
			"request_headers, request_body, request_body cleared", codes.OK, 1,
		},
		"reply ends twice": {
			modeDuplex,
			[]*message{requestHeaders(), clean, responseHeaders(":status", "200"), answer, answer},
			"request_headers, request_body end, response_headers, response_body end", codes.OK, 2,
		},
		"messages after a block": {
			modeDuplex,
			[]*message{requestHeaders(), attack, clean, trailers, responseHeaders(":status", "200"), answer},
			"immediate 400", codes.OK, 1,
		},
		"empty chunks": {
			modeDuplex,
			[]*message{requestHeaders(), requestBody("", false), requestBody(ask("hi"), false), requestBody("", false), requestBody("", true)},
			"request_headers, request_body end", codes.OK, 1,
		},
		"reply while the request's headers are held": {
			modeDuplex,
			[]*message{requestHeaders(), requestBody("{", false), responseHeaders(":status", "408"), responseBody("timeout", true)},
			"response_headers, response_body end", codes.OK, 1,
		},
		"no message":            {modeDuplex, nil, "", codes.OK, 0},
		"no request headers":    {modeDuplex, []*message{attack}, "", codes.FailedPrecondition, 0},
		"request headers twice": {modeDuplex, []*message{requestHeaders(), requestHeaders()}, "", codes.InvalidArgument, 0},
		"response headers twice": {
			modeDuplex,
			[]*message{requestHeaders(), clean, responseHeaders(":status", "200"), responseBody("{", false), responseHeaders(":status", "200")},
			"request_headers, request_body end", codes.InvalidArgument, 1,
		},
		"no status": {
			modeDuplex,
			[]*message{requestHeaders(), clean, responseHeaders()},
			"request_headers, request_body end", codes.InvalidArgument, 1,
		},
		"no path": {
			modeDuplex,
			[]*message{{Request: &extprocv3.ProcessingRequest_RequestHeaders{RequestHeaders: headers(false, ":method", "POST")}}, attack},
			"", codes.FailedPrecondition, 0,
		},
		"no headers at all": {
			modeDuplex,
			[]*message{{Request: &extprocv3.ProcessingRequest_RequestHeaders{RequestHeaders: new(extprocv3.HttpHeaders)}}, attack},
			"", codes.FailedPrecondition, 0,
		},
		"unknown message": {modeDuplex, []*message{requestHeaders(), {}, clean}, "", codes.Unimplemented, 0},
		"unknown mode":    {BodyMode(99), []*message{requestHeaders(), clean}, "immediate 400", codes.OK, 1},
	} {
		t.Run(name, func(t *testing.T) {
			server, decisions := newServer(t, tc.mode)
			stream, err := play(t, server, tc.messages...)
			if sent := strings.Join(stream.sent, ", "); sent != tc.sent || status.Code(err) != tc.code || len(decisions.records) != tc.decisions {
				t.Errorf("sent %q, made %d decisions and returned %v; want %q, %d and %v", sent, len(decisions.records), err, tc.sent, tc.decisions, tc.code)
			}
		})
	}
}

func TestTunnelWithoutAPathPasses(t *testing.T) {
	server, _ := newServer(t, modeDuplex)
	connect := headers(false, ":method", "CONNECT", ":authority", "db.test:5432")
	stream, err := play(t, server, &message{Request: &extprocv3.ProcessingRequest_RequestHeaders{RequestHeaders: connect}}, requestBody("\x16\x03", false))
	if err != nil || stream.body.String() != "\x16\x03" {
		t.Errorf("sent %q and returned %v", stream.sent, err)
	}
}

func TestDestination(t *testing.T) {
	for name, tc := range map[string]struct {
		stated        []string
		cluster, want string
	}{
		"Host header":          {nil, "upstream", "claimed.test"},
		"Istio's cluster":      {nil, "outbound|443||llm.test", "llm.test"},
		"wildcard cluster":     {nil, "outbound|443||*.test", "claimed.test"},
		"inbound cluster":      {nil, "inbound|8080||", "claimed.test"},
		"route before cluster": {[]string{"filter.test", "route.test:80"}, "outbound|443||llm.test", "route.test"},
	} {
		t.Run(name, func(t *testing.T) {
			server, decisions := newServer(t, modeDuplex)
			first := requestHeaders()
			first.Attributes = map[string]*structpb.Struct{"envoy.filters.http.ext_proc": {Fields: map[string]*structpb.Value{
				"xds.cluster_name":                    structpb.NewStringValue(tc.cluster),
				"connection.uri_san_peer_certificate": structpb.NewStringValue("spiffe://test/agent"),
			}}}
			ctx := metadata.NewIncomingContext(t.Context(), metadata.MD{destinationKey: tc.stated})
			if err := server.Process(&script{ctx: ctx, messages: []*message{first, requestBody(ask("hi"), true)}}); err != nil {
				t.Fatal(err)
			}
			if r := decisions.records[0]; r.Host != tc.want || r.Workload.Principal != "spiffe://test/agent" {
				t.Errorf("got host %q and principal %q, want host %q", r.Host, r.Workload.Principal, tc.want)
			}
		})
	}
}
