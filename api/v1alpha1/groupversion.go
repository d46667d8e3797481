// Package v1alpha1 holds the shieldmesh.io/v1alpha1 API, which is also the
// format of policy files.
// +kubebuilder:object:generate=true
// +groupName=shieldmesh.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "shieldmesh.io", Version: "v1alpha1"}

// AddToScheme registers this API's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&ShieldPolicy{}, &ShieldPolicyList{}, &ClusterShieldPolicy{}, &ClusterShieldPolicyList{},
		&MCPServerPin{}, &MCPServerPinList{}, &ClusterMCPServerPin{}, &ClusterMCPServerPinList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
