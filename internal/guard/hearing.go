package guard

import (
	"cmp"
	"context"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/judge"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

const (
	// maxAsideBytes bounds what the hearings of audit policies hold together, each
	// counted with asideOverhead. It is apart from what traffic may buffer.
	maxAsideBytes, asideOverhead = 32 << 20, 64 << 10
)

// plea is one policy's question to a judge about a part.
type plea struct {
	*judge.Question
	policyCase *policyCase
	part       *wire.Part
	// text is the part's. A detached plea has only its path and the window.
	text   *wire.Text
	path   string
	window passage
	// A plea is either for a finding of this kind, or one of an appeal's.
	kind   string
	appeal *appeal
}

// appeal is the questions that must all be cleared to overrule a part's findings.
type appeal struct {
	open   int
	upheld bool
}

// detached returns a plea that can outlive its message, which it then cannot edit.
func (p plea) detached() plea {
	p.path, p.window, p.text = p.part.Value.Path(), passage{strings.Clone(p.text.String()[p.Start:p.End]), p.Start}, nil
	p.part = &wire.Part{Surface: p.part.Surface, Tool: p.part.Tool, Latest: p.part.Latest, Locked: true}
	return p
}

// hearing is questions under way. A nil hearing has none.
type hearing struct {
	t     *trial
	pleas []plea
	// answers gets the index of each plea that is answered, and news a signal after
	// that. Neither ever blocks its sender. open counts those yet to be applied.
	answers chan int
	news    chan struct{}
	open    int
	cancel  context.CancelFunc
}

// open puts questions that traffic waits for.
func (t *trial) open(pleas []plea) *hearing { return t.openIn(t.x.callContext(), pleas, judge.Awaited) }

func (t *trial) openIn(ctx context.Context, pleas []plea, priority judge.Priority) *hearing {
	if len(pleas) == 0 {
		return nil
	}
	h := &hearing{t: t, pleas: pleas, answers: make(chan int, len(pleas)), news: make(chan struct{}, 1), open: len(pleas)}
	ctx, h.cancel = context.WithCancel(ctx)
	questions := make([]*judge.Question, len(pleas))
	for i := range pleas {
		questions[i] = pleas[i].Question
	}
	t.x.engine.court().Ask(ctx, questions, priority, func(i int) {
		h.answers <- i
		select {
		case h.news <- struct{}{}:
		default:
		}
	})
	return h
}

// advance applies the answers that have come, or with wait all of them, and reports
// whether the hearing is over. A block ends it early. A failure does not, since it
// must not cancel another judge's verdict.
func (h *hearing) advance(wait bool) (over bool) {
	for h.open > 0 && !h.t.isBlocked() {
		if !wait && len(h.answers) == 0 {
			return false
		}
		p := &h.pleas[<-h.answers]
		h.open--
		if h.t.apply(p); p.appeal == nil {
			h.t.reconsider(p.policyCase)
		}
	}
	return true
}

// finish waits for the end of the hearing.
func (h *hearing) finish() {
	if h != nil {
		defer h.cancel()
		h.advance(true)
	}
}

// dismiss ends the calls that are still under way.
func (h *hearing) dismiss() {
	if h != nil {
		h.cancel()
	}
}

// applyKnown applies the pleas whose verdicts were cached, and returns the others.
func (t *trial) applyKnown(pleas []plea) (unknown []plea) {
	for _, p := range pleas {
		if p.Answered {
			t.apply(&p)
		} else {
			unknown = append(unknown, p)
		}
	}
	return unknown
}

func (t *trial) apply(p *plea) {
	c, severity := p.policyCase, p.Severity()
	c.fail(decision.CauseDetector, p.Err)
	if a := p.appeal; a != nil {
		a.open, a.upheld = a.open-1, a.upheld || p.Err != nil || severity != ""
		if a.open == 0 && !a.upheld {
			c.overrule(p)
		}
		return
	}
	if severity == "" {
		return
	}
	f := detect.Finding{Type: detect.Injection, Kind: p.kind, Severity: severity, Score: p.Score, Start: p.Start, End: p.End}
	if p.text != nil {
		p.window = passage{text: p.text.String()}
	}
	k := t.observeMatch(c, p.part, f, p.window)
	k.detail, k.path = cmp.Or(k.detail, "the verdict of "+p.Endpoint.Name()), cmp.Or(k.path, p.path)
	// A window says little about where the attack is, so a redaction takes the whole part.
	k.whole = true
	t.flagged = append(t.flagged, flaggedPart{part: p.part, text: wire.NewText(p.part), hits: []hit{{f, c, k}}})
}

func (c *policyCase) overrule(p *plea) {
	if c.overruled == nil {
		c.overruled = map[*wire.Part]bool{}
	}
	c.overruled[p.part] = true
	c.note(decision.Allow, policy.Order{Rule: "judge/overruled", Reason: "The judge " + p.Endpoint.Name() + " overruled an injection finding.", Tool: p.part.Tool})
}

// hearAside puts an audit policy's questions in the background, where they may
// outlive the exchange. Whatever comes of them is a record of its own, with the same ID.
func (t *trial) hearAside(c *policyCase, pleas []plea) {
	if len(pleas) == 0 {
		return
	}
	x, size := t.x, int64(asideOverhead)
	for _, p := range pleas {
		size += 2 * int64(p.End-p.Start) // As it is sent, and as it was.
	}
	if x.engine.aside.Add(size) > maxAsideBytes {
		x.engine.aside.Add(-size)
		t.noteUnjudged(c, pleas[0].part, "too many audits are waiting for their judges")
		return
	}
	// It shares nothing that the exchange still changes.
	copied := &Exchange{engine: x.engine, snapshot: x.snapshot, host: x.host, id: x.decisionID(), seats: []seat{{loadedPolicy: c.loadedPolicy, boundScanner: c.boundScanner}}}
	aside := &trial{x: copied, input: *t.inputFor(c), cases: []policyCase{{seat: &copied.seats[0], action: decision.Allow}}}
	aside.input.Findings, aside.input.Complete = nil, true
	if mcp := aside.input.MCP; mcp != nil {
		aside.input.MCP = new(*mcp)
	}
	for i, p := range pleas {
		pleas[i] = p.detached()
		pleas[i].policyCase, pleas[i].part.Locked = &aside.cases[0], p.part.Locked || t.locked
	}
	h := aside.openIn(context.WithoutCancel(x.callContext()), pleas, judge.Background)
	go survives(func() {
		defer copied.engine.aside.Add(-size)
		if h.finish(); aside.hasNews() {
			aside.record()
		}
	})
}
