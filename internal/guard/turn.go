package guard

import (
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// turn tells what an LLM request adds from what it resends. That takes no memory of
// earlier requests, so every replica agrees.
type turn struct {
	// fresh holds the entries since the model last spoke, and answered says that it has.
	fresh    map[jsondoc.Value]bool
	answered bool
}

func newTurn(entries []wire.Entry) *turn {
	t := &turn{fresh: map[jsondoc.Value]bool{}}
	for _, e := range slices.Backward(entries) {
		if t.answered = e.Role == wire.RoleAssistant || e.Role == wire.RoleCall || e.Role == wire.RoleHidden; t.answered {
			break
		}
		t.fresh[e.Holder] = true
	}
	return t
}

// answeredTurn is for a decision on what the model has answered. Text of the
// assistant's that ends a request is no answer, but the start of one.
func answeredTurn(entries []wire.Entry) *turn {
	for len(entries) > 0 && entries[len(entries)-1].Role == wire.RoleAssistant {
		entries = entries[:len(entries)-1]
	}
	return newTurn(entries)
}

// isResent reports whether the model has spoken since part.
func (t *turn) isResent(part *wire.Part) bool {
	if !t.answered || part.Latest || !part.Value.Exists() {
		return false
	}
	for v := part.Value; v.Exists(); v = v.Parent() {
		if t.fresh[v] {
			return false
		}
	}
	return true
}

// isResent is false unless the trial is of an LLM request.
func (t *trial) isResent(part *wire.Part) bool {
	if t.request == nil || part.Latest {
		return false
	}
	if t.turn == nil {
		t.turn = newTurn(t.request.Entries())
	}
	return t.turn.isResent(part)
}
