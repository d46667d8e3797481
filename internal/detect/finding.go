package detect

import (
	"cmp"
	"slices"
)

// Finding is something noticed in a text. It never holds the text itself.
type Finding struct {
	Type Type `json:"type"`
	// Kind is the finer name, in lower snake case, such as "credit_card".
	Kind     string   `json:"kind"`
	Severity Severity `json:"severity"`
	// Score is the detector's confidence, from 0 to 1.
	Score float64 `json:"score"`
	// Start and End delimit the bytes to redact, on rune boundaries.
	Start int `json:"start"`
	End   int `json:"end"`
}

// Type is the broad class of a finding.
type Type string

// The finding types.
const (
	Injection    Type = "injection"
	Secret       Type = "secret"
	PII          Type = "pii"
	Exfiltration Type = "exfiltration"
	PromptLeak   Type = "prompt_leak"
	Canary       Type = "canary"
	Pin          Type = "pin"
	Schema       Type = "schema"
	Flow         Type = "flow"
	Uninspected  Type = "uninspected"
)

// KindScanBudget is the kind of the [Uninspected] finding that a detector
// reports when a text would need more than linear work.
const KindScanBudget = "scan_budget"

// Severity says how much a finding matters.
type Severity string

// The severities, in rising order.
const (
	Low      Severity = "low"
	Medium   Severity = "medium"
	High     Severity = "high"
	Critical Severity = "critical"
)

// Rank orders severities: 1 for Low to 4 for Critical, and 0 for any other.
func (s Severity) Rank() int {
	return slices.Index([]Severity{Low, Medium, High, Critical}, s) + 1
}

// Compare orders findings by start; then the longest, then the most severe first.
func Compare(a, b Finding) int {
	return cmp.Or(
		cmp.Compare(a.Start, b.Start),
		cmp.Compare(b.End, a.End),
		cmp.Compare(b.Severity.Rank(), a.Severity.Rank()),
		cmp.Compare(a.Type, b.Type),
		cmp.Compare(a.Kind, b.Kind),
	)
}
