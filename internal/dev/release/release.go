// Package release installs the chart in a real control plane, and stands in for the
// kubelet and the network: it runs the programs of its pods on loopback, with the
// arguments, volumes and service accounts that their specs give them.
package release

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/dev/cluster"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

const (
	// Namespace is the release's.
	Namespace = "shieldmesh-system"
	// patience is generous because tests share busy machines.
	patience = 2 * time.Minute
)

// Release is the installed chart, with its operator running.
type Release struct {
	*cluster.Cluster
	// Replicas are the operator's. The first serves the webhooks.
	Replicas []*Replica

	dir          string
	releasePorts []func()
}

// Options describes a release.
type Options struct {
	// Istio and EnvoyGateway install their CRDs before the chart.
	Istio, EnvoyGateway bool
	// Values are arguments of helm's --set.
	Values []string
}

// Install returns a release whose webhooks work. The caller must stop it.
func Install(ctx context.Context, opts Options) (*Release, error) {
	// Without a logger, envtest complains with a stack trace.
	log.SetLogger(logr.Discard())
	if _, err := stack.Build(ctx, operatorPackage); err != nil {
		return nil, err
	}
	c, err := cluster.Start(ctx, cluster.Options{WithoutCRDs: true, Istio: opts.Istio, EnvoyGateway: opts.EnvoyGateway})
	if err != nil {
		return nil, err
	}
	r := &Release{Cluster: c}
	if err := r.install(ctx, opts.Values); err != nil {
		return nil, errors.Join(fmt.Errorf("%w\n%s", err, r.Logs()), r.Stop())
	}
	return r, nil
}

func (r *Release) install(ctx context.Context, values []string) (err error) {
	if r.dir, err = os.MkdirTemp("", "shieldmesh-release"); err != nil {
		return err
	}
	if _, err := r.Kubectl(ctx, "", "create", "namespace", "istio-system"); err != nil {
		return err
	}
	args := []string{"install", "shieldmesh", "charts/shieldmesh", "--namespace", Namespace, "--create-namespace"}
	for _, value := range values {
		args = append(args, "--set", value)
	}
	if _, err := r.Helm(ctx, args...); err != nil {
		return err
	}
	if _, err := r.Kubectl(ctx, "", "wait", "--for=condition=Established", "--filename=config/crd", "--timeout="+patience.String()); err != nil {
		return err
	}
	if err := r.startReplicas(ctx); err != nil {
		return err
	}
	return Await(ctx, func() error { return r.tryWebhooks(ctx) })
}

func (r *Release) tryWebhooks(ctx context.Context) error {
	meta := metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "probe", Labels: map[string]string{v1alpha1.InjectLabel: "true"}}
	if err := r.Client.Create(ctx, &v1alpha1.ShieldPolicy{ObjectMeta: *meta.DeepCopy()}, client.DryRunAll); err != nil {
		return err
	}
	pod := &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "agent", Image: "agent"}}}}
	if err := r.Client.Create(ctx, pod, client.DryRunAll); err != nil {
		return err
	}
	if len(pod.Spec.InitContainers) == 0 {
		return errors.New("a pod that asks for the sidecar does not get it")
	}
	return nil
}

// Stop ends the operator and the cluster. It fails if a replica had crashed, or
// does not shut down cleanly.
func (r *Release) Stop() error {
	var err error
	for _, replica := range r.Replicas {
		if replica.Process != nil {
			err = errors.Join(err, replica.Stop())
		}
	}
	for _, release := range r.releasePorts {
		release()
	}
	return errors.Join(err, r.Cluster.Stop(), os.RemoveAll(r.dir))
}

// Logs returns what the replicas have logged.
func (r *Release) Logs() (logs string) {
	for _, replica := range r.Replicas {
		if replica.Process != nil {
			logs += fmt.Sprintf("The log of %s:\n%s", replica.name, replica.Stderr())
		}
	}
	return logs
}

// Await repeats try until it succeeds. After two minutes it returns the last error.
func Await(ctx context.Context, try func() error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := try()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(100 * time.Millisecond):
		}
	}
}
