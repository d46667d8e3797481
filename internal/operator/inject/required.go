package inject

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/operator/config"
)

// +kubebuilder:rbac:groups=admissionregistration.k8s.io,resources=mutatingwebhookconfigurations,resourceNames=shieldmesh,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=shieldmesh.io,resources=clustershieldpolicies,verbs=get;list;watch

const (
	// The chart declares the optional entry, which fails open, and its first condition.
	optionalEntry  = "inject.shieldmesh.io"
	optInCondition = "asks-for-the-sidecar-or-claims-to-have-it"
	requiredPrefix = "required-"

	conflictDelay = 100 * time.Millisecond
)

// requirer keeps a copy of the optional entry for each set of namespaces in which
// injection is required. A copy takes every pod there, and fails closed.
type requirer struct {
	client        client.Client
	configuration client.Reader
	cfg           *config.Config
}

func setupRequired(mgr ctrl.Manager, cfg *config.Config) error {
	// A cache that selects by name lets RBAC grant only that object.
	configuration, err := cache.New(mgr.GetConfig(), cache.Options{
		Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), HTTPClient: mgr.GetHTTPClient(),
		DefaultFieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, cfg.Name),
	})
	if err != nil {
		return err
	}
	if err := mgr.Add(configuration); err != nil {
		return err
	}
	reconcile := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []ctrl.Request {
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Name: cfg.Name}}}
	})
	return ctrl.NewControllerManagedBy(mgr).
		Named("required-injection").
		WatchesRawSource(source.Kind[client.Object](configuration, &registrationv1.MutatingWebhookConfiguration{}, reconcile)).
		Watches(&v1alpha1.ClusterShieldPolicy{}, reconcile).
		WithEventFilter(predicate.GenerationChangedPredicate{}).
		Complete(&requirer{mgr.GetClient(), configuration, cfg})
}

func (r *requirer) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var current registrationv1.MutatingWebhookConfiguration
	if err := r.configuration.Get(ctx, request.NamespacedName, &current); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	var policies v1alpha1.ClusterShieldPolicyList
	if err := r.client.List(ctx, &policies); err != nil {
		return ctrl.Result{}, err
	}
	optional := slices.IndexFunc(current.Webhooks, func(w registrationv1.MutatingWebhook) bool { return w.Name == optionalEntry })
	if optional < 0 {
		return ctrl.Result{}, fmt.Errorf("the MutatingWebhookConfiguration %s has no webhook %s", current.Name, optionalEntry)
	}
	next := current.DeepCopy()
	next.Webhooks = slices.DeleteFunc(next.Webhooks, func(w registrationv1.MutatingWebhook) bool { return strings.HasPrefix(w.Name, requiredPrefix) })
	next.Webhooks = append(next.Webhooks, r.entries(&current.Webhooks[optional], policies.Items)...)
	if equality.Semantic.DeepEqual(current.Webhooks, next.Webhooks) {
		return ctrl.Result{}, nil
	}
	// This patch takes ownership only of what it changes, so Helm's own apply has no conflict.
	err := r.client.Patch(ctx, next, client.MergeFromWithOptions(&current, client.MergeFromWithOptimisticLock{}))
	if apierrors.IsConflict(err) {
		return ctrl.Result{RequeueAfter: conflictDelay}, nil
	}
	return ctrl.Result{}, client.IgnoreNotFound(err)
}

func (r *requirer) entries(optional *registrationv1.MutatingWebhook, policies []v1alpha1.ClusterShieldPolicy) (entries []registrationv1.MutatingWebhook) {
	for i := range policies {
		spec := &policies[i].Spec
		if !spec.RequireInjection {
			continue
		}
		// One that is not valid selects everything, as it does in delivery.
		namespaces := &metav1.LabelSelector{}
		if _, err := metav1.LabelSelectorAsSelector(spec.NamespaceSelector); err == nil && spec.NamespaceSelector != nil {
			namespaces = spec.NamespaceSelector
		}
		id := sha256.Sum256([]byte(namespaces.String()))
		namespaces.MatchExpressions = append(namespaces.MatchExpressions, metav1.LabelSelectorRequirement{
			Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: r.cfg.Exempt(),
		})
		entry := optional.DeepCopy()
		entry.Name = fmt.Sprintf("%s%x.shieldmesh.io", requiredPrefix, id[:8])
		entry.FailurePolicy = new(registrationv1.Fail)
		entry.NamespaceSelector, entry.ObjectSelector = namespaces, &metav1.LabelSelector{}
		entry.MatchConditions = slices.DeleteFunc(entry.MatchConditions, func(c registrationv1.MatchCondition) bool { return c.Name == optInCondition })
		entries = append(entries, *entry)
	}
	slices.SortFunc(entries, func(a, b registrationv1.MutatingWebhook) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(entries, func(a, b registrationv1.MutatingWebhook) bool { return a.Name == b.Name })
}
