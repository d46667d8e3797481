// Package pins keeps the status of MCPServerPins and ClusterMCPServerPins: the drift
// that filters report or that a poll finds, and the conditions. It never writes a spec.
package pins

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/operator/config"
	"github.com/shieldmesh/shieldmesh/internal/operator/delivery"
)

// +kubebuilder:rbac:groups=shieldmesh.io,resources=mcpserverpins;clustermcpserverpins,verbs=get;list;watch
// +kubebuilder:rbac:groups=shieldmesh.io,resources=mcpserverpins/status;clustermcpserverpins/status,verbs=update
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get;list;watch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

const (
	fieldManager = "shieldmesh-pins"
	workers      = 4
)

// Setup has the leader reconcile and poll pins. The function that it returns records
// a filter's report, on any replica.
func Setup(mgr ctrl.Manager, cfg *config.Config) (delivery.SightingsFunc, error) {
	s := newStore(mgr.GetClient(), mgr.GetAPIReader(), mgr.GetEventRecorder(fieldManager), wallClock{})
	// A request without a namespace is for a cluster pin.
	forPins := func(name string) *ctrl.Builder {
		return ctrl.NewControllerManagedBy(mgr).
			Named(name).
			For(&v1alpha1.MCPServerPin{}).
			Watches(&v1alpha1.ClusterMCPServerPin{}, &handler.EnqueueRequestForObject{}).
			WithOptions(controller.Options{MaxConcurrentReconciles: workers})
	}
	r := reconciler{s}
	return s.report, errors.Join(
		forPins("pin-status").Watches(&corev1.Namespace{}, handler.Funcs{DeleteFunc: r.namespaceDeleted}).Complete(r),
		// Polls have workers of their own, so that a slow server delays no approval.
		forPins("pin-poll").WithEventFilter(predicate.GenerationChangedPredicate{}).Complete(newPoller(s, cfg)),
	)
}

type wallClock struct{}

func (wallClock) Now() time.Time { return time.Now() }

type reconciler struct{ *store }

func (r reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	var wait time.Duration
	err := r.update(ctx, req.NamespacedName, func(d *draft) error {
		if d.object.GetNamespace() == "" {
			if err := r.dropDeletedNamespaces(ctx, d); err != nil {
				return err
			}
		}
		wait = d.expire()
		return nil
	})
	return ctrl.Result{RequeueAfter: wait}, client.IgnoreNotFound(err)
}

// dropDeletedNamespaces removes the drift that no filter is left to clear.
func (r reconciler) dropDeletedNamespaces(ctx context.Context, d *draft) error {
	gone := map[string]bool{}
	for _, name := range namespacesOf(d.status.Drift) {
		if name == polled {
			continue
		}
		err := r.cached.Get(ctx, client.ObjectKey{Name: name}, &corev1.Namespace{})
		if client.IgnoreNotFound(err) != nil {
			return err
		}
		gone[name] = err != nil
	}
	d.drop(func(entry v1alpha1.Drift) bool { return gone[entry.Namespace] })
	return nil
}

func (r reconciler) namespaceDeleted(ctx context.Context, _ event.DeleteEvent, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) {
	var list v1alpha1.ClusterMCPServerPinList
	if err := r.cached.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot list cluster pins")
	}
	for i := range list.Items {
		queue.Add(ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&list.Items[i])})
	}
}
