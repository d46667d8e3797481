package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	"github.com/shieldmesh/shieldmesh/internal/policy"
)

// What records and policies hold, as the guard writes and the manifests limit it.
const (
	ownRego       = "rego"
	pinKeeper     = "(pins)"
	maskedName    = "[REDACTED]"
	maxNameBytes  = 128
	maxListLength = 256
)

// Advice is what would keep one policy from acting on the same exchange again.
type Advice struct {
	Policy string `json:"policy"`
	// Kind is that of the policy's manifest, if the record has it.
	Kind string `json:"kind,omitempty"`
	// Where says where the exceptions belong, and who may put them there.
	Where      string               `json:"where,omitempty"`
	Exceptions []v1alpha1.Exception `json:"exceptions,omitempty"`
	// Notes say what no exception helps with, and where one is wider than it seems.
	Notes []string `json:"notes,omitempty"`
}

// Terms are the parts of an exception that a person chooses.
type Terms struct{ Reason, Expires string }

// Advise returns advice for each policy that acted in the records of one exchange.
func Advise(records []*decision.Record, terms Terms) []Advice {
	strongest := map[string]decision.Action{}
	for _, r := range records {
		for _, p := range r.Policies {
			strongest[p.Name] = decision.Stronger(strongest[p.Name], p.Action)
		}
	}
	all := []Advice{}
	for _, r := range records {
		for i := range r.Policies {
			p := &r.Policies[i]
			if len(p.Reasons) == 0 && p.Failure == nil {
				continue
			}
			at := slices.IndexFunc(all, func(a Advice) bool { return a.Policy == p.Name })
			if at < 0 {
				at, all = len(all), append(all, Advice{Policy: p.Name, Kind: p.Kind})
			}
			all[at].consider(r, p, strongest[p.Name], terms)
		}
	}
	return all
}

func (a *Advice) consider(r *decision.Record, p *decision.Policy, strongest decision.Action, terms Terms) {
	if p.Failure != nil {
		a.note("No exception helps with a failure: %s. spec.failurePolicy says whether traffic passes meanwhile.",
			cmp.Or(remedies[p.Failure.Cause], "see the filter's own log"))
	}
	for _, reason := range p.Reasons {
		f := findingOf(p, reason)
		switch {
		case reason.Action == decision.Warn && strongest != decision.Warn && !isSameAlarm(p, f):
			a.note("Its warnings change no traffic, and are left as they are.")
		case reason.Rule == ownRego && f != nil:
			a.note(`No exception helps with the policy's own Rego, which sees every finding. Change spec.rego; a rule that asks for f.exception == "" respects exceptions.`)
		case reason.Rule == ownRego:
			a.note("No exception helps with the policy's own Rego. Change spec.rego.")
		case f == nil:
			a.note("The model called a tool that %s had taken out of the request. That ends once the tool stays in.", reason.Rule)
		case f.Type == string(detect.Pin):
			a.note("An exception for a pin would admit every later change too. Review the server with shieldctl pin diff, and approve or create its pin.")
		case p.Name == pinKeeper:
			a.note("The pin's schemas are upheld by a built-in policy, which takes no exception. A policy that selects this server takes its place; for a cluster's pin, only a ClusterShieldPolicy does.")
		default:
			a.except(r, f, terms)
		}
	}
}

// findingOf returns the finding that a reason is about, or nil.
func findingOf(p *decision.Policy, reason decision.Reason) *decision.Finding {
	if at := slices.IndexFunc(p.Findings, func(f decision.Finding) bool { return f.ID == reason.Finding }); at >= 0 {
		return &p.Findings[at]
	}
	return nil
}

// isSameAlarm reports whether f is a further sign of an injection in a text that was
// redacted or blocked for one.
func isSameAlarm(p *decision.Policy, f *decision.Finding) bool {
	return f != nil && f.Type == string(detect.Injection) && slices.ContainsFunc(p.Reasons, func(reason decision.Reason) bool {
		other := findingOf(p, reason)
		return reason.Action != decision.Warn && other != nil && other.Type == f.Type && other.Path == f.Path
	})
}

var remedies = map[decision.Cause]string{
	decision.CauseRego:     "mend spec.rego, or give it more time with --rego-timeout",
	decision.CausePolicy:   "the policy did not load, and its status says why",
	decision.CauseDetector: "a detector or its model gave no answer",
	decision.CauseOverload: "the filter held too many bytes, so retry or raise its limit",
	decision.CauseShutdown: "the filter was shutting down, so retry",
	decision.CauseUpstream: "the upstream broke off, so retry",
}

func (a *Advice) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(a.Notes, text) {
		a.Notes = append(a.Notes, text)
	}
}

