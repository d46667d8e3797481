package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/dev/cluster"
)

const (
	chart = "charts/shieldmesh"
	// home and meshRoot are not the defaults, so that a fixed name would show.
	home     = "shield"
	meshRoot = "mesh-root"
)

// installation is the chart in a real control plane, with the operator beside it.
type installation struct {
	*cluster.Cluster
	webhooks, logPath string
	stopOperator      func() error
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, try func() error) {
	t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for err := try(); err != nil; err = try() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func (in *installation) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	out, err := in.Kubectl(t.Context(), "", args...)
	check(t, err)
	return out
}

func (in *installation) helm(t *testing.T, args ...string) string {
	t.Helper()
	out, err := in.Helm(t.Context(), append(args, "--namespace", home)...)
	check(t, err)
	return out
}

// await waits until kubectl prints want.
func (in *installation) await(t *testing.T, want string, args ...string) {
	t.Helper()
	eventually(t, func() error {
		if got, err := in.Kubectl(t.Context(), "", args...); strings.TrimSpace(got) != want {
			return errors.Join(fmt.Errorf("kubectl %s printed %q, want %q", args, got, want), err)
		}
		return nil
	})
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// startOperator does the kubelet's part: it runs the operator with the arguments
// and the service account of the chart's Deployment.
func (in *installation) startOperator(t *testing.T) {
	kubeconfig, err := in.KubeconfigOf(t.Context(), home, "shieldmesh")
	check(t, err)
	in.logPath = filepath.Join(t.TempDir(), "log")
	log, err := os.Create(in.logPath)
	check(t, err)

	args := strings.Fields(in.kubectl(t, "--namespace", home, "get", "deployment/shieldmesh",
		"--output=jsonpath={.spec.template.spec.containers[0].args[*]}"))
	bundles, health := freeAddress(t), freeAddress(t)
	in.webhooks = freeAddress(t)
	cmd := newCommand()
	cmd.SetErr(log)
	cmd.SetArgs(append(args, "--kubeconfig", kubeconfig, "--pod-name=operator-0", "--pod-ip=127.0.0.1", "--metrics-address=0",
		"--bundle-address", bundles, "--bundle-url", "https://"+bundles, "--webhook-address", in.webhooks, "--health-address", health))
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- cmd.ExecuteContext(ctx) }()
	in.stopOperator = sync.OnceValue(func() error { cancel(); return errors.Join(<-ended, log.Close()) })
	t.Cleanup(func() {
		if err := in.stopOperator(); err != nil || t.Failed() {
			t.Errorf("the operator ended with %v, and logged:\n%s", err, in.log(t))
		}
	})
	eventually(t, func() error {
		if len(ended) > 0 {
			t.Fatal("the operator has ended")
		}
		reply, err := http.Get("http://" + health + "/readyz")
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		if body, _ := io.ReadAll(reply.Body); reply.StatusCode != http.StatusOK {
			return fmt.Errorf("not ready: %s", body)
		}
		return nil
	})
}

func (in *installation) log(t *testing.T) string {
	text, err := os.ReadFile(in.logPath)
	check(t, err)
	return string(text)
}

// routeWebhooks returns once the operator admits policies.
func (in *installation) routeWebhooks(t *testing.T) {
	check(t, in.RouteWebhooks(t.Context(), in.webhooks))
	eventually(t, func() error {
		_, err := in.Kubectl(t.Context(), "", "apply", "--dry-run=server", "--filename=config/samples/shieldpolicy.yaml")
		return err
	})
}
