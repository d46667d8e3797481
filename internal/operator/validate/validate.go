// Package validate is the admission webhook that refuses, at kubectl apply, the
// policies and pins that a filter would not load.
package validate

import (
	"context"
	"encoding/json"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/manifest"
	"github.com/shieldmesh/shieldmesh/internal/operator/config"
	"github.com/shieldmesh/shieldmesh/internal/operator/selection"
)

// path serves all four kinds. The chart's webhook configuration names it.
const path = "/validate"

// maxFaults keeps a refusal readable.
const maxFaults = 20

// Setup serves the webhook on every replica.
func Setup(mgr ctrl.Manager, cfg *config.Config) error {
	mgr.GetWebhookServer().Register(path, &admission.Webhook{Handler: validator{cfg}})
	return nil
}

type validator struct{ cfg *config.Config }

func (v validator) Handle(_ context.Context, req admission.Request) admission.Response {
	switch req.Kind.Kind {
	case v1alpha1.ShieldPolicyKind:
		return review(req, func(spec *v1alpha1.ShieldPolicySpec) (field.ErrorList, []string) {
			if refusal := selection.Refusal(v.cfg, req.Namespace, spec); refusal != "" {
				return forbidden(refusal), nil
			}
			return invalid(manifest.CheckPolicy(spec)), manifest.Warnings(spec)
		})
	case v1alpha1.ClusterShieldPolicyKind:
		return review(req, func(spec *v1alpha1.ClusterShieldPolicySpec) (field.ErrorList, []string) {
			if refusal := selection.Refusal(v.cfg, "", &spec.ShieldPolicySpec); refusal != "" {
				return forbidden(refusal), nil
			}
			return invalid(manifest.CheckClusterPolicy(spec)), manifest.Warnings(&spec.ShieldPolicySpec)
		})
	case v1alpha1.MCPServerPinKind:
		return review(req, func(spec *v1alpha1.MCPServerPinSpec) (field.ErrorList, []string) {
			return invalid(manifest.CheckPin(spec)), nil
		})
	case v1alpha1.ClusterMCPServerPinKind:
		return review(req, func(spec *v1alpha1.MCPServerPinSpec) (field.ErrorList, []string) {
			return invalid(manifest.CheckClusterPin(spec)), nil
		})
	default:
		return admission.Denied("this operator does not know the kind " + req.Kind.Kind)
	}
}

// review checks a spec that is new or has changed. So an object that has become
// invalid, by an upgrade or a setting, can still be relabelled and deleted.
func review[Spec any](req admission.Request, check func(*Spec) (errs field.ErrorList, warnings []string)) admission.Response {
	if req.Operation == admissionv1.Delete {
		return admission.Allowed("")
	}
	var object, old struct {
		Spec Spec `json:"spec"`
	}
	if err := json.Unmarshal(req.Object.Raw, &object); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if json.Unmarshal(req.OldObject.Raw, &old) == nil && equality.Semantic.DeepEqual(object, old) {
		return admission.Allowed("")
	}
	errs, warnings := check(&object.Spec)
	if len(errs) == 0 {
		return admission.Allowed("").WithWarnings(warnings...)
	}
	kind := schema.GroupKind{Group: req.Kind.Group, Kind: req.Kind.Kind}
	refusal := apierrors.NewInvalid(kind, req.Name, errs[:min(len(errs), maxFaults)])
	return admission.Response{AdmissionResponse: admissionv1.AdmissionResponse{Result: &refusal.ErrStatus}}
}

func forbidden(refusal string) field.ErrorList {
	return field.ErrorList{field.Forbidden(field.NewPath("spec"), refusal)}
}

// invalid leaves the values out, since a fault quotes what is safe to show.
func invalid(faults []manifest.Fault) field.ErrorList {
	errs := make(field.ErrorList, len(faults))
	for i, fault := range faults {
		errs[i] = field.Invalid(field.NewPath(fault.Path), field.OmitValueType{}, fault.Err.Error())
	}
	return errs
}
