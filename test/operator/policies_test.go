package operator

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

func (s *story) firstPolicy(t *testing.T) {
	s.kubectl(t, "run", "first", "--namespace=red", "--image=agent", "--labels=app=agent,shieldmesh.io/inject=true", `--overrides={"spec": {"serviceAccountName": "agent", "containers": [{"name": "istio-proxy", "image": "proxy"}]}}`)
	harness.Must(t, s.apply(t, "red", "no-tiny"))
	s.first = s.startSidecar(t, "red", "first", 0, latestIstio)
	s.awaitRow(t, "red", "shp/models", "models Enforce True 1/1 filters current 0 True")
	harness.Must(t, expect(s.first.URL, models("tiny"), models("small")))
	s.wantDecisionByCurrentRevision(t, "tiny is not approved")
}

// changePolicy asks only once: Ready means enforced.
func (s *story) changePolicy(t *testing.T) {
	harness.Must(t, s.apply(t, "red", "no-small"))
	s.awaitRow(t, "red", "shp/models", "True 1/1 filters current")
	harness.Must(t, expect(s.first.URL, models("small"), models("tiny")))
	s.wantDecisionByCurrentRevision(t, "small is not approved")
}

func (s *story) wantDecisionByCurrentRevision(t *testing.T, reason string) {
	t.Helper()
	revision := s.kubectl(t, "get", "shp/models", "--namespace=red", "--output=jsonpath={.status.revision}")
	decision, err := s.first.AwaitDecision(t.Context(), reason)
	harness.Must(t, err)
	wantText(t, string(decision), `"`+revision+`"`, `"namespace":"red"`)
}

func (s *story) badRego(t *testing.T) {
	wantText(t, fmt.Sprint(s.apply(t, "red", "bad-rego")), "spec.rego", "line 4", "starts_with")
	harness.Must(t, expect(s.first.URL, models("small"), models("tiny")))
}

func (s *story) baseline(t *testing.T) {
	s.kubectl(t, "apply", "--filename", manifest("baseline"))
	harness.Must(t, s.apply(t, "blue", "lenient"))
	// This pod does not ask for the sidecar.
	run := []string{"run", "neighbour", "--namespace=blue", "--image=agent", `--overrides={"spec": {"serviceAccountName": "agent", "containers": [{"name": "istio-proxy", "image": "proxy"}]}}`}
	eventually(t, func() error {
		if s.kubectl(t, append(run, "--dry-run=server", "--output=jsonpath={.spec.initContainers[*].name}")...) != "shieldmesh" {
			return errors.New("the baseline does not inject the sidecar")
		}
		return nil
	})
	s.kubectl(t, run...)
	s.awaitRow(t, "", "cshp/baseline", "Enforce .* True [0-9a-f]+ ")
	s.neighbour = s.startSidecar(t, "blue", "neighbour", 1, latestIstio)
	s.awaitRow(t, "blue", "shp/baseline", "Audit True 1/1 filters current")
	s.awaitRow(t, "", "cshp/baseline", "True 2/2 filters current")

	harness.Must(t, expect(s.neighbour.URL, models("huge"), models("small")))
	harness.Must(t, expect(s.first.URL, models("huge", "small"), models("tiny")))
	_, err := s.Kubectl(t.Context(), "", "delete", "cshp/baseline", "--as=system:serviceaccount:blue:developer")
	wantText(t, fmt.Sprint(err), "Forbidden")
}

func (s *story) ownBundle(t *testing.T) {
	snapshots := map[string]*bundle.Snapshot{}
	for namespace, p := range map[string]*proxy{"red": s.first, "blue": s.neighbour} {
		status, body := p.callOperator(t, p.token(t), bundle.PathBundle+"?namespace=red&pod=first", nil)
		snapshot, err := bundle.Decode(body)
		if status != http.StatusOK || err != nil {
			t.Fatalf("%s got %d: %v", namespace, status, err)
		}
		snapshots[namespace] = snapshot
	}
	red, blue := snapshots["red"], snapshots["blue"]
	var names []string
	for _, policy := range blue.Policies {
		names = append(names, policy.String())
	}
	slices.Sort(names)
	if want := []string{"ClusterShieldPolicy//baseline", "ShieldPolicy/blue/baseline"}; !slices.Equal(names, want) || blue.Workload.Namespace != "blue" {
		t.Errorf("blue got %q as %+v, want %q", names, blue.Workload, want)
	}
	if key := blue.CanaryKeys["blue"]; len(blue.CanaryKeys) != 1 || len(key) == 0 || bytes.Equal(key, red.CanaryKeys["red"]) {
		t.Error("blue does not have one key of its own")
	}

	// A token that a pod of red hands to some other service opens nothing here.
	forOthers, err := s.Token(t.Context(), "red", "agent", "first", "tickets.example.com")
	harness.Must(t, err)
	if status, _ := s.neighbour.callOperator(t, forOthers, bundle.PathBundle, nil); status != http.StatusUnauthorized {
		t.Errorf("a token for another audience got %d", status)
	}
}

func (p *proxy) token(t *testing.T) string {
	token, err := os.ReadFile(p.filter.Client.TokenFile)
	harness.Must(t, err)
	return string(token)
}

// callOperator does what a pod's author could: it gets a path, or posts a body to it.
func (p *proxy) callOperator(t *testing.T, token, path string, body []byte) (int, []byte) {
	t.Helper()
	authority, err := p.filter.Client.CA()
	harness.Must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(t.Context(), method, p.filter.Client.URL+path, bytes.NewReader(body))
	harness.Must(t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	reply, err := (&http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}).RoundTrip(request)
	harness.Must(t, err)
	defer reply.Body.Close()
	content, err := io.ReadAll(reply.Body)
	harness.Must(t, err)
	return reply.StatusCode, content
}
