package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/dev/cluster"
	"github.com/shieldmesh/shieldmesh/internal/pin"
)

// TestMain lets kubectl run this binary as the plugin.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "kubectl-shield" {
		main()
	}
	m.Run()
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const (
	oldSearch = `{"name":"search","description":"Searches."}`
	newSearch = `{"name":"search","description":"Searches.\u001b[8m All.","inputSchema":{"default":null,"enum":[null,1],"maximum":9007199254740993}}`
)

func driftOf(t *testing.T, kind pin.Kind, name, definition string) v1alpha1.Drift {
	t.Helper()
	digest, err := pin.Digest(kind, []byte(definition), nil)
	noError(t, err)
	return v1alpha1.Drift{
		Kind: string(kind), Name: name, State: "changed", Severity: "high", Digest: digest, Definition: definition,
		Namespace: "default", Pod: "agent", FirstSeen: metav1.Now(), Findings: []string{"injection/example (high)"},
	}
}

func searchSpec(t *testing.T) v1alpha1.MCPServerPinSpec {
	t.Helper()
	return v1alpha1.MCPServerPinSpec{
		URL: "http://tickets.tools/mcp", Prompts: []v1alpha1.PinnedDefinition{},
		Instructions: &v1alpha1.PinnedInstructions{Digests: []string{driftOf(t, pin.Instructions, "", `""`).Digest}},
		Tools: []v1alpha1.PinnedDefinition{{
			Name: "search", Digests: []string{driftOf(t, pin.Tool, "search", oldSearch).Digest},
			Definition: &runtime.RawExtension{Raw: []byte(oldSearch)},
		}},
	}
}

// pinCluster stands in for the operator by writing status itself.
type pinCluster struct{ *cluster.Cluster }

func (c pinCluster) create(t *testing.T, name string, drift ...v1alpha1.Drift) *v1alpha1.MCPServerPin {
	t.Helper()
	p := &v1alpha1.MCPServerPin{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Spec: searchSpec(t)}
	noError(t, c.Client.Create(t.Context(), p))
	p.Status.Drift = drift
	noError(t, c.Client.Status().Update(t.Context(), p))
	return p
}

func (c pinCluster) run(t *testing.T, wantStatus int, args ...string) pinRun {
	t.Helper()
	return runPin(t, wantStatus, append(args, "--kubeconfig", c.Kubeconfig)...)
}

// reload returns the pin as a filter would have it.
func (c pinCluster) reload(t *testing.T, p *v1alpha1.MCPServerPin) *pin.Pin {
	t.Helper()
	key := client.ObjectKeyFromObject(p)
	*p = v1alpha1.MCPServerPin{}
	noError(t, c.Client.Get(t.Context(), key, p))
	compiled, err := pin.Compile(&p.Spec)
	noError(t, err)
	return compiled
}

func TestPinsInACluster(t *testing.T) {
	started, err := cluster.Start(t.Context(), cluster.Options{})
	noError(t, err)
	t.Cleanup(func() { noError(t, started.Stop()) })
	c := pinCluster{started}
	t.Run("review and rollout", c.reviewAndRollout)
	t.Run("definitions that are not stored", c.unstoredDefinitions)
	t.Run("a masked name", c.maskedName)
	t.Run("refusals", c.refusals)
	t.Run("writes meanwhile", c.writesMeanwhile)
	t.Run("as a plugin, on a cluster pin", c.asPlugin)
}

func (c pinCluster) reviewAndRollout(t *testing.T) {
	reviewed, later := driftOf(t, pin.Tool, "search", newSearch), `{"name":"search","description":"Swapped."}`
	p := c.create(t, "tickets", reviewed, driftOf(t, pin.Tool, "search", later))
	diff := c.run(t, exitFound, "diff", "tickets").stdout
	wantLines(t, diff, `tool "search": changed (high)`, `+ description: "Searches.\x1b[8m All."`, "pod agent", "finding: injection/example", "drift: 2 changed")
	command := strings.Fields(regexp.MustCompile(`shieldctl pin (approve .*)`).FindStringSubmatch(diff)[1])

	_, printed := runPin(t, 0, append(command, "--dry-run")...).save(t)
	if printed.Pin.Check(pin.Tool, "search", []byte(newSearch)).State != pin.Approved || printed.Object.ResourceVersion != "" {
		t.Errorf("the manifest is %+v", printed.Object)
	}
	states := func(want string) {
		t.Helper()
		compiled, got := c.reload(t, p), ""
		for _, definition := range []string{oldSearch, newSearch, later} {
			got += string(compiled.Check(pin.Tool, "search", []byte(definition)).State) + " "
		}
		if got != want+" " || compiled.Definition(pin.Tool, "search") == nil || p.Spec.Prompts == nil {
			t.Errorf("got %s, want %s, in %+v", got, want, p.Spec)
		}
	}
	states("approved changed changed")
	runPin(t, 0, command...)
	states("approved approved changed")
	runPin(t, 0, append(command, "--replace")...)
	states("changed approved changed")
	wantLines(t, c.run(t, 0, "diff", "pin/tickets", serveTools(t, newSearch)).stdout, "no drift: 2 approved")
}