// except adds f to an exception, where that admits nothing but f.
func (a *Advice) except(r *decision.Record, f *decision.Finding, terms Terms) {
	m := v1alpha1.ExceptionMatch{
		Types: []string{f.Type}, Kinds: []string{f.Kind}, Surfaces: listOf(f.Surface),
		Tools: listOf(a.toolGlob(f.Tool)), Workloads: listOf(a.callerGlob(&r.Workload)), Fingerprints: a.fingerprints(f),
	}
	for i := range a.Exceptions {
		old := &a.Exceptions[i].Match
		if old.Types[0] == f.Type && slices.Equal(old.Surfaces, m.Surfaces) && slices.Equal(old.Tools, m.Tools) &&
			(old.Fingerprints == nil) == (m.Fingerprints == nil) && len(old.Fingerprints)+len(m.Fingerprints) <= maxListLength {
			old.Kinds, old.Fingerprints = union(old.Kinds, m.Kinds), union(old.Fingerprints, m.Fingerprints)
			return
		}
	}
	a.Where = a.where()
	name := fmt.Sprintf("decision-%.8s-%d", r.ID, len(a.Exceptions)+1)
	reason := cmp.Or(terms.Reason, "FILL IN: why decision "+r.ID+" was a false positive")
	a.Exceptions = append(a.Exceptions, v1alpha1.Exception{Name: name, Match: m, Reason: reason, Expires: terms.Expires})
}

func (a *Advice) where() string {
	switch namespace, own, namespaced := strings.Cut(a.Policy, "/"); {
	case a.Policy == guard.DefaultPolicyName:
		return "No policy selected this exchange, so the default one applied. This policy is the same but for the exception; where an operator delivers policies, give it a selector or targetRefs."
	case namespaced:
		return fmt.Sprintf("Add this to the spec of the ShieldPolicy %s, in the namespace %s.", own, namespace)
	case a.Kind == v1alpha1.ShieldPolicyKind:
		return fmt.Sprintf("Add this to the spec of the ShieldPolicy %s.", a.Policy)
	case a.Kind == v1alpha1.ClusterShieldPolicyKind:
		return fmt.Sprintf("Add this to the spec of the ClusterShieldPolicy %s, which only its owner can: a namespace's exception has no effect on the baseline.", a.Policy)
	default: // The first release did not record the kind.
		return fmt.Sprintf("Add this to the spec of %s. If that is a ClusterShieldPolicy, only its owner can: a namespace's exception has no effect on the baseline.", a.Policy)
	}
}

func (a *Advice) fingerprints(f *decision.Finding) []string {
	if f.Type == string(detect.Uninspected) {
		a.note("Excepting %s lets such messages through unread. Prefer to remove the cause.", f.Kind)
		return nil
	}
	if f.Fingerprint == "" {
		a.note("%s has no fingerprint here, so the exception covers every finding of that kind in the same place.", f.Kind)
		return nil
	}
	all := append([]string{f.Fingerprint}, f.OtherFingerprints...)
	if f.Count > len(all) {
		a.note("%s matched more often than it has fingerprints. If it fires again, explain that decision too, or leave fingerprints out.", f.Kind)
	}
	if slices.ContainsFunc(all, func(fingerprint string) bool { return strings.HasPrefix(fingerprint, "keyed-") }) {
		a.note("A keyed fingerprint holds under one key: one namespace's, or that of --canary-key-file, which shieldctl test and replay then need too.")
	}
	return all
}

func (a *Advice) toolGlob(name string) string {
	switch {
	case name == "":
	case name == maskedName || strings.TrimSpace(name) == "":
		a.note("The record does not show the tool's name, so the exception covers every tool. Add match.tools if you know it.")
		return ""
	case strings.Contains(name, "*"):
		a.note(`The tool's name holds "*", which matches any run of characters, so the exception covers other tools too.`)
	case len(name) > maxNameBytes-utf8.UTFMax: // It may have been cut.
		return name + "*"
	}
	return name
}

func (a *Advice) callerGlob(w *policy.Workload) string {
	switch {
	case w.Namespace != "" && w.Name != "":
		return w.Namespace + "/" + w.Name
	case w.Principal != "":
		return w.Principal
	case w.Namespace != "":
		return w.Namespace + "/*"
	case a.Policy == guard.DefaultPolicyName || a.Kind == v1alpha1.ShieldPolicyKind || strings.Contains(a.Policy, "/"):
		return w.Name
	default: // It may be a cluster's policy, in which a name alone matches nothing.
		return ""
	}
}

func listOf(value string) []string {
	if value == "" {
		return nil
	}
	return []string{value}
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
