package manifest

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/pin"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/scan"
)

// Fault is what is wrong with one field.
type Fault struct { //nolint:errname // Faults come in lists, not as returned errors.
	// Path is the field, such as "spec.rules[0].action".
	Path string
	Err  error
}

func (f Fault) Error() string { return f.Path + ": " + f.Err.Error() }
func (f Fault) Unwrap() error { return f.Err }

// CheckPolicy returns all that a filter would refuse in spec. A fault in the Rego
// is a [*policy.RegoError].
func CheckPolicy(spec *v1alpha1.ShieldPolicySpec) []Fault {
	if _, faults := CompilePolicy(spec); len(faults) > 0 {
		return faults
	}
	err := scan.CheckSettings(&spec.Detectors)
	if invalid, ok := errors.AsType[*scan.SettingsError](err); ok {
		return []Fault{{"spec.detectors." + invalid.Field, invalid.Err}}
	} else if err != nil {
		return []Fault{{"spec.detectors", err}}
	}
	return nil
}

// CheckClusterPolicy is CheckPolicy for a ClusterShieldPolicy.
func CheckClusterPolicy(spec *v1alpha1.ClusterShieldPolicySpec) []Fault {
	v := &validator{}
	v.clusterPolicy(spec)
	return append(v.faults, CheckPolicy(&spec.ShieldPolicySpec)...)
}

// CheckPin returns all that a filter would refuse in spec.
func CheckPin(spec *v1alpha1.MCPServerPinSpec) []Fault {
	v := &validator{}
	v.pin(spec)
	return v.faults
}

// CheckClusterPin is CheckPin for a ClusterMCPServerPin.
func CheckClusterPin(spec *v1alpha1.MCPServerPinSpec) []Fault {
	v := &validator{}
	v.clusterPin(spec)
	v.pin(spec)
	return v.faults
}

// CompilePolicy compiles all of spec but its detectors. The result has no name
// and no source, and shares memory with spec.
func CompilePolicy(spec *v1alpha1.ShieldPolicySpec) (Policy, []Fault) {
	v := &validator{}
	schemas := v.policy(spec)
	if len(v.faults) > 0 {
		return Policy{}, v.faults
	}
	program, err := policy.Compile(spec)
	if _, inRego := errors.AsType[*policy.RegoError](err); inRego {
		return Policy{}, []Fault{{"spec.rego", err}}
	} else if err != nil {
		return Policy{}, []Fault{{"spec", err}}
	}
	return Policy{Object: &v1alpha1.ShieldPolicy{Spec: *spec}, Program: program, OutputSchemas: schemas, Revision: Revision(spec)}, nil
}

func (v *validator) pin(spec *v1alpha1.MCPServerPinSpec) *pin.Pin {
	compiled, err := pin.Compile(spec)
	if invalid, ok := errors.AsType[*pin.SpecError](err); ok {
		for _, fault := range invalid.Faults {
			v.fail(fault.Path, "%w", fault.Err)
		}
	} else if err != nil {
		v.fail("spec", "%w", err)
	}
	v.poll(spec.Poll)
	return compiled
}

// Revision returns a short digest of spec, which is the same before and after the
// API server fills in its defaults.
func Revision(spec *v1alpha1.ShieldPolicySpec) string {
	filled := *spec
	filled.Mode = cmp.Or(spec.Mode, v1alpha1.ModeEnforce)
	filled.FailurePolicy = cmp.Or(spec.FailurePolicy, v1alpha1.FailurePolicyFail)
	filled.Streaming = cmp.Or(spec.Streaming, v1alpha1.StreamingIncremental)
	canonical, _ := json.Marshal(&filled) // Only a schema that is not JSON fails, and no decoder yields one.
	digest := sha256.Sum256(canonical)
	return hex.EncodeToString(digest[:8])
}
