package mesh

import (
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
)

const sharedFilterPort = 9002

// SharedFilter is the Service of the filters that gateways share.
type SharedFilter struct{ Namespace, Name string }

// OnlyAudit reports whether there are policies, and none of them enforces.
func OnlyAudit(policies []*v1alpha1.ShieldPolicySpec) bool {
	enforces := func(spec *v1alpha1.ShieldPolicySpec) bool { return spec.Mode != v1alpha1.ModeAudit }
	return len(policies) > 0 && !slices.ContainsFunc(policies, enforces)
}

// ExtensionPolicy returns the one object that sends an HTTPRoute through the shared
// filter. With audit, Envoy neither waits for the filter nor needs it.
func (f SharedFilter) ExtensionPolicy(namespace, route string, audit bool) *unstructured.Unstructured {
	body, most := "FullDuplexStreamed", int64(maxExchanges)
	if audit {
		body = "Streamed"
	}
	processor := fields{
		"backendRefs": list{fields{
			"group": "", "kind": "Service", "namespace": f.Namespace, "name": f.Name, "port": int64(sharedFilterPort), "weight": int64(1),
		}},
		"backendSettings": fields{
			"circuitBreaker": fields{"maxConnections": most, "maxPendingRequests": most, "maxParallelRequests": most, "maxParallelRetries": most},
			"connection":     fields{"bufferLimit": strconv.Itoa(bufferLimit)},
			"timeout":        fields{"tcp": fields{"connectTimeout": connectTimeout.String()}},
		},
		"messageTimeout": messageTimeout.String(),
		"failOpen":       audit,
		"shadowMode":     audit,
		"metadata":       fields{"writableNamespaces": list{metadataNamespace}},
		"processingMode": fields{
			"request":  fields{"body": body, "attributes": list{"xds.route_name", peerAttribute}},
			"response": fields{"body": body},
		},
	}
	return newObject(ExtensionPolicyKind, namespace, nameFor(route), fields{
		"targetRefs": list{fields{"group": gatewayGroup, "kind": "HTTPRoute", "name": route}},
		// Without this, the route would lose the Wasm and Lua of its Gateway's policy.
		"mergeType": "StrategicMerge",
		"extProc":   list{processor},
	})
}

// ReferenceGrant returns what lets the extension policies of a namespace name the shared filter.
func (f SharedFilter) ReferenceGrant(namespace string) *unstructured.Unstructured {
	return newObject(ReferenceGrantKind, f.Namespace, nameFor("from-"+namespace), fields{
		"from": list{fields{"group": ExtensionPolicyKind.Group, "kind": ExtensionPolicyKind.Kind, "namespace": namespace}},
		"to":   list{fields{"group": "", "kind": "Service", "name": f.Name}},
	})
}
