// Package doctor finds out whether traffic is inspected, and names the cause if it is not.
package doctor

import (
	"fmt"
	"slices"
)

// Status is the outcome of a [Check].
type Status string

// The statuses. Unknown is something that could not be checked.
const (
	OK      Status = "ok"
	Unknown Status = "unknown"
	Warning Status = "warning"
	Failed  Status = "failed"
)

// Check is one thing that was looked at.
type Check struct {
	Status Status `json:"status"`
	// Name is what was found to hold or, for a fault, its cause.
	Name   string `json:"name"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Diagnosis collects checks.
type Diagnosis struct {
	// Inspected says that a probe was.
	Inspected bool `json:"inspected"`
	// ID is that of the probe's record.
	ID     string  `json:"id,omitempty"`
	Checks []Check `json:"checks"`
}

// Failed reports whether any check did.
func (d *Diagnosis) Failed() bool {
	return slices.ContainsFunc(d.Checks, func(c Check) bool { return c.Status == Failed })
}

// cause is a usual reason for which traffic goes unguarded.
type cause struct{ name, fix string }

var (
	ciphertext = cause{"ciphertext", "Have the client call http://, and let the proxy originate TLS. Under Istio: shieldctl attach istio --provider HOST --egress-only"}
	noSidecar  = cause{"no-sidecar", `Label the pod template shieldmesh.io/inject: "true", and recreate the pod while the operator is up.`}
	noProxy    = cause{"no-proxy", "Label the namespace istio-injection=enabled, and recreate the pod."}
	noFilter   = cause{"no-filter", "Check that the URL leads through Envoy, and that its listener has the filter: see shieldctl attach, and a policy's istio.ports and istio.contexts."}
	deadFilter = cause{"dead-filter", "Start the filter, or read its log for why it stopped. Its --listen must be the address of Envoy's cluster shieldmesh."}
	unready    = cause{"filter-not-ready", "Read the filter's log. It waits for its first policies: a NetworkPolicy must let it reach DNS and the operator's port 8443."}
	noPolicy   = cause{"no-policy", "Apply a policy whose selector matches the workload, and whose hosts match the destination."}
	unattached = cause{"not-attached", "See kubectl describe shieldpolicy, and the reasons of the condition Attached in docs/istio.md."}
	stale      = cause{"stale-revision", "Read the filter's log: it keeps the last good version if the new one does not load, or the operator is out of reach."}
	noRoute    = cause{"unknown-route", "Give the URL that the agent calls. The path that reaches the filter must be that of an API in docs/inspection.md."}
	unread     = cause{"not-inspected", "Read the filter's latest decisions, which name the cause."}
	noAnswer   = cause{"unreachable", "Check the URL, and that Envoy is listening. Envoy before 1.34 also hangs if the filter assumes another body mode."}
	audit      = cause{"audit", "Set mode: Enforce once shieldctl report shows nothing that you want to let through."}
)

func bodyMode(phase string) cause {
	return cause{phase + "-body-mode", fmt.Sprintf(
		"Set %[1]s_body_mode: FULL_DUPLEX_STREAMED and %[1]s_trailer_mode: SEND, also in the route's overrides. In observability mode, set STREAMED.", phase)}
}

func (d *Diagnosis) note(status Status, name, format string, args ...any) {
	d.Checks = append(d.Checks, Check{Status: status, Name: name, Detail: fmt.Sprintf(format, args...)})
}

func (d *Diagnosis) blame(status Status, c cause, format string, args ...any) {
	d.Checks = append(d.Checks, Check{status, c.name, fmt.Sprintf(format, args...), c.fix})
}

func (d *Diagnosis) has(c cause) bool {
	return slices.ContainsFunc(d.Checks, func(check Check) bool { return check.Name == c.name })
}
