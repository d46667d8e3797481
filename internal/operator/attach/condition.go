package attach

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/operator/selection"
)

// reason is why Attached has its status. Of those that apply, the first is reported.
type reason int

const (
	refusedReason reason = iota
	noMeshReason
	noSharedFilterReason
	notInstalledReason
	conflictReason
	writeFailedReason
	rejectedReason
	noSuchRouteReason
	noWaypointReason
	replacesReason
	attachedReason
	noMatchReason
)

var conditions = map[reason]metav1.Condition{
	refusedReason:        {Reason: "Refused", Status: metav1.ConditionFalse},
	noMeshReason:         {Reason: "NoMesh", Status: metav1.ConditionUnknown},
	noSharedFilterReason: {Reason: "NoSharedFilter", Status: metav1.ConditionFalse},
	notInstalledReason:   {Reason: "NotInstalled", Status: metav1.ConditionFalse},
	conflictReason:       {Reason: "Conflict", Status: metav1.ConditionFalse},
	writeFailedReason:    {Reason: "WriteFailed", Status: metav1.ConditionFalse},
	noSuchRouteReason:    {Reason: "NoSuchRoute", Status: metav1.ConditionFalse},
	noWaypointReason:     {Reason: "NoWaypoint", Status: metav1.ConditionFalse},
	rejectedReason:       {Reason: "Rejected", Status: metav1.ConditionFalse},
	replacesReason:       {Reason: "ReplacesPolicy", Status: metav1.ConditionTrue},
	attachedReason:       {Reason: "Attached", Status: metav1.ConditionTrue},
	noMatchReason:        {Reason: "NoMatch", Status: metav1.ConditionUnknown},
}

// maxMessage is in characters. An admission webhook's refusal can be of any length.
const maxMessage = 1000

// policy is one of either kind, with what a pass has found out about it.
type policy struct {
	client.Object
	kind   string
	spec   *v1alpha1.ShieldPolicySpec
	status *v1alpha1.PolicyStatus

	refusal string
	// scope and everywhere are a cluster policy's.
	scope      selection.Scope
	everywhere bool

	reason  reason
	message string
}

// policyOf returns nil for what is not a policy.
func policyOf(object any) *policy {
	p := policy{reason: noMatchReason, message: "its selectors match nothing that can be attached"}
	switch object := object.(type) {
	case *v1alpha1.ShieldPolicy:
		p.Object, p.kind, p.spec, p.status = object, v1alpha1.ShieldPolicyKind, &object.Spec, &object.Status
	case *v1alpha1.ClusterShieldPolicy:
		p.Object, p.kind, p.spec, p.status = object, v1alpha1.ClusterShieldPolicyKind, &object.Spec.ShieldPolicySpec, &object.Status
	default:
		return nil
	}
	return &p
}

// note records an outcome. The order of the calls does not matter, so the message is stable.
func note(policies []*policy, why reason, message string) {
	for _, p := range policies {
		p.note(why, message)
	}
}

func (p *policy) note(why reason, message string) {
	if cmp.Or(cmp.Compare(why, p.reason), cmp.Compare(message, p.message)) < 0 {
		p.reason, p.message = why, message
	}
}

func (p *policy) attached() metav1.Condition {
	return *cmp.Or(meta.FindStatusCondition(p.status.Conditions, v1alpha1.AttachedCondition), &metav1.Condition{})
}

// report writes the conditions that have changed.
func (r *reconciler) report(ctx context.Context, p *pass) error {
	var writes errgroup.Group
	writes.SetLimit(writers)
	for _, policy := range slices.Concat(p.clusterPolicies, p.policies) {
		if policy.refusal != "" {
			policy.note(refusedReason, policy.refusal)
		}
		old, next := policy.attached(), conditions[policy.reason]
		next.Type, next.ObservedGeneration, next.LastTransitionTime = v1alpha1.AttachedCondition, policy.GetGeneration(), old.LastTransitionTime
		next.Message = fmt.Sprintf("%.*s", maxMessage, policy.message)
		if next.Status != old.Status {
			next.LastTransitionTime = metav1.Now()
		}
		if next != old {
			writes.Go(func() error { return r.applyCondition(ctx, policy, next) })
		}
	}
	return writes.Wait()
}

func (r *reconciler) applyCondition(ctx context.Context, p *policy, condition metav1.Condition) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&condition)
	if err != nil {
		return err
	}
	patch := &unstructured.Unstructured{Object: map[string]any{"status": map[string]any{"conditions": []any{fields}}}}
	patch.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(p.kind))
	patch.SetNamespace(p.GetNamespace())
	patch.SetName(p.GetName())
	err = r.client.Status().Apply(ctx, client.ApplyConfigurationFromUnstructured(patch), client.FieldOwner(fieldManager), client.ForceOwnership)
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("write the status of %s: %w", client.ObjectKeyFromObject(p), err)
	}
	return nil
}
