// Package mesh builds what tells Envoy, Istio and Envoy Gateway to use the filter. It
// needs no cluster, so the operator and shieldctl give the same objects. Of a policy,
// only valid labels, ports and enumerations reach them.
package mesh

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	istioGroup   = "networking.istio.io"
	gatewayGroup = "gateway.networking.k8s.io"
)

// The kinds that attach the filter.
var (
	EnvoyFilterKind     = schema.GroupVersionKind{Group: istioGroup, Version: "v1alpha3", Kind: "EnvoyFilter"}
	ExtensionPolicyKind = schema.GroupVersionKind{Group: "gateway.envoyproxy.io", Version: "v1alpha1", Kind: "EnvoyExtensionPolicy"}
	ReferenceGrantKind  = schema.GroupVersionKind{Group: gatewayGroup, Version: "v1beta1", Kind: "ReferenceGrant"}
)

// Unstructured objects hold only these, strings, booleans and int64s.
type (
	fields = map[string]any
	list   = []any
)

func newObject(kind schema.GroupVersionKind, namespace, name string, spec fields) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: fields{"spec": spec}}
	object.SetGroupVersionKind(kind)
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

// nameFor returns the name of our object for a subject, which is itself a valid name.
func nameFor(subject string) string {
	if name := filterName + "-" + subject; len(name) <= validation.DNS1123SubdomainMaxLength {
		return name
	}
	return filterName + "-" + digest(subject)
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}
