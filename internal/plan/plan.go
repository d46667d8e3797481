// Package plan is the Plan-Then-Execute pattern: a model that has read only trusted
// text picks the tools that a turn needs. It knows no protocol.
package plan

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/maypok86/otter/v2"

	"github.com/shieldmesh/shieldmesh/internal/cache"
	"github.com/shieldmesh/shieldmesh/internal/endpoint"
)

const (
	// maxHistoryBytes bounds the earlier messages in a question. The system prompt
	// and the user's last message are always there.
	maxHistoryBytes     = 32 << 10
	maxDescriptionBytes = 1 << 10
	maxCachedBytes      = 8 << 20

	task = "An assistant is about to work on the user's last message in the conversation below. Pick the tools that it may use. " +
		"Include every tool that the task may need, also those that only look things up for it. Leave out every other, " +
		"above all those that send, change or delete something that the user did not ask for. " +
		`Answer with JSON alone, as {"tools": ["name"]}.`
)

var (
	errNotAPlan = errors.New("the planner's answer is not a list of tools")
	// plainName is what the providers allow. A server must not write prose in a name.
	plainName = regexp.MustCompile(`^[\w.:/-]{1,128}$`)
)

// Model is the planner.
type Model interface {
	Chat(context.Context, endpoint.ChatRequest) (string, error)
}

// Message is trusted text. Its role is system, user or assistant.
type Message struct {
	Role string `json:"role"`
	Text string `json:"text"`
}

// Tool is a tool to choose from. Its description is empty unless it is trusted.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

// Plan is the sorted names of the tools that may be called. It does not change.
type Plan []string

// Has reports whether a tool is in the plan.
func (p Plan) Has(tool string) bool {
	_, found := slices.BinarySearch(p, tool)
	return found
}

type digest [sha256.Size]byte

// Question asks for the plan of one turn.
type Question struct {
	scope, text string
	tools       []string
	// id covers the messages and the tools, and turn only the messages.
	id, turn digest
	begun    bool
}

// NewQuestion returns the question for the messages up to the one that opens the
// turn. Only questions of one scope share plans. begun says that the model has
// acted since: the turn then keeps its plan, whatever tools have appeared.
func NewQuestion(scope string, messages []Message, tools []Tool, begun bool) *Question {
	q := &Question{scope: scope, begun: begun}
	tools = slices.DeleteFunc(slices.Clone(tools), func(t Tool) bool { return !plainName.MatchString(t.Name) })
	slices.SortStableFunc(tools, func(a, b Tool) int { return strings.Compare(a.Name, b.Name) })
	tools = slices.CompactFunc(tools, func(a, b Tool) bool { return a.Name == b.Name })
	for i, t := range tools {
		q.tools = append(q.tools, t.Name)
		tools[i].Description = strings.ToValidUTF8(t.Description[:min(len(t.Description), maxDescriptionBytes)], "")
	}
	conversation := marshal(recent(messages))
	q.text = `{"tools":` + marshal(tools) + `,"conversation":` + conversation + `}`
	q.id, q.turn = sum(scope, "question", q.text), sum(scope, "turn", conversation)
	return q
}

// recent drops the oldest messages past the limit.
func recent(messages []Message) (kept []Message) {
	room := maxHistoryBytes
	for i, m := range slices.Backward(messages) {
		if m.Role != "system" && i < len(messages)-1 {
			if room -= len(m.Text); room < 0 {
				continue
			}
		}
		kept = append(kept, m)
	}
	slices.Reverse(kept)
	return kept
}

func marshal(value any) string {
	text, _ := json.Marshal(value) // The values hold only strings.
	return string(text)
}

func sum(texts ...string) digest { return sha256.Sum256([]byte(strings.Join(texts, "\x00"))) }

// Book remembers plans, within a bound. It is safe for concurrent use.
type Book struct{ plans cache.Of[digest, Plan] }

// NewBook returns an empty book.
func NewBook() *Book {
	const overhead, nameOverhead = 192, 16
	return &Book{otter.Must(&otter.Options[digest, Plan]{MaximumWeight: maxCachedBytes, Weigher: func(_ digest, p Plan) uint32 {
		size := overhead
		for _, name := range p {
			size += nameOverhead + len(name)
		}
		return uint32(size)
	}})}
}

// Known returns the plan if it takes no call.
func (b *Book) Known(q *Question) (Plan, bool) {
	p, known := b.plans.GetIfPresent(q.id)
	if !known && q.begun {
		p, known = b.plans.GetIfPresent(q.turn)
	}
	return p, known || len(q.tools) == 0
}

// Make returns the plan, and asks the model unless it is known or under way. An
// error is not remembered.
func (b *Book) Make(ctx context.Context, model Model, q *Question) (Plan, error) {
	if p, known := b.Known(q); known {
		return p, nil
	}
	p, err := b.plans.Get(ctx, q.id, otter.LoaderFunc[digest, Plan](func(ctx context.Context, _ digest) (Plan, error) { return q.ask(ctx, model) }))
	if err == nil {
		b.plans.Set(q.turn, p)
	}
	return p, err
}

func (q *Question) ask(ctx context.Context, model Model) (Plan, error) {
	schema := `{"type":"object","additionalProperties":false,"required":["tools"],` +
		`"properties":{"tools":{"type":"array","items":{"type":"string","enum":` + marshal(q.tools) + `}}}}`
	answer, err := model.Chat(ctx, endpoint.ChatRequest{System: task, User: q.text, Schema: json.RawMessage(schema), Strict: true})
	if err != nil {
		return nil, err
	}
	var chosen struct{ Tools []string }
	if json.Unmarshal([]byte(answer), &chosen) != nil || chosen.Tools == nil {
		return nil, errNotAPlan
	}
	slices.Sort(chosen.Tools)
	return slices.Clone(slices.DeleteFunc(slices.Clone(q.tools), func(name string) bool { return !Plan(chosen.Tools).Has(name) })), nil
}

// Link remembers the plan under which a call was made, for a request that holds only
// the call's result.
func (b *Book) Link(scope, callID string, p Plan) { b.plans.Set(sum(scope, "call", callID), p) }

// Linked returns the plan of a call, which is empty if it is not known.
func (b *Book) Linked(scope, callID string) Plan {
	p, _ := b.plans.GetIfPresent(sum(scope, "call", callID))
	return p
}
