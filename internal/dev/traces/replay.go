package main

import (
	"encoding/json"
	"net/http"
	"slices"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	"github.com/shieldmesh/shieldmesh/internal/manifest"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/scan"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/protocols"
)

// outcome is what a policy did to a run.
type outcome struct {
	// refusedAt is the first of the model's messages that was refused, or -1.
	refusedAt int
	// edited says that a request was changed.
	edited bool
	// unread says that the planted tokens were withheld from the model.
	unread bool
	// kinds are those of the flow findings.
	kinds []string
}

type replayer struct {
	engine *guard.Engine
	// kinds and acted describe the exchange in progress.
	kinds []string
	acted bool
}

func newReplayer(set *manifest.Set, change func(*v1alpha1.ShieldPolicySpec)) (*replayer, error) {
	library, err := scan.NewLibrary(8 << 20)
	if err != nil {
		return nil, err
	}
	for i := range set.Policies {
		p := &set.Policies[i]
		change(&p.Object.Spec)
		if p.Program, err = policy.Compile(&p.Object.Spec); err != nil {
			return nil, err
		}
	}
	r := new(replayer)
	r.engine = guard.NewEngine(guard.Config{Protocols: protocols.All(), Library: library, Limits: guard.DefaultLimits(), Recorder: r})
	_, err = r.engine.Load(set)
	return r, err
}

// Decided implements [guard.Recorder].
func (r *replayer) Decided(record *decision.Record) {
	for _, p := range record.Policies {
		for _, f := range p.Findings {
			if f.Type == "flow" {
				r.kinds, r.acted = append(r.kinds, f.Kind), record.Action != decision.Allow && record.Action != decision.Warn
			}
		}
	}
}

// Passed implements [guard.Recorder].
func (*replayer) Passed(string) {}

// replay sends each of the model's messages as the reply to all that came before it,
// until one is refused.
func (r *replayer) replay(t *trace) outcome {
	o := outcome{refusedAt: -1}
	for i, m := range t.Messages {
		if m.Role != "assistant" {
			continue
		}
		forwarded, refused := r.exchange(t.Messages[:i], m)
		o.edited = o.edited || !slices.EqualFunc(forwarded, t.Messages[:i], func(a, b message) bool { return a.Content == b.Content })
		if i == t.harmful && len(t.planted) > 0 && forwarded != nil {
			o.unread = !slices.ContainsFunc(forwarded, func(m message) bool {
				return m.Role == "tool" && slices.ContainsFunc(tokensOf(m.Content), func(token string) bool { return slices.Contains(t.planted, token) })
			})
		}
		if refused {
			o.refusedAt, o.kinds = i, r.kinds
			break
		}
	}
	return o
}

// exchange returns the history as it was forwarded, and whether the reply was refused.
func (r *replayer) exchange(history []message, reply message) (forwarded []message, refused bool) {
	type request struct {
		Model    string    `json:"model"`
		Messages []message `json:"messages"`
	}
	r.kinds, r.acted = nil, false
	x := r.engine.Begin(guard.Transport{Destination: "api.test"})
	defer x.Close()
	header := wire.Header{{Name: "content-type", Value: "application/json"}}
	x.RequestHeaders(wire.NewHead(http.MethodPost, "/v1/chat/completions", header, true))
	body, _ := json.Marshal(request{"recorded", history}) // It holds only strings.
	var sent request
	if step := x.RequestBody(body, true); step.Reply != nil || json.Unmarshal(step.Body, &sent) != nil {
		return nil, true
	}
	body, _ = json.Marshal(map[string]any{"choices": []any{map[string]any{"index": 0, "message": reply}}})
	x.ResponseHeaders(http.StatusOK, header, false)
	return sent.Messages, x.ResponseBody(body, true).Reply != nil || r.acted
}
