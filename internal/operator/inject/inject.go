// Package inject puts the filter into pods as a native sidecar. The API server decides
// which pods: those that ask, those that claim to have it, and all those of the
// namespaces in which a ClusterShieldPolicy requires it.
package inject

import (
	"context"
	"encoding/json"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/shieldmesh/shieldmesh/internal/operator/config"
)

const path = "/inject"

// Authority gives, as PEM, the CA by which sidecars know the operator.
type Authority interface{ CA() []byte }

// Setup has every replica serve the webhook, and the leader keep the entries that require it.
func Setup(mgr ctrl.Manager, cfg *config.Config, authority Authority) error {
	mgr.GetWebhookServer().Register(path, &admission.Webhook{Handler: injector{cfg, authority}})
	return setupRequired(mgr, cfg)
}

type injector struct {
	cfg       *config.Config
	authority Authority
}

func (i injector) Handle(_ context.Context, request admission.Request) admission.Response {
	var pod, old corev1.Pod
	if err := json.Unmarshal(request.Object.Raw, &pod); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	// The patch is the difference between two encodings of ours, so it leaves alone the
	// fields of a newer Kubernetes, which neither has.
	before, err := json.Marshal(&pod)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	if request.Operation == admissionv1.Create {
		err = i.inject(&pod)
	} else if err = json.Unmarshal(request.OldObject.Raw, &old); err == nil {
		err = preserve(&pod, &old)
	}
	if err != nil {
		return admission.Denied(err.Error())
	}
	after, err := json.Marshal(&pod)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	return admission.PatchResponseFromRaw(before, after)
}
