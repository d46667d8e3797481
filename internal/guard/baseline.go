package guard

import (
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/scan"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// A namespace writes its own pins, and with them a server's aliases, schemas and
// annotations. None of that may sway the cluster's pins and policies. So where a
// namespace pins a server, a message is examined twice: for the cluster's policies,
// as if the namespace had no pins, and for the rest with them. What either pass
// finds unapproved goes to every policy.

// pinKeeperName names, in records, the policy that upholds pins where no other must.
const pinKeeperName = "(pins)"

// withPinKeeper makes sure that a pin is acted on: a namespace's by some policy, and
// the cluster's by one that the namespace cannot loosen.
func (x *Exchange) withPinKeeper(selected []*loadedPolicy) []*loadedPolicy {
	if len(selected) > 0 && selected[0].cluster || !x.head.Pinned {
		return selected
	}
	keeper := *x.snapshot.fallback
	keeper.cluster = isCluster(x.server(x.head.Path).pins[0].ref)
	switch {
	case len(selected) == 0 && !x.engine.config.PassUnmatched:
	case len(selected) == 0 || keeper.cluster:
		keeper.name, keeper.scanner = pinKeeperName, new(scan.Scanner)
	default:
		return selected
	}
	return append([]*loadedPolicy{&keeper}, selected...)
}

// examineMCP adds what is particular to an MCP message.
func (t *trial) examineMCP(m *wire.Message, listFindings map[int][]detect.Finding) {
	x := t.x
	clusterCases := 0
	for clusterCases < len(t.cases) && t.cases[clusterCases].cluster {
		clusterCases++
	}
	hasBaseline := clusterCases > 0 || len(x.snapshot.clusterPins) > 0
	if !hasBaseline || !anyOwn(t.server.pins) && (m.RPC.Path == x.head.Path || !anyOwn(x.server(m.RPC.Path).pins)) {
		t.examineRPC(m, listFindings)
		x.reportListing(m, t.server.pins)
		return
	}

	full, ownInput := x.snapshot, t.input
	t.everyCase = t.cases
	defer func() { x.snapshot, t.cases, t.everyCase = full, t.everyCase, nil }()

	withoutOwn := *full
	withoutOwn.ownPins = nil
	x.snapshot, t.cases = &withoutOwn, t.everyCase[:clusterCases]
	t.server, t.input.MCP, t.input.Tools = x.server(x.head.Path), new(policy.MCP), slices.Clone(ownInput.Tools)
	t.examineRPC(m, listFindings)
	x.reportListing(m, t.server.pins)
	baselineInput, promised := t.input, t.promised

	x.snapshot, t.cases, t.input = full, t.everyCase[clusterCases:], ownInput
	t.server, t.baseline = x.server(x.head.Path), &baselineInput
	t.examineRPC(m, listFindings)
	x.reportListing(m, slices.DeleteFunc(slices.Clone(t.server.pins), func(p *loadedPin) bool { return isCluster(p.ref) }))
	if clusterCases > 0 {
		t.promised = promised
	}
}

func anyOwn(pins []*loadedPin) bool {
	return slices.ContainsFunc(pins, func(p *loadedPin) bool { return !isCluster(p.ref) })
}

// flagForAll is like flag, but also reaches the policies of the other pass.
func (t *trial) flagForAll(part *wire.Part, f detect.Finding) {
	if t.everyCase != nil {
		defer func(cases []policyCase) { t.cases = cases }(t.cases)
		again := *part
		again.Repeat = t.baseline != nil // The first pass may have counted it.
		t.cases, part = t.everyCase, &again
	}
	t.flag(part, f, "", func(*policyCase) bool { return true })
}

// inputFor returns the input that a policy is shown.
func (t *trial) inputFor(c *policyCase) *policy.Input {
	if !c.cluster || t.input.MCP == nil {
		return &t.input
	}
	in := t.input
	if t.baseline != nil {
		in.MCP, in.Tools = t.baseline.MCP, t.baseline.Tools
	} else {
		mcp := *in.MCP
		mcp.Server, in.MCP = t.server.baselineName, &mcp
	}
	return &in
}
