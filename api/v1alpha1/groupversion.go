// Package v1alpha1 holds the shieldmesh.io/v1alpha1 API, which is also the
// format of policy files.
// +kubebuilder:object:generate=true
// +groupName=shieldmesh.io
package v1alpha1

import "k8s.io/apimachinery/pkg/runtime/schema"

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "shieldmesh.io", Version: "v1alpha1"}
