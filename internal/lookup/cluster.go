package lookup

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/decision"
)

const (
	sidecarSelector, sidecarContainer = v1alpha1.InjectedLabel + "=true", "shieldmesh"
	sharedSelector, sharedContainer   = "app.kubernetes.io/name=shieldmesh,app.kubernetes.io/component=filter", "filter"
	// parallelLogs is how many logs are read at once.
	parallelLogs = 8
)

// Cluster reads the logs of a cluster's filters through the API server, as the
// caller. So RBAC decides who sees what: it takes list on pods and get on pods/log.
type Cluster struct {
	Config *rest.Config
	// Namespace is that of the workloads. If it is empty, all are read.
	Namespace string
	// SharedNamespace, if it is set, is that of the shared filter, whose records
	// for Namespace are then read too, if the caller may.
	SharedNamespace string
	// Since leaves out what is older. Zero reads all that the kubelets still hold.
	Since time.Duration
}

// source is one log.
type source struct {
	namespace, pod, container string
	// previous asks for the log from before the last restart.
	previous bool
}

type result struct {
	record *decision.Record
	err    error
}

// Records yields the records of every filter, in no order. It goes on after an error.
func (c Cluster) Records(ctx context.Context) iter.Seq2[*decision.Record, error] {
	return func(yield func(*decision.Record, error) bool) {
		reading, stop := context.WithCancel(ctx)
		defer stop()
		results := make(chan result)
		go func() {
			defer close(results)
			c.readAll(reading, func(r *decision.Record, err error) {
				select {
				case results <- result{r, err}:
				case <-reading.Done():
				}
			})
		}()
		for r := range results {
			if !yield(r.record, r.err) {
				return
			}
		}
		if ctx.Err() != nil {
			yield(nil, ctx.Err())
		}
	}
}

func (c Cluster) readAll(ctx context.Context, report func(*decision.Record, error)) {
	config := rest.CopyConfig(c.Config)
	config.QPS = -1 // parallelLogs is the limit.
	client, err := coreclient.NewForConfig(config)
	if err != nil {
		report(nil, err)
		return
	}
	sources, err := listSources(ctx, client, c.Namespace, sidecarSelector, sidecarContainer)
	if err != nil {
		report(nil, fmt.Errorf("listing the sidecars: %w", err))
	}
	if c.SharedNamespace != "" {
		shared, err := listSources(ctx, client, c.SharedNamespace, sharedSelector, sharedContainer)
		// A team with sidecars has no need of the shared filter's logs.
		if err != nil && (len(sources) == 0 || !apierrors.IsForbidden(err)) {
			report(nil, fmt.Errorf("listing the shared filter's replicas: %w", err))
		}
		sources = append(sources, shared...)
	}
	var readers errgroup.Group
	readers.SetLimit(parallelLogs)
	for _, s := range sources {
		readers.Go(func() error { c.read(ctx, client, s, report); return nil })
	}
	_ = readers.Wait() // They report their own errors.
}

func listSources(ctx context.Context, client coreclient.PodsGetter, namespace, selector, container string) ([]source, error) {
	pods, err := client.Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	var sources []source
	for i := range pods.Items {
		pod := &pods.Items[i]
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if status.Name != container {
				continue
			}
			if status.State.Waiting == nil {
				sources = append(sources, source{pod.Namespace, pod.Name, container, false})
			}
			if status.LastTerminationState.Terminated != nil {
				sources = append(sources, source{pod.Namespace, pod.Name, container, true})
			}
		}
	}
	return sources, nil
}

func (c Cluster) read(ctx context.Context, client coreclient.PodsGetter, s source, report func(*decision.Record, error)) {
	fail := func(err error) { report(nil, fmt.Errorf("reading the log of %s/%s: %w", s.namespace, s.pod, err)) }
	options := &corev1.PodLogOptions{Container: s.container, Previous: s.previous}
	if c.Since > 0 {
		options.SinceSeconds = new(int64((c.Since + time.Second - 1) / time.Second))
	}
	log, err := client.Pods(s.namespace).GetLogs(s.pod, options).Stream(ctx)
	if err != nil {
		fail(err)
		return
	}
	defer log.Close()
	for r, err := range decision.Read(log) {
		if err != nil {
			fail(err)
		} else if s.container == sidecarContainer || c.Namespace == "" || r.Workload.Namespace == c.Namespace {
			report(r, nil)
		}
	}
}
