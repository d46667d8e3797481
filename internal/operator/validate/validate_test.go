package validate

import (
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/operator/config"
)

// The tests of cmd/operator apply manifests through a real API server.
func TestOnlyNewSpecsAreChecked(t *testing.T) {
	const (
		valid      = `{"spec": {}}`
		broken     = `{"spec": {"rego": "block {"}}`
		relabelled = `{"metadata": {"labels": {"a": "b"}}, "spec": {"rego": "block {"}}`
	)
	for _, tt := range []struct {
		name        string
		operation   admissionv1.Operation
		old, object string
		allowed     bool
	}{
		{"create", admissionv1.Create, "", valid, true},
		{"create broken", admissionv1.Create, "", broken, false},
		{"create unreadable", admissionv1.Create, "", `{"spec": []}`, false},
		{"break", admissionv1.Update, valid, broken, false},
		{"mend", admissionv1.Update, broken, valid, true},
		{"relabel broken", admissionv1.Update, broken, relabelled, true},
		{"delete broken", admissionv1.Delete, broken, "", true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var req admission.Request
			req.Kind.Kind, req.Namespace, req.Operation = v1alpha1.ShieldPolicyKind, "agents", tt.operation
			req.OldObject.Raw, req.Object.Raw = []byte(tt.old), []byte(tt.object)
			got := validator{&config.Config{IstioRootNamespace: "istio-system"}}.Handle(t.Context(), req)
			if got.Allowed != tt.allowed {
				t.Errorf("allowed = %t, want %t: %v", got.Allowed, tt.allowed, got.Result)
			}
		})
	}
}
