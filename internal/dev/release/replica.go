package release

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

const operatorPackage = "./cmd/operator"

// Replica is a process of the operator.
type Replica struct {
	*stack.Process
	// BundleURL is where it serves filters.
	BundleURL string

	release                *Release
	name, webhooks, health string
	args                   []string
}

// startReplicas runs as many as the chart's Deployment asks for.
func (r *Release) startReplicas(ctx context.Context) error {
	var deployment appsv1.Deployment
	if err := r.Client.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: "shieldmesh"}, &deployment); err != nil {
		return err
	}
	pod := deployment.Spec.Template.Spec
	kubeconfig, err := r.KubeconfigOf(ctx, Namespace, pod.ServiceAccountName)
	if err != nil {
		return err
	}
	for i := range *deployment.Spec.Replicas {
		replica, err := r.newReplica(fmt.Sprint("operator-", i), kubeconfig, pod.Containers[0].Args)
		if err != nil {
			return err
		}
		r.Replicas = append(r.Replicas, replica)
	}
	if err := r.RouteWebhooks(ctx, r.Replicas[0].webhooks); err != nil {
		return err
	}
	for _, replica := range r.Replicas {
		if err := replica.Start(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *Release) newReplica(name, kubeconfig string, args []string) (*Replica, error) {
	replica := &Replica{release: r, name: name}
	var bundles string
	for _, address := range []*string{&bundles, &replica.webhooks, &replica.health} {
		reserved, release, err := stack.ReserveAddress()
		if err != nil {
			return nil, err
		}
		*address, r.releasePorts = reserved, append(r.releasePorts, release)
	}
	replica.BundleURL = "https://" + bundles
	for _, arg := range args {
		replica.args = append(replica.args, strings.ReplaceAll(arg, "$(POD_IP)", "127.0.0.1"))
	}
	replica.args = append(replica.args, "--kubeconfig", kubeconfig, "--bundle-address", bundles, "--bundle-url", replica.BundleURL,
		"--webhook-address", replica.webhooks, "--health-address", replica.health, "--metrics-address=0")
	return replica, nil
}

// Start runs the replica and waits until it is ready. [Install] calls it; call it
// again to bring back, on the same addresses, a replica that has ended.
func (r *Replica) Start(ctx context.Context) error {
	binary, err := stack.Build(ctx, operatorPackage)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(context.WithoutCancel(ctx), binary, r.args...)
	r.Process, err = stack.StartServer(ctx, r.name, cmd, filepath.Join(r.release.dir, r.name+".log"), "http://"+r.health+"/readyz")
	return err
}
