// Package pin tells the approved definitions of an MCP server from those that
// have changed or are new.
package pin

import (
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/detect"
)

// Kind is a kind of definition.
type Kind string

// The kinds. A server has one text of instructions, whose name is ignored.
const (
	Tool         Kind = "tool"
	Prompt       Kind = "prompt"
	Instructions Kind = "instructions"
)

// State says how a definition stands to a pin.
type State string

const (
	// None means that definitions of this kind are not pinned.
	None State = "none"
	// Approved means that the definition has one of its name's digests.
	Approved State = "approved"
	// Changed means that the name is pinned, but not with this definition.
	Changed State = "changed"
	// Unknown means that the name is not pinned.
	Unknown State = "unknown"
)

// Status is the result of a check.
type Status struct {
	State State
	// Severity is medium or more for Changed, high for Unknown, and else empty.
	Severity detect.Severity
}

var unknown = Status{State: Unknown, Severity: detect.High}

// Pin is a compiled MCPServerPin. It is safe for concurrent use.
type Pin struct {
	servers    []string
	ignoreMeta []string
	// approvals has an entry for each kind that is pinned.
	approvals map[Kind]map[string]approval
}

// approval is what is approved under one name.
type approval struct {
	digests []string
	// definition is nil, or has one of the digests.
	definition []byte
}

// Servers returns the identities of the URL and its aliases, as [address.Server]
// spells them. The caller must not change them.
func (p *Pin) Servers() []string { return p.servers }

// Check compares a definition with the pin. A nil definition asks only whether
// the name is pinned. One that has no digest, being malformed, is Changed.
func (p *Pin) Check(kind Kind, name string, definition []byte) Status {
	names, pinned := p.approvals[kind]
	if !pinned {
		return Status{State: None}
	}
	approved, known := names[nameOf(kind, name)]
	if !known {
		return unknown
	}
	return approved.check(kind, definition, p.ignoreMeta)
}

// CheckDigest is like Check, for a definition of which only the digest is known.
func (p *Pin) CheckDigest(kind Kind, name, digest string) State {
	if state := p.Check(kind, name, nil).State; state != Approved || slices.Contains(p.approvals[kind][nameOf(kind, name)].digests, digest) {
		return state
	}
	return Changed
}

// Passes reports whether a digest is approved, or is of a kind that is not pinned.
func (p *Pin) Passes(kind Kind, name, digest string) bool {
	state := p.CheckDigest(kind, name, digest)
	return state == Approved || state == None
}

// Definition returns the stored definition, which the caller must not change. It
// is nil if there is none, or if it has none of the digests that are approved.
func (p *Pin) Definition(kind Kind, name string) []byte {
	return p.approvals[kind][nameOf(kind, name)].definition
}

func nameOf(kind Kind, name string) string {
	if kind == Instructions {
		return ""
	}
	return name
}

func (a approval) check(kind Kind, definition []byte, ignoreMeta []string) Status {
	if definition == nil {
		return Status{State: Approved}
	}
	after, err := Normalize(kind, definition, ignoreMeta)
	if err != nil {
		return Status{State: Changed, Severity: detect.High}
	}
	if slices.Contains(a.digests, digestOf(kind, after)) {
		return Status{State: Approved}
	}
	before, err := Normalize(kind, a.definition, ignoreMeta)
	if err != nil {
		return Status{State: Changed, Severity: detect.High}
	}
	return Status{State: Changed, Severity: severity(before, after)}
}
