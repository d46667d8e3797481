package cluster

import (
	"strings"
	"testing"
)

func TestClusterHasCRDsTokensAndRBAC(t *testing.T) {
	ctx := t.Context()
	c, err := Start(ctx, Options{Istio: true, EnvoyGateway: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Stop(); err != nil {
			t.Error(err)
		}
	})
	if _, err := c.Kubectl(ctx, "", "get", "shieldpolicies,envoyfilters,envoyextensionpolicies,httproutes"); err != nil {
		t.Error(err)
	}
	if _, err := c.Kubectl(ctx, "", "create", "serviceaccount", "agent"); err != nil {
		t.Fatal(err)
	}
	token, err := c.Token(ctx, "default", "agent", "")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := c.Kubectl(ctx, "", "config", "set-credentials", "agent", "--token", token); err != nil {
		t.Fatal(err)
	}
	const want = `"system:serviceaccount:default:agent" cannot list`
	if _, err := c.Kubectl(ctx, "", "--user", "agent", "get", "pods"); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("listing pods with a token that has no rights: %v, want %s", err, want)
	}
}

func TestMissingBinariesAreAnError(t *testing.T) {
	t.Setenv("KUBEBUILDER_ASSETS", t.TempDir())
	t.Setenv("PATH", "")
	if _, err := Start(t.Context(), Options{}); err == nil || !strings.Contains(err.Error(), "kube-apiserver") {
		t.Errorf("got %v, want an error that names kube-apiserver", err)
	}
}
