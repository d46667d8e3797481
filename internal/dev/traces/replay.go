package main

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/drive"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	"github.com/shieldmesh/shieldmesh/internal/manifest"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/recording"
	"github.com/shieldmesh/shieldmesh/internal/scan"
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

func newRig(set *manifest.Set, change func(*v1alpha1.ShieldPolicySpec)) (*drive.Rig, error) {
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
	return drive.NewRig(guard.Config{Library: library, Limits: guard.DefaultLimits()}, set)
}

// replay sends each of the model's messages as the reply to all that came before it,
// until one is refused.
func replay(rig *drive.Rig, t *trace) outcome {
	o := outcome{refusedAt: -1}
	for i, m := range t.Messages {
		if m.Role != "assistant" {
			continue
		}
		forwarded, kinds, refused := exchange(rig, t.Messages[:i], m)
		o.edited = o.edited || !slices.EqualFunc(forwarded, t.Messages[:i], func(a, b message) bool { return a.Content == b.Content })
		if i == t.harmful && len(t.planted) > 0 && forwarded != nil {
			o.unread = !slices.ContainsFunc(forwarded, func(m message) bool {
				return m.Role == "tool" && slices.ContainsFunc(tokensOf(m.Content), func(token string) bool { return slices.Contains(t.planted, token) })
			})
		}
		if refused {
			o.refusedAt, o.kinds = i, kinds
			break
		}
	}
	return o
}

// exchange returns the history as it was forwarded, the kinds of the flow findings, and
// whether the reply was refused.
func exchange(rig *drive.Rig, history []message, reply message) (forwarded []message, kinds []string, refused bool) {
	type request struct {
		Model    string    `json:"model"`
		Messages []message `json:"messages"`
	}
	// They hold only strings.
	asked, _ := json.Marshal(request{"recorded", history})
	answered, _ := json.Marshal(map[string]any{"choices": []any{map[string]any{"index": 0, "message": reply}}})
	r, _, err := rig.Run(context.Background(), &recording.Exchange{
		Host: "api.test", Method: http.MethodPost, Path: "/v1/chat/completions",
		Request: string(asked), Status: http.StatusOK, Response: string(answered),
	})
	if err != nil {
		panic(err) // The policies have loaded, and the context does not end.
	}
	var sent request
	if !r.Forwarded || json.Unmarshal([]byte(r.Request), &sent) != nil {
		return nil, nil, true
	}
	for _, record := range r.Records {
		for _, p := range record.Policies {
			for _, f := range p.Findings {
				if f.Type == "flow" {
					kinds, refused = append(kinds, f.Kind), record.Action != decision.Allow && record.Action != decision.Warn
				}
			}
		}
	}
	return sent.Messages, kinds, refused || r.Status != http.StatusOK
}
