// Package status writes the status of ShieldPolicies and ClusterShieldPolicies, all but
// the condition Attached. Ready means that every filter that a policy selects has loaded it.
package status

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/internal/operator/config"
	"github.com/shieldmesh/shieldmesh/internal/operator/delivery"
)

// +kubebuilder:rbac:groups=shieldmesh.io,resources=shieldpolicies;clustershieldpolicies,verbs=get;list;watch
// +kubebuilder:rbac:groups=shieldmesh.io,resources=shieldpolicies/status;clustershieldpolicies/status,verbs=patch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

const (
	fieldManager    = "shieldmesh-status"
	workers         = 8
	writesPerSecond = 250
)

// Setup has the leader keep the status of policies.
func Setup(mgr ctrl.Manager, cfg *config.Config, fleet *delivery.Fleet) error {
	coverage := source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
		go fleet.Watch(ctx, func(ref bundle.Ref) {
			queue.Add(ctrl.Request{NamespacedName: types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}})
		})
		return nil
	})
	return ctrl.NewControllerManagedBy(mgr).
		Named("policy-status").
		For(&v1alpha1.ShieldPolicy{}).
		Watches(&v1alpha1.ClusterShieldPolicy{}, &handler.EnqueueRequestForObject{}).
		WatchesRawSource(coverage).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Complete(&reconciler{
			client: mgr.GetClient(), events: mgr.GetEventRecorder(fieldManager), cfg: cfg, fleet: fleet,
			pacer:  pacer{policies: map[types.NamespacedName]pace{}},
			writes: rate.NewLimiter(writesPerSecond, writesPerSecond),
		})
}

type reconciler struct {
	client client.Client
	events events.EventRecorder
	cfg    *config.Config
	fleet  *delivery.Fleet
	pacer  pacer
	writes *rate.Limiter
}

// policy is one of either kind.
type policy struct {
	object client.Object
	kind   string
	spec   *v1alpha1.ShieldPolicySpec
	status *v1alpha1.PolicyStatus
}

func emptyPolicy(namespace string) policy {
	if namespace == "" {
		p := &v1alpha1.ClusterShieldPolicy{}
		return policy{p, v1alpha1.ClusterShieldPolicyKind, &p.Spec.ShieldPolicySpec, &p.Status}
	}
	p := &v1alpha1.ShieldPolicy{}
	return policy{p, v1alpha1.ShieldPolicyKind, &p.Spec, &p.Status}
}

// Reconcile takes a request without a namespace for a cluster policy.
func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	key, p := request.NamespacedName, emptyPolicy(request.Namespace)
	if err := r.client.Get(ctx, key, p.object); err != nil {
		r.pacer.forget(key)
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	coverage, ok := r.fleet.Coverage(p.object, hasMesh(p.status))
	if !ok {
		return ctrl.Result{}, nil
	}
	f := facts{
		Coverage: coverage, generation: p.object.GetGeneration(),
		targetsRoutes: len(p.spec.TargetRefs) > 0, sharedFilter: r.cfg.SharedFilter != "",
	}
	next := summarize(p.status, f)
	if equality.Semantic.DeepEqual(p.status, next) {
		r.pacer.settle(key, time.Time{})
		return ctrl.Result{}, nil
	}
	if delay := r.pacer.delay(key, p.status, next, f, time.Now()); delay > 0 {
		return ctrl.Result{RequeueAfter: delay}, nil
	}
	if err := r.apply(ctx, p, next); apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return ctrl.Result{}, nil // The change that caused it brings the policy back here.
	} else if err != nil {
		return ctrl.Result{}, fmt.Errorf("writing the status: %w", err)
	}
	r.pacer.settle(key, time.Now())
	r.announce(p, readyOf(next))
	return ctrl.Result{}, nil
}

// apply writes our part of a status. It is conditional on the version that was read, so
// that a stale cache cannot repeat a transition.
func (r *reconciler) apply(ctx context.Context, p policy, status *v1alpha1.PolicyStatus) error {
	if err := r.writes.Wait(ctx); err != nil {
		return err
	}
	ours := status.DeepCopy()
	ours.Conditions = slices.DeleteFunc(ours.Conditions, func(c metav1.Condition) bool {
		return c.Type != v1alpha1.ReadyCondition && c.Type != v1alpha1.StalledCondition
	})
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(ours)
	if err != nil {
		return err
	}
	patch := &unstructured.Unstructured{Object: map[string]any{"status": fields}}
	patch.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(p.kind))
	patch.SetNamespace(p.object.GetNamespace())
	patch.SetName(p.object.GetName())
	patch.SetResourceVersion(p.object.GetResourceVersion())
	return r.client.Status().Apply(ctx, client.ApplyConfigurationFromUnstructured(patch), client.FieldOwner(fieldManager), client.ForceOwnership)
}

// announce records an Event if Ready has a new reason.
func (r *reconciler) announce(p policy, ready metav1.Condition) {
	if readyOf(p.status).Reason == ready.Reason {
		return
	}
	kind := corev1.EventTypeWarning
	if ready.Reason == currentReason || ready.Reason == progressingReason {
		kind = corev1.EventTypeNormal
	}
	r.events.Eventf(p.object, nil, kind, ready.Reason, "Deliver", "%s", ready.Message)
}
