// Package replay takes recorded exchanges through one set of policies or two, and
// sums up what they do, or do differently.
package replay

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/drive"
	"github.com/shieldmesh/shieldmesh/internal/recording"
)

// Outcome is what one set of policies made of an exchange. It holds no inspected text.
type Outcome struct {
	Action decision.Action `json:"action"`
	// Audited is what policies in Audit mode would have done, if more than allow.
	Audited decision.Action `json:"audited,omitempty"`
	Rules   []string        `json:"rules,omitempty"`
	// Findings are "type/kind@surface".
	Findings []string `json:"findings,omitempty"`
	Failure  string   `json:"failure,omitempty"`

	// output stands for the bodies that came out.
	output [sha256.Size]byte
}

// String returns the action, and that of the audits.
func (o *Outcome) String() string {
	if o.Audited == "" {
		return string(o.Action)
	}
	return fmt.Sprintf("%s (audit: %s)", o.Action, o.Audited)
}

func (o *Outcome) differs(other *Outcome) bool {
	return o.Action != other.Action || o.Audited != other.Audited || !slices.Equal(o.Rules, other.Rules) || o.output != other.output
}

// Item is an exchange on which a rule fired or, with two sets of policies, that changed.
type Item struct {
	Place  string   `json:"place"`
	API    string   `json:"api,omitempty"`
	Host   string   `json:"host,omitempty"`
	Before *Outcome `json:"before,omitempty"`
	Outcome
}

// Tally counts exchanges. Before is 0 if there is only one set of policies.
type Tally struct {
	Name   string `json:"name"`
	Before int    `json:"before,omitempty"`
	Count  int    `json:"count"`
}

// Summary is the result of a replay.
type Summary struct {
	Exchanges int `json:"exchanges"`
	// Truncated counts the exchanges of which some body was not all recorded.
	Truncated int `json:"truncated"`
	// Affected counts those that were blocked, redacted or refused for a failure.
	Affected int `json:"affected"`
	// Changed counts those whose action, rules or output differ. It is nil with one set.
	Changed *int    `json:"changed,omitempty"`
	Actions []Tally `json:"actions"`
	Rules   []Tally `json:"rules"`
	Items   []Item  `json:"items"`
	// Unlisted counts the items over the limit.
	Unlisted int `json:"unlisted"`
}

// Replay gathers a [Summary]. Its memory does not grow with the number of exchanges.
type Replay struct {
	before, after  *drive.Rig
	maxItems       int
	summary        Summary
	actions, rules tallies
}

// New returns a replay under after, compared with before unless that is nil.
func New(before, after *drive.Rig, maxItems int) *Replay {
	r := &Replay{before: before, after: after, maxItems: maxItems, actions: tallies{}, rules: tallies{}, summary: Summary{Items: []Item{}}}
	if before != nil {
		r.summary.Changed = new(0)
	}
	return r
}

// Add replays one exchange. Those of an MCP session must come in their order.
func (r *Replay) Add(ctx context.Context, entry *recording.Entry) error {
	item, s := Item{Place: entry.Place}, &r.summary
	after, err := item.run(ctx, r.after, entry)
	if err == nil && r.before != nil {
		item.Before, err = item.run(ctx, r.before, entry)
	}
	if err != nil {
		return err
	}
	item.Outcome = *after
	if s.Exchanges++; entry.Truncated {
		s.Truncated++
	}
	if decision.Stronger(decision.Warn, after.Action) != decision.Warn {
		s.Affected++
	}
	r.count(after, func(t *Tally) { t.Count++ })
	listed := len(after.Rules) > 0 || after.Failure != ""
	if item.Before != nil {
		r.count(item.Before, func(t *Tally) { t.Before++ })
		if listed = item.Before.differs(after); listed {
			*s.Changed++
		}
	}
	if listed && len(s.Items) < r.maxItems {
		s.Items = append(s.Items, item)
	} else if listed {
		s.Unlisted++
	}
	return nil
}

// Summary returns what has been replayed so far.
func (r *Replay) Summary() Summary {
	s := r.summary
	s.Actions, s.Rules = r.actions.sorted(), r.rules.sorted()
	return s
}

func (r *Replay) count(o *Outcome, add func(*Tally)) {
	add(r.actions.of(o.String()))
	for _, rule := range o.Rules {
		add(r.rules.of(rule))
	}
}

func (item *Item) run(ctx context.Context, rig *drive.Rig, entry *recording.Entry) (*Outcome, error) {
	result, _, err := rig.Run(ctx, &entry.Exchange)
	if err != nil {
		return nil, err
	}
	o := &Outcome{Action: result.Outcome(), Rules: result.Rules(), Findings: slices.Compact(slices.Sorted(slices.Values(result.Findings())))}
	if audited := result.Audited(); audited != decision.Allow {
		o.Audited = audited
	}
	output := result.Request + "\x00" + result.Response
	if len(result.Records) > 0 {
		first := result.Records[0]
		item.API, item.Host, output = first.API, first.Host, strings.ReplaceAll(output, first.ID, "")
	}
	if o.Action != decision.Block && o.Action != decision.Fail { // A refusal's frame may have a checksum of the ID.
		o.output = sha256.Sum256([]byte(output))
	}
	for _, record := range result.Records {
		for _, p := range record.Policies {
			if p.Failure != nil {
				o.Failure = cmp.Or(o.Failure, p.Failure.Message)
			}
		}
	}
	return o, nil
}

type tallies map[string]*Tally

func (t tallies) of(name string) *Tally {
	if t[name] == nil {
		t[name] = &Tally{Name: name}
	}
	return t[name]
}

func (t tallies) sorted() []Tally {
	all := []Tally{}
	for _, tally := range t {
		all = append(all, *tally)
	}
	slices.SortFunc(all, func(a, b Tally) int { return cmp.Or(b.Count-a.Count, b.Before-a.Before, cmp.Compare(a.Name, b.Name)) })
	return all
}
