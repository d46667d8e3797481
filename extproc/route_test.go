package extproc

import (
	"testing"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/shieldmesh/shieldmesh/internal/bundle"
)

func TestNamespaceComesFromEnvoysRouteAndNotFromAHeader(t *testing.T) {
	s, decisions := newServer(t, modeStreamed)
	if _, err := s.engine.LoadSnapshot(&bundle.Snapshot{Shared: true}); err != nil {
		t.Fatal(err)
	}
	head := requestHeaders("xds.route_name", "httproute/claimed/llm/rule/0")
	head.Attributes = map[string]*structpb.Struct{"envoy.filters.http.ext_proc": {Fields: map[string]*structpb.Value{
		"xds.route_name": structpb.NewStringValue("httproute/agents/llm/rule/0/match/0/*"),
	}}}
	if _, err := play(t, s, head, requestBody(ask("hi"), true)); err != nil {
		t.Fatal(err)
	}
	if len(decisions.records) != 1 || decisions.records[0].Workload.Namespace != "agents" {
		t.Errorf("decisions %+v", decisions.records)
	}
}
