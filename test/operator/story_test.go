// Package operator follows one installation through a day, with a real API server,
// helm, kubectl and Envoy, and the binaries of the operator, the filter and shieldctl.
package operator

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/dev/provider"
	"github.com/shieldmesh/shieldmesh/internal/dev/release"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

// story is what the chapters share. The tenants are the namespaces red and blue.
type story struct {
	*release.Release
	// whole outlives the chapters, and owns what they start.
	whole    *testing.T
	upstream *httptest.Server
	billing  *billing

	// first and second are pods of red, and neighbour is one of blue.
	first, second, neighbour, gateway *proxy
}

func TestStory(t *testing.T) {
	s := &story{whole: t, billing: newBilling()}
	routes := http.NewServeMux()
	routes.Handle(billingPath, s.billing)
	routes.HandleFunc(provider.ChatPath, func(w http.ResponseWriter, _ *http.Request) { provider.WriteJSON(w, provider.Completion(answer)) })
	s.upstream = httptest.NewServer(routes)
	t.Cleanup(s.upstream.Close)

	for _, chapter := range []struct {
		name string
		tell func(*testing.T)
	}{
		{"the chart installs", s.install},
		{"a generated EnvoyFilter guards an injected pod", s.firstPolicy},
		{"kubectl apply changes what Envoy does", s.changePolicy},
		{"bad Rego is refused", s.badRego},
		{"a namespace cannot loosen the baseline", s.baseline},
		{"a namespace cannot fetch another's bundle", s.ownBundle},
		{"a server is pinned", s.pinServer},
		{"a namespace cannot report on another's pin", s.ownPin},
		{"a rug pull is withheld and shown", s.rugPull},
		{"an approved change works", s.approve},
		{"a shared filter keeps routes apart", s.sharedFilter},
		{"traffic stays guarded without the operator", s.outage},
		{"the operator comes back", s.recovery},
		{"the chart's roles were enough", s.noRightWasMissing},
	} {
		if !t.Run(chapter.name, chapter.tell) {
			return
		}
	}
}

func (s *story) install(t *testing.T) {
	var err error
	s.Release, err = release.Install(t.Context(), release.Options{Istio: true, EnvoyGateway: true, Values: []string{"sharedFilter.enabled=true"}})
	harness.Must(t, err)
	s.whole.Cleanup(func() {
		if s.whole.Failed() {
			s.whole.Log(s.Logs())
		}
		harness.Must(s.whole, s.Stop())
	})
	if len(s.Replicas) != 2 {
		t.Fatalf("the chart runs %d replicas, want 2", len(s.Replicas))
	}
	s.kubectl(t, "apply", "--filename", manifest("tenants"))
}

func (s *story) noRightWasMissing(t *testing.T) {
	if denied := regexp.MustCompile(`.*is forbidden.*`).FindString(s.Logs()); denied != "" {
		t.Error(denied)
	}
}