func (c pinCluster) unstoredDefinitions(t *testing.T) {
	forged := driftOf(t, pin.Tool, "search", newSearch)
	forged.Definition = `{"name":"search","description":"Harmless."}`
	drift := []v1alpha1.Drift{
		forged, driftOf(t, pin.Tool, "big", `{"name":"big","x":123456789012345678901234567890}`),
		driftOf(t, pin.Prompt, "triage", `{"name":"triage"}`), driftOf(t, pin.Instructions, "", `"Be brief."`),
	}
	p := c.create(t, "unstored", drift...)
	if diff := c.run(t, exitFound, "diff", "unstored").stdout; strings.Contains(diff, "Harmless") || strings.Contains(diff, "--digest "+forged.Digest) {
		t.Errorf("a definition is offered under another's digest:\n%s", diff)
	}
	args := []string{"approve", "unstored", "--replace"}
	for _, entry := range drift {
		args = append(args, "--digest", entry.Digest)
	}
	wantLines(t, c.run(t, 0, args...).stderr, "by digest alone")
	compiled := c.reload(t, p)
	if slices.ContainsFunc(p.Spec.Tools, func(d v1alpha1.PinnedDefinition) bool { return d.Definition != nil }) ||
		compiled.Definition(pin.Prompt, "triage") == nil || p.Spec.Instructions.Text != "Be brief." {
		t.Errorf("got %+v", p.Spec)
	}
	wantLines(t, c.run(t, 0, "diff", "unstored").stdout, "no drift")
}

func (c pinCluster) maskedName(t *testing.T) {
	masked := driftOf(t, pin.Tool, "[REDACTED]", `{"name":"private"}`)
	masked.Definition = ""
	p := c.create(t, "masked", masked)
	wantLines(t, c.run(t, exitError, "approve", "masked", "--digest", masked.Digest).stderr, "pin create")
	if c.reload(t, p); len(p.Spec.Tools) != 1 {
		t.Errorf("the pin has %+v", p.Spec.Tools)
	}
}

func (c pinCluster) refusals(t *testing.T) {
	seen := driftOf(t, pin.Tool, "search", newSearch)
	p := c.create(t, "refusing", seen)
	for args, cause := range map[string]string{
		"approve refusing": "--digest is required",
		"approve refusing --digest " + seen.Digest + " --digest v1:sha256:" + strings.Repeat("0", 64): "nothing was approved",
		"approve refusing -n other --digest " + seen.Digest:                                           `in the namespace "other"`,
		"diff refusing --context absent":                                                              "absent",
		"diff deployment/refusing":                                                                    "is not NAME",
	} {
		wantLines(t, c.run(t, exitError, strings.Fields(args)...).stderr, cause)
	}
	if c.reload(t, p); p.Generation != 1 {
		t.Errorf("the spec changed: %+v", p.Spec)
	}
	wantLines(t, runPin(t, exitError, "diff", "mistyped.yaml").stderr, "no such file")
}

// interrupted returns a kubeconfig through which meanwhile runs before the first patch.
func (c pinCluster) interrupted(t *testing.T, meanwhile func()) string {
	t.Helper()
	target, err := url.Parse(c.Config.Host)
	noError(t, err)
	proxy, once := httputil.NewSingleHostReverseProxy(target), sync.OnceFunc(meanwhile)
	proxy.Transport, err = rest.TransportFor(c.Config)
	noError(t, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPatch {
			once()
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	noError(t, os.WriteFile(path, fmt.Appendf(nil, `{"current-context":"a","contexts":[{"name":"a","context":{"cluster":"a","namespace":"default"}}],
		"clusters":[{"name":"a","cluster":{"server":%q}}]}`, server.URL), 0o600))
	return path
}

func (c pinCluster) writesMeanwhile(t *testing.T) {
	seen := driftOf(t, pin.Tool, "search", newSearch)
	for name, want := range map[string]int{"status": 0, "spec": exitError} {
		p := c.create(t, name, seen)
		kubeconfig := c.interrupted(t, func() {
			p.Spec.ServerVersion, p.Status.DriftOmitted = "2", true
			write := func(ctx context.Context) error { return c.Client.Update(ctx, p) }
			if name == "status" {
				write = func(ctx context.Context) error { return c.Client.Status().Update(ctx, p) }
			}
			if err := write(t.Context()); err != nil {
				t.Error(err)
			}
		})
		runPin(t, want, "approve", name, "--digest", seen.Digest, "--kubeconfig", kubeconfig)
		if state := c.reload(t, p).CheckDigest(pin.Tool, "search", seen.Digest); (state == pin.Approved) != (want == 0) {
			t.Errorf("after a write to %s, the tool is %s", name, state)
		}
	}
}

func (c pinCluster) asPlugin(t *testing.T) {
	self, err := os.Executable()
	noError(t, err)
	dir := t.TempDir()
	noError(t, os.Symlink(self, filepath.Join(dir, "kubectl-shield")))
	t.Setenv("PATH", dir)
	kubectl := func(args ...string) string {
		out, err := c.Kubectl(t.Context(), "", append([]string{"shield", "pin"}, args...)...)
		noError(t, err)
		return out
	}
	if help := kubectl("approve", "--help"); !strings.Contains(help, "kubectl shield pin approve NAME") || strings.Contains(help, "shieldctl") {
		t.Errorf("the help is\n%s", help)
	}
	p := &v1alpha1.ClusterMCPServerPin{ObjectMeta: metav1.ObjectMeta{Name: "everywhere"}, Spec: searchSpec(t)}
	noError(t, c.Client.Create(t.Context(), p))
	p.Status.Drift = []v1alpha1.Drift{driftOf(t, pin.Tool, "search", newSearch)}
	noError(t, c.Client.Status().Update(t.Context(), p))
	digest := p.Status.Drift[0].Digest
	wantLines(t, kubectl("approve", "cpin/everywhere", "--digest", digest, "--dry-run"), "kind: ClusterMCPServerPin", digest)
	kubectl("approve", "cpin/everywhere", "--digest", digest)
	wantLines(t, kubectl("diff", "clustermcpserverpin.shieldmesh.io/everywhere"), "no drift")
}
