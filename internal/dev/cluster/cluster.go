// Package cluster runs a real kube-apiserver and etcd on loopback, for tests.
// RBAC and service-account tokens work. There is no kubelet, so pods never run.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
)

// patience is generous because tests share busy machines.
const patience = 3 * time.Minute

// Options says what a cluster has beside the API server.
type Options struct {
	// WithoutCRDs leaves out ShieldMesh's own CRDs, for the chart to install.
	WithoutCRDs bool
	// Istio installs Istio's CRDs, and EnvoyGateway those of Envoy Gateway and
	// the Gateway API.
	Istio, EnvoyGateway bool
	// Controllers runs the garbage collector and the aggregation of ClusterRoles.
	// It needs kube-controller-manager, which setup-envtest does not supply.
	Controllers bool
}

// Cluster is a running control plane.
type Cluster struct {
	// Config, Client and the file Kubeconfig are an administrator's.
	Config     *rest.Config
	Client     client.WithWatch
	Kubeconfig string
	// Root is the checkout.
	Root string
	Binaries

	env         *envtest.Environment
	dir         string
	controllers *exec.Cmd
}

// Start returns a cluster that is ready for use. The caller must stop it.
func Start(ctx context.Context, opts Options) (*Cluster, error) {
	root, err := checkout()
	if err != nil {
		return nil, err
	}
	binaries, err := FindBinaries(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "shieldmesh-cluster")
	if err != nil {
		return nil, err
	}
	c := &Cluster{Root: root, Binaries: binaries, dir: dir, Kubeconfig: filepath.Join(dir, "kubeconfig")}
	if err := c.start(ctx, opts); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, opts Options) error {
	scheme := runtime.NewScheme()
	schemes := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, v1alpha1.AddToScheme)
	if err := schemes.AddToScheme(scheme); err != nil {
		return err
	}
	c.env = &envtest.Environment{
		Scheme:                   scheme,
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: patience,
		ControlPlaneStopTimeout:  patience,
	}
	c.env.ControlPlane.Etcd = &envtest.Etcd{Path: c.etcd}
	c.env.ControlPlane.KubectlPath = c.KubectlPath
	c.env.ControlPlane.GetAPIServer().Path = c.apiServer
	c.env.ControlPlane.GetAPIServer().Configure().Set("enable-admission-plugins", "OwnerReferencesPermissionEnforcement")

	var err error
	if c.Config, err = c.env.Start(); err != nil {
		return fmt.Errorf("start the control plane: %w", err)
	}
	if err := os.WriteFile(c.Kubeconfig, c.env.KubeConfig, 0o600); err != nil {
		return err
	}
	if c.Client, err = client.NewWithWatch(c.Config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	steps := []struct {
		wanted bool
		run    func(context.Context) error
	}{
		{!opts.WithoutCRDs, c.addShieldMesh},
		{opts.Istio, c.AddIstio},
		{opts.EnvoyGateway, c.AddEnvoyGateway},
		{opts.Controllers, c.startControllers},
	}
	for _, step := range steps {
		if !step.wanted {
			continue
		}
		if err := step.run(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) startControllers(ctx context.Context) error {
	cmd := exec.CommandContext(context.WithoutCancel(ctx), c.controllerManager, "--kubeconfig", c.Kubeconfig,
		"--controllers", "garbagecollector,clusterrole-aggregation", "--leader-elect=false", "--secure-port=0")
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start kube-controller-manager: %w", err)
	}
	c.controllers = cmd
	return nil
}

// Stop ends the cluster's processes and removes its files.
func (c *Cluster) Stop() error {
	if c.controllers != nil {
		_ = c.controllers.Process.Kill()
		_ = c.controllers.Wait() // reports only the kill
	}
	var err error
	if c.env != nil {
		err = c.env.Stop()
	}
	return errors.Join(err, os.RemoveAll(c.dir))
}

// Kubectl runs kubectl in the checkout, as the administrator, and returns its
// standard output. An error includes its standard error.
func (c *Cluster) Kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	return c.run(ctx, c.KubectlPath, stdin, args)
}

// Helm is like [Cluster.Kubectl], for helm.
func (c *Cluster) Helm(ctx context.Context, args ...string) (string, error) {
	return c.run(ctx, c.HelmPath, "", args)
}

func (c *Cluster) run(ctx context.Context, binary, stdin string, args []string) (string, error) {
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Dir = c.Root
	cmd.Stdin = strings.NewReader(stdin)
	// Nothing of the user's own clusters is read or written.
	cmd.Env = []string{"KUBECONFIG=" + c.Kubeconfig, "HOME=" + c.dir, "PATH=" + os.Getenv("PATH")}
	return output(cmd)
}

// Token returns a token of a service account, which must exist. With a pod's name
// it is bound to that pod, as a projected token is. With no audience it is good
// for the API server.
func (c *Cluster) Token(ctx context.Context, namespace, serviceAccount, pod string, audiences ...string) (string, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences}}
	if pod != "" {
		request.Spec.BoundObjectRef = &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod}
	}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: serviceAccount}}
	if err := c.Client.SubResource("token").Create(ctx, account, request); err != nil {
		return "", fmt.Errorf("request a token for %s/%s: %w", namespace, serviceAccount, err)
	}
	return request.Status.Token, nil
}
