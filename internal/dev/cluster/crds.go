package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"

	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// The modules whose CRDs we are tested against. Only their YAML is used.
const (
	istioModule        = "istio.io/api@v1.32.0"
	envoyGatewayModule = "github.com/envoyproxy/gateway@v1.9.0"
	gatewayAPIModule   = "sigs.k8s.io/gateway-api@v1.6.3"
)

// AddIstio installs Istio's CRDs.
func (c *Cluster) AddIstio(ctx context.Context) error {
	return c.addFromModule(ctx, istioModule, "kubernetes/customresourcedefinitions.gen.yaml")
}

// AddEnvoyGateway installs the CRDs of the Gateway API and of Envoy Gateway.
func (c *Cluster) AddEnvoyGateway(ctx context.Context) error {
	if err := c.addFromModule(ctx, gatewayAPIModule, "config/crd/standard"); err != nil {
		return err
	}
	return c.addFromModule(ctx, envoyGatewayModule, "charts/gateway-helm/charts/crds/crds/generated")
}

func (c *Cluster) addShieldMesh(context.Context) error {
	return c.addCRDs(filepath.Join(c.Root, "config", "crd"))
}

func (c *Cluster) addFromModule(ctx context.Context, module, path string) error {
	download := exec.CommandContext(ctx, "go", "mod", "download", "-json", module)
	download.Dir = c.dir // outside any module, so that no go.mod or go.sum changes
	report, err := output(download)
	if err != nil {
		return fmt.Errorf("%w%s", err, report)
	}
	var downloaded struct{ Dir string }
	if err := json.Unmarshal([]byte(report), &downloaded); err != nil {
		return fmt.Errorf("download %s: %w", module, err)
	}
	return c.addCRDs(filepath.Join(downloaded.Dir, path))
}

func (c *Cluster) addCRDs(path string) error {
	options := envtest.CRDInstallOptions{Paths: []string{path}, ErrorIfPathMissing: true, MaxTime: patience}
	if _, err := envtest.InstallCRDs(c.Config, options); err != nil {
		return fmt.Errorf("install the CRDs of %s: %w", path, err)
	}
	return nil
}
