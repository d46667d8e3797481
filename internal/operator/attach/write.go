package attach

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/shieldmesh/shieldmesh/internal/mesh"
)

const (
	fieldManager = "shieldmesh-attach"
	writers      = 8

	managedByLabel, managedBy = "app.kubernetes.io/managed-by", "shieldmesh-operator"
	// ownerKind is that of the only owner of what we write. Uninstalling deletes it, and
	// the garbage collector then needs no operator to remove the rest.
	ownerKind = "MutatingWebhookConfiguration"
)

var errNotOurs = errors.New("it exists with another spec, and the operator did not write it")

func (r *reconciler) isOurs(object *unstructured.Unstructured) bool {
	return object.GetLabels()[managedByLabel] == managedBy ||
		slices.ContainsFunc(object.GetOwnerReferences(), func(o metav1.OwnerReference) bool { return o.Kind == ownerKind && o.Name == r.cfg.Name })
}

// write applies what is wanted before it deletes what is not, so that traffic which moves
// from one object to another is guarded throughout.
func (r *reconciler) write(ctx context.Context, p *pass) error {
	if p.owner == nil && len(p.wanted) > 0 {
		err := fmt.Errorf("the %s %s is missing: ShieldMesh is not installed, or is being uninstalled", ownerKind, r.cfg.Name)
		for _, w := range p.wanted {
			note(w.policies, notInstalledReason, err.Error())
		}
		return err
	}
	var applies errgroup.Group
	applies.SetLimit(writers)
	for _, w := range p.wanted {
		applies.Go(func() error {
			w.err = r.apply(ctx, w.object, p.existing[keyOf(w.object)], *p.owner)
			if w.err == nil || errors.Is(w.err, errNotOurs) {
				return nil
			}
			return fmt.Errorf("write %s: %w", keyOf(w.object), w.err)
		})
	}
	failure := applies.Wait()

	stale, unfinished := maps.Clone(p.existing), map[string]bool{}
	for _, w := range p.wanted {
		key := keyOf(w.object)
		delete(stale, key)
		switch {
		case errors.Is(w.err, errNotOurs):
			note(w.policies, conflictReason, fmt.Sprintf("cannot write %s: %v", key, w.err))
		case w.err != nil && !apierrors.IsConflict(w.err):
			note(w.policies, writeFailedReason, fmt.Sprintf("cannot write %s: %v", key, w.err))
		case key.kind != mesh.ReferenceGrantKind.Kind:
			note(w.policies, attachedReason, "attached by "+key.String())
		}
		if w.err != nil && !errors.Is(w.err, errNotOurs) && key.kind == mesh.EnvoyFilterKind.Kind {
			unfinished[key.namespace] = true
		}
	}
	maps.DeleteFunc(stale, func(key key, object *unstructured.Unstructured) bool {
		stillNeeded := key.kind == mesh.EnvoyFilterKind.Kind && (unfinished[key.namespace] || unfinished[r.cfg.IstioRootNamespace])
		return stillNeeded || !r.isOurs(object)
	})
	return errors.Join(failure, r.remove(ctx, stale))
}

// apply makes an object what it should be. current is nil if the cache has none.
func (r *reconciler) apply(ctx context.Context, want, current *unstructured.Unstructured, owner metav1.OwnerReference) error {
	options := []client.ApplyOption{client.FieldOwner(fieldManager)}
	if current != nil && !r.isOurs(current) {
		// A copy from shieldctl attach does the job, and stays its author's.
		if hasSpecOf(current, want) {
			return nil
		}
		return errNotOurs
	}
	if current != nil && hasSpecOf(current, want) && current.GetLabels()[managedByLabel] == managedBy && slices.Contains(current.GetOwnerReferences(), owner) {
		// A spec is large, so keep one copy of it, which later passes compare at no cost.
		want.Object["spec"] = current.Object["spec"]
		return nil
	}
	object := want.DeepCopy()
	object.SetLabels(map[string]string{managedByLabel: managedBy})
	object.SetOwnerReferences([]metav1.OwnerReference{owner})
	// Force is only for the very version that we know to be ours.
	if current != nil {
		object.SetResourceVersion(current.GetResourceVersion())
		options = append(options, client.ForceOwnership)
	}
	if err := r.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), options...); err != nil || current == nil || hasSpecOf(object, want) {
		return err
	}
	// Applying leaves the fields that others have added, such as a label that no pod has.
	patch, err := json.Marshal([]map[string]any{
		{"op": "replace", "path": "/metadata/resourceVersion", "value": object.GetResourceVersion()},
		{"op": "replace", "path": "/spec", "value": want.Object["spec"]},
	})
	if err != nil {
		return err
	}
	return r.client.Patch(ctx, object, client.RawPatch(types.JSONPatchType, patch), client.FieldOwner(fieldManager))
}

func hasSpecOf(object, want *unstructured.Unstructured) bool {
	return reflect.DeepEqual(object.Object["spec"], want.Object["spec"])
}

func (r *reconciler) remove(ctx context.Context, objects map[key]*unstructured.Unstructured) error {
	var deletes errgroup.Group
	deletes.SetLimit(writers)
	for key, object := range objects {
		if object.GetDeletionTimestamp() != nil {
			continue
		}
		deletes.Go(func() error {
			if err := r.client.Delete(ctx, object.DeepCopy(), client.Preconditions{UID: new(object.GetUID())}); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("delete %s: %w", key, err)
			}
			return nil
		})
	}
	return deletes.Wait()
}
