package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/dev/release"
)

const (
	account = "agent"
	// writers is how many requests the benchmark has open at the API server.
	writers = 16
)

func inParallel(ctx context.Context, count int, do func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(writers)
	for i := range count {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}

// workload returns the namespace and the name of policy i, and of its pods' app.
func (b *bench) workload(i int) (namespace, app string) {
	return fmt.Sprint("team-", i%b.namespaces), fmt.Sprint("app-", i)
}

func (b *bench) createNamespace(ctx context.Context, name string) error {
	if err := b.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}); err != nil {
		return err
	}
	return b.Client.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: account}})
}

// createPod has the webhook inject the sidecar, and returns how that would run.
func (b *bench) createPod(ctx context.Context, namespace, app string, replica int) (*release.Filter, error) {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: app + "-", Labels: map[string]string{"app": app, v1alpha1.InjectLabel: "true"}},
		Spec:       corev1.PodSpec{ServiceAccountName: account, Containers: []corev1.Container{{Name: "agent", Image: "agent"}, {Name: "istio-proxy", Image: "proxy"}}},
	}
	if err := b.Client.Create(ctx, pod); err != nil {
		return nil, err
	}
	return b.Replicas[replica].FilterOf(ctx, pod)
}

// createPods leaves every filter connected, with a snapshot that has no policy.
func (b *bench) createPods(ctx context.Context) error {
	began := time.Now()
	err := inParallel(ctx, b.namespaces, func(ctx context.Context, i int) error {
		namespace, _ := b.workload(i)
		return b.createNamespace(ctx, namespace)
	})
	if err != nil {
		return err
	}
	b.fleet.filters = make([]*simulated, b.filters)
	err = inParallel(ctx, b.filters, func(ctx context.Context, i int) error {
		namespace, app := b.workload(i % b.policies)
		filter, err := b.createPod(ctx, namespace, app, i%b.replicas)
		if err == nil {
			b.fleet.filters[i] = &simulated{config: filter.Client, policy: app}
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := b.fleet.start(ctx); err != nil {
		return err
	}
	if err := b.fleet.await(ctx, func(*simulated) []string { return nil }); err != nil {
		return err
	}
	fmt.Fprintf(b.out, "Creating the pods and connecting their filters took %.0f s.\n", time.Since(began).Seconds())
	return nil
}

// policy returns one for an app. Given a model, it has Rego that refuses it.
func policy(namespace, app, model string) *v1alpha1.ShieldPolicy {
	p := &v1alpha1.ShieldPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: app}}
	p.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
	p.Spec.Hosts = []string{"llm.example.com", app + ".example.com"}
	if model != "" {
		p.Spec.Rego = fmt.Sprintf("package shield\n\nblock contains %q if input.model == %q\n", refusal, model)
	}
	return p
}
