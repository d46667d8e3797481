package manifest

import (
	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/pin"
)

// Pin is a valid, compiled MCPServerPin or ClusterMCPServerPin.
type Pin struct {
	// Object's Kind says which it is.
	Object *v1alpha1.MCPServerPin
	Pin    *pin.Pin
	// Source is where the manifest starts, as "file:line".
	Source string
}

func (l *loader) addPin(doc document) {
	object := &v1alpha1.MCPServerPin{}
	if errs := decode(doc, object); len(errs) > 0 {
		l.errs = append(l.errs, errs...)
		return
	}
	if object.Kind == v1alpha1.ClusterMCPServerPinKind {
		object.Namespace = "" // As the API server does.
	}
	l.claimName(doc, object.Kind, object.Namespace, object.Name)
	compiled, faults := compilePin(object)
	if l.report(doc, faults) {
		return
	}
	l.set.Pins = append(l.set.Pins, Pin{Object: object, Pin: compiled, Source: doc.source()})
}

func compilePin(object *v1alpha1.MCPServerPin) (*pin.Pin, []Fault) {
	v := &validator{}
	v.metadata(&object.ObjectMeta)
	if object.Kind == v1alpha1.ClusterMCPServerPinKind {
		v.clusterPin(&object.Spec)
	}
	compiled := v.pin(&object.Spec)
	return compiled, v.faults
}
