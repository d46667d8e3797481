package delivery

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/operator/selection"
)

// discoveryInterval is how often the API server is asked for HTTPRoutes while it has none.
const discoveryInterval = 2 * time.Second

// follow keeps the catalog up to date until ctx ends, and returns once it is complete.
func (c *catalog) follow(ctx context.Context, mgr ctrl.Manager) error {
	type object = client.Object
	// Each function gets nil for an object that was deleted.
	kinds := map[object]func(namespace, name string, o object){
		&corev1.Namespace{}: func(_, name string, o object) {
			namespace, _ := o.(*corev1.Namespace)
			c.setNamespace(name, namespace)
		},
		&corev1.Pod{}: func(namespace, name string, o object) {
			pod, _ := o.(*corev1.Pod)
			c.setPod(namespace, name, pod)
		},
		&v1alpha1.ShieldPolicy{}:        c.observePolicy,
		&v1alpha1.ClusterShieldPolicy{}: c.observePolicy,
		&v1alpha1.MCPServerPin{}:        c.observePin,
		&v1alpha1.ClusterMCPServerPin{}: c.observePin,
	}
	var synced []toolscache.InformerSynced
	for kind, set := range kinds {
		done, err := watch(ctx, mgr, kind, set)
		if err != nil {
			return err
		}
		synced = append(synced, done)
	}
	if c.cfg.SharedFilter != "" {
		done, err := c.watchRoutes(ctx, mgr)
		switch {
		case meta.IsNoMatchError(err):
			go c.awaitRoutes(ctx, mgr)
		case err != nil:
			return err
		default:
			synced = append(synced, done)
		}
	}
	if !toolscache.WaitForCacheSync(ctx.Done(), synced...) {
		return ctx.Err()
	}
	close(c.synced)
	return nil
}

func (c *catalog) observePolicy(namespace, name string, o client.Object) {
	// This comes last, when a new policy's space is there to hold it.
	defer c.setAttached(namespace, name, attachesRoutes(o))
	c.mu.RLock()
	old := c.policy(namespace, name)
	c.mu.RUnlock()
	if old != nil && o != nil && old.version == versionOf(o) {
		return // Only its status or metadata changed.
	}
	var entry *policyEntry
	switch p := o.(type) {
	case *v1alpha1.ShieldPolicy:
		entry = newPolicyEntry(c.cfg, v1alpha1.ShieldPolicyKind, p, &p.Spec, selection.OfPolicy(p))
	case *v1alpha1.ClusterShieldPolicy:
		entry = entryOfClusterPolicy(c.cfg, p)
	}
	c.setPolicy(namespace, name, entry)
}

func attachesRoutes(o client.Object) bool {
	p, ok := o.(*v1alpha1.ShieldPolicy)
	return ok && len(p.Spec.TargetRefs) > 0 && meta.IsStatusConditionTrue(p.Status.Conditions, v1alpha1.AttachedCondition)
}

func (c *catalog) observePin(namespace, name string, o client.Object) {
	var entry *pinEntry
	switch p := o.(type) {
	case *v1alpha1.MCPServerPin:
		entry = newPinEntry(v1alpha1.MCPServerPinKind, p, p.Spec, p.Status.Drift)
	case *v1alpha1.ClusterMCPServerPin:
		entry = newPinEntry(v1alpha1.ClusterMCPServerPinKind, p, p.Spec, p.Status.Drift)
	}
	c.setPin(namespace, name, entry)
}

func (c *catalog) watchRoutes(ctx context.Context, mgr ctrl.Manager) (toolscache.InformerSynced, error) {
	kind := &unstructured.Unstructured{}
	kind.SetGroupVersionKind(selection.HTTPRoute)
	return watch(ctx, mgr, kind, func(namespace, name string, o client.Object) {
		route, _ := o.(*unstructured.Unstructured)
		c.setRoute(namespace, name, route)
	})
}

func (c *catalog) awaitRoutes(ctx context.Context, mgr ctrl.Manager) {
	for sleep(ctx, discoveryInterval) {
		_, err := c.watchRoutes(ctx, mgr)
		if err == nil {
			return
		}
		if !meta.IsNoMatchError(err) {
			mgr.GetLogger().Error(err, "Cannot watch HTTPRoutes")
		}
	}
}

func watch(ctx context.Context, mgr ctrl.Manager, kind client.Object, set func(namespace, name string, o client.Object)) (toolscache.InformerSynced, error) {
	informer, err := mgr.GetCache().GetInformer(ctx, kind, cache.BlockUntilSynced(false))
	if err != nil {
		return nil, fmt.Errorf("watching %T: %w", kind, err)
	}
	store := func(item any) {
		if o, ok := item.(client.Object); ok {
			set(o.GetNamespace(), o.GetName(), o)
		}
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    store,
		UpdateFunc: func(_, item any) { store(item) },
		DeleteFunc: func(item any) {
			if name, err := toolscache.DeletionHandlingObjectToName(item); err == nil {
				set(name.Namespace, name.Name, nil)
			}
		},
	})
	if err != nil {
		return nil, fmt.Errorf("watching %T: %w", kind, err)
	}
	return registration.HasSynced, nil
}
