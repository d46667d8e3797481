package attach

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/mesh"
	"github.com/shieldmesh/shieldmesh/internal/operator/config"
	"github.com/shieldmesh/shieldmesh/internal/operator/selection"
)

// watcher signals the changes that can affect attachment, and knows which of the meshes'
// kinds exist. Only one goroutine may call it.
type watcher struct {
	changed chan struct{}

	cluster   cache.Cache
	discovery *discovery.DiscoveryClient
	// caches has the kinds to look for. installed has those that we have looked for, and
	// watched those that have ever been there.
	caches             map[schema.GroupVersionKind]cache.Cache
	installed, watched map[schema.GroupVersionKind]bool
}

func newWatcher(mgr ctrl.Manager, cfg *config.Config) (*watcher, error) {
	// ReferenceGrants are ours to read only at home.
	home, err := cache.New(mgr.GetConfig(), cache.Options{
		Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), HTTPClient: mgr.GetHTTPClient(),
		DefaultNamespaces: map[string]cache.Config{cfg.Namespace: {}},
	})
	if err != nil {
		return nil, err
	}
	w := &watcher{
		changed: make(chan struct{}, 1),
		cluster: mgr.GetCache(),
		caches: map[schema.GroupVersionKind]cache.Cache{
			mesh.EnvoyFilterKind: mgr.GetCache(), mesh.ExtensionPolicyKind: mgr.GetCache(), mesh.ReferenceGrantKind: home,
		},
		installed: map[schema.GroupVersionKind]bool{}, watched: map[schema.GroupVersionKind]bool{},
	}
	if cfg.SharedFilter != "" {
		w.caches[selection.HTTPRoute] = mgr.GetCache()
	}
	if w.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient()); err != nil {
		return nil, err
	}
	return w, mgr.Add(home)
}

func (w *watcher) start(ctx context.Context) error {
	for _, kind := range []client.Object{&v1alpha1.ShieldPolicy{}, &v1alpha1.ClusterShieldPolicy{}, &corev1.Namespace{}, &corev1.Pod{}} {
		if err := w.watch(ctx, w.cluster, kind); err != nil {
			return err
		}
	}
	w.signal()
	return nil
}

func (w *watcher) signal() {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

func (w *watcher) watch(ctx context.Context, from cache.Cache, kind client.Object) error {
	informer, err := from.GetInformer(ctx, kind, cache.BlockUntilSynced(false))
	if err != nil {
		return err
	}
	_, err = informer.AddEventHandler(toolscache.FilteringResourceEventHandler{
		FilterFunc: func(object any) bool {
			pod, isPod := object.(*corev1.Pod)
			return !isPod || pod.Labels[mesh.GatewayNameLabel] != ""
		},
		Handler: toolscache.ResourceEventHandlerFuncs{
			AddFunc:    func(any) { w.signal() },
			DeleteFunc: func(any) { w.signal() },
			UpdateFunc: func(old, now any) {
				if matters(old, now) {
					w.signal()
				}
			},
		},
	})
	return err
}

// matters leaves out the frequent updates: those of others to a policy's or a route's status.
func matters(old, now any) bool {
	if before := policyOf(old); before != nil {
		after := policyOf(now)
		return before.GetUID() != after.GetUID() || before.GetGeneration() != after.GetGeneration() || before.attached() != after.attached()
	}
	before, _ := old.(*unstructured.Unstructured)
	after, _ := now.(*unstructured.Unstructured)
	return before == nil || before.GroupVersionKind() != selection.HTTPRoute || before.GetUID() != after.GetUID() ||
		before.GetGeneration() != after.GetGeneration() || !maps.Equal(before.GetLabels(), after.GetLabels())
}

// discover notices kinds that have come or gone. Asking for each needs no right to read CRDs.
func (w *watcher) discover(ctx context.Context) error {
	for kind, from := range w.caches {
		var served metav1.APIResourceList
		err := w.discovery.RESTClient().Get().AbsPath("/apis", kind.Group, kind.Version).Timeout(passTimeout).Do(ctx).Into(&served)
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("look for %s: %w", kind.Kind, err)
		}
		installed := slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Kind == kind.Kind })
		if installed && !w.watched[kind] {
			object := &unstructured.Unstructured{}
			object.SetGroupVersionKind(kind)
			if err := w.watch(ctx, from, object); err != nil {
				return fmt.Errorf("watch %s: %w", kind.Kind, err)
			}
			w.watched[kind] = true
		}
		if installed != w.installed[kind] {
			w.signal()
		}
		w.installed[kind] = installed
	}
	return nil
}

// list returns the cache's own objects of a kind, which must not be changed.
func (w *watcher) list(ctx context.Context, kind schema.GroupVersionKind) ([]unstructured.Unstructured, error) {
	if len(w.installed) < len(w.caches) {
		if err := w.discover(ctx); err != nil {
			return nil, err
		}
	}
	if !w.installed[kind] {
		return nil, nil
	}
	var objects unstructured.UnstructuredList
	objects.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err := w.caches[kind].List(ctx, &objects, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list %s: %w", kind.Kind, err)
	}
	return objects.Items, nil
}
