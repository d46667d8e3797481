package manifest

import (
	"errors"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/pin"
)

// Pin is a valid, compiled MCPServerPin.
type Pin struct {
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
	l.claimName(doc, object.Kind, object.Namespace, object.Name)
	compiled, problems := compilePin(object)
	if l.report(doc, problems) {
		return
	}
	l.set.Pins = append(l.set.Pins, Pin{Object: object, Pin: compiled, Source: doc.source()})
}

func compilePin(object *v1alpha1.MCPServerPin) (*pin.Pin, []problem) {
	v := &validator{}
	v.metadata(&object.ObjectMeta)
	compiled, err := pin.Compile(&object.Spec)
	if invalid, ok := errors.AsType[*pin.SpecError](err); ok {
		for _, fault := range invalid.Faults {
			v.fail(fault.Path, "%w", fault.Err)
		}
	} else if err != nil {
		v.fail("spec", "%w", err)
	}
	return compiled, v.problems
}
