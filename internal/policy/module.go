package policy

import (
	"cmp"
	"context"
	"slices"
)

// maxReasons bounds the orders that a module adds to Block, and those to Warn.
// Redactions are never dropped: the input's findings and tools bound them.
const maxReasons = 32

// setName is one of the sets that a module may define.
type setName string

const (
	setBlock  setName = "block"
	setRedact setName = "redact"
	setWarn   setName = "warn"
)

// module is a policy's own Rego.
type module struct {
	// sets come strongest first, so that a slow warn cannot cost a block.
	sets  []set
	reads readSet
}

type set struct {
	name  setName
	query *query
}

// decide adds the module's orders to v, and returns the first error.
func (m *module) decide(ctx context.Context, in *Input, v *Verdict) error {
	input, firstErr := inputTerm(ctx, in, m.reads)
	ctx = withBudget(ctx)
	for _, s := range m.sets {
		if ctx.Err() != nil {
			return cmp.Or(firstErr, interrupted(ctx))
		}
		members, err := s.query.members(ctx, input)
		firstErr = cmp.Or(firstErr, err)
		if len(members) == 0 {
			continue
		}
		orders, err := readOrders(s.name, members, in)
		firstErr = cmp.Or(firstErr, err)
		switch s.name {
		case setBlock:
			v.Block = append(v.Block, orders[:min(len(orders), maxReasons)]...)
		case setRedact:
			v.Redact = append(v.Redact, slices.CompactFunc(orders, sameRedaction)...)
		case setWarn:
			v.Warn = append(v.Warn, orders[:min(len(orders), maxReasons)]...)
		}
	}
	return firstErr
}

func sameRedaction(a, b Order) bool {
	return a.Finding == b.Finding && a.Tool == b.Tool && a.Scope == b.Scope
}
