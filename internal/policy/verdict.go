package policy

// Verdict is what one policy asks for. Each list is sorted, so that equal
// inputs give equal verdicts. The zero Verdict allows.
type Verdict struct {
	Block  []Order
	Redact []Order
	Warn   []Order
}

// Order is one member of the set block, redact or warn.
type Order struct {
	// Rule is its origin: a rule's name, "default/NAME", or "rego".
	Rule   string
	Reason string
	// Finding is the ID of the finding that it concerns, if any.
	Finding string
	// Scope is how much a redaction takes out.
	Scope Scope
	// Tool is the tool to remove, in a redaction that names no finding.
	Tool string
}

// Scope is how much a redaction takes out.
type Scope string

const (
	// ScopeSpan replaces the bytes of the finding.
	ScopeSpan Scope = "span"
	// ScopePart replaces the whole text that holds the finding with a notice.
	ScopePart Scope = "part"
	// ScopeTool removes the definition that holds the finding, and refuses calls to it.
	ScopeTool Scope = "tool"
)
