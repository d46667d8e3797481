// Package decision defines the record of a decision, and writes and reads records as JSON lines.
package decision

import (
	"encoding/json"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/policy"
)

// Version is the format of a [Record]. Within it, fields are only ever added.
const Version = 1

// Action is the outcome of a decision.
type Action string

// The actions. Fail is a refusal for want of a decision.
const (
	Allow  Action = "allow"
	Warn   Action = "warn"
	Redact Action = "redact"
	Fail   Action = "fail"
	Block  Action = "block"
)

var strength = map[Action]int{Warn: 1, Redact: 2, Fail: 3, Block: 4}

// Stronger returns whichever of a and b prevails.
func Stronger(a, b Action) Action {
	if strength[b] > strength[a] {
		return b
	}
	return a
}

// Record describes the decision on one message. It holds no inspected text,
// and does not change once it has been reported.
type Record struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	// ID is shared by the records of one exchange.
	ID    string `json:"id"`
	Phase string `json:"phase"`
	API   string `json:"api"`
	// Action is what was done to the traffic. Audit policies do not count.
	Action   Action          `json:"action"`
	Host     string          `json:"host"`
	Model    string          `json:"model,omitempty"`
	Method   string          `json:"method,omitempty"`
	Tool     string          `json:"tool,omitempty"`
	Workload policy.Workload `json:"workload,omitzero"`
	// TraceID is the caller's trace, or the filter's own. SpanID is the filter's span in it.
	TraceID string `json:"traceId,omitempty"`
	SpanID  string `json:"spanId,omitempty"`
	// TraceParent is the trace context that an MCP request carries in its body, unchecked.
	TraceParent string `json:"-"`
	// Policies lists those with something to report.
	Policies []Policy `json:"policies,omitempty"`
	// Probe is set only in the phase [PhaseProbe].
	Probe *Probe `json:"probe,omitempty"`
}

// Notable reports whether any policy did more than allow, or would have. A probe is notable too.
func (r *Record) Notable() bool {
	for i := range r.Policies {
		if p := &r.Policies[i]; p.Action != Allow || p.Failure != nil {
			return true
		}
	}
	return r.Probe != nil
}

// Audited returns the strongest action of the policies that only audited, or "" if they allowed.
func (r *Record) Audited() (action Action) {
	for i := range r.Policies {
		if p := &r.Policies[i]; !p.Enforced {
			action = Stronger(action, p.Action)
		}
	}
	return action
}

// Rule returns the first rule that ordered the action that was taken, or "".
func (r *Record) Rule() string {
	for i := range r.Policies {
		for _, reason := range r.Policies[i].Reasons {
			if r.Policies[i].Enforced && reason.Action == r.Action {
				return reason.Rule
			}
		}
	}
	return ""
}

// Policy is one policy's share of a decision.
type Policy struct {
	Name string `json:"name"`
	// Kind is the manifest's. A built-in policy has none, nor has a record of the first release.
	Kind     string `json:"kind,omitempty"`
	Revision string `json:"revision"`
	// Enforced is false if the policy only audited this message.
	Enforced bool      `json:"enforced"`
	Action   Action    `json:"action"`
	Reasons  []Reason  `json:"reasons,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
	Failure  *Failure  `json:"failure,omitempty"`
	// Input is the Rego input with its text removed. It is absent if the policy allowed.
	Input json.RawMessage `json:"input,omitempty"`
}

// Reason is one rule that fired.
type Reason struct {
	Action  Action `json:"action"`
	Rule    string `json:"rule"`
	Reason  string `json:"reason"`
	Finding string `json:"finding,omitempty"`
	Tool    string `json:"tool,omitempty"`
}

// Finding stands for Count alike findings. Path, Start, End, Preview and
// Fingerprint are those of the first.
type Finding struct {
	ID       string  `json:"id"`
	Type     string  `json:"type"`
	Kind     string  `json:"kind"`
	Severity string  `json:"severity"`
	Score    float64 `json:"score"`
	Surface  string  `json:"surface,omitempty"`
	Tool     string  `json:"tool,omitempty"`
	Count    int     `json:"count"`
	Path     string  `json:"path,omitempty"`
	Start    int     `json:"start"`
	End      int     `json:"end"`
	Detail   string  `json:"detail,omitempty"`
	// Preview is the match, between « and », and what leads up to it, masked.
	Preview string `json:"preview,omitempty"`
	// Fingerprint identifies the kind and the matched text. Some findings have none.
	Fingerprint string `json:"fingerprint,omitempty"`
	// OtherFingerprints are those of the next few that differ from the first.
	OtherFingerprints []string `json:"otherFingerprints,omitempty"`
	// Exception names the exception that allowed them.
	Exception string `json:"exception,omitempty"`
	// Resent is how many of Count came back with a conversation's history.
	Resent int `json:"resent,omitempty"`
}

// Fresh returns how many of the findings were not resent.
func (f *Finding) Fresh() int { return max(f.Count-f.Resent, 0) }

// Failure says why a policy reached no decision, or only part of one.
type Failure struct {
	Cause   Cause  `json:"cause"`
	Message string `json:"message"`
}

// Cause is the class of a [Failure].
type Cause string

// The causes.
const (
	CauseRego     Cause = "rego"
	CausePolicy   Cause = "policy"
	CauseDetector Cause = "detector"
	CauseOverload Cause = "overload"
	CauseShutdown Cause = "shutdown"
	CauseUpstream Cause = "upstream"
	CauseInternal Cause = "internal"
)
