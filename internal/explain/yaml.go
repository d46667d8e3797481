package explain

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/visible"
)

// YAML returns the exceptions as lines to append to the policy's spec, or as a whole
// manifest in place of the default policy. It holds no hidden character.
func (a *Advice) YAML() string {
	if len(a.Exceptions) == 0 {
		return ""
	}
	var b strings.Builder
	if a.Policy == guard.DefaultPolicyName {
		fmt.Fprintf(&b, "apiVersion: %s\nkind: %s\nmetadata:\n  name: exceptions\nspec:\n", v1alpha1.GroupVersion, v1alpha1.ShieldPolicyKind)
	}
	b.WriteString("  exceptions:\n")
	for _, e := range a.Exceptions {
		fmt.Fprintf(&b, "  - name: %s\n    reason: %s\n    expires: %s\n    match:\n", scalar(e.Name), scalar(e.Reason), scalar(e.Expires))
		for _, field := range []struct {
			name   string
			values []string
		}{
			{"types", e.Match.Types},
			{"kinds", e.Match.Kinds},
			{"surfaces", e.Match.Surfaces},
			{"tools", e.Match.Tools},
			{"workloads", e.Match.Workloads},
			{"fingerprints", e.Match.Fingerprints},
		} {
			var scalars []string
			for _, value := range field.values {
				scalars = append(scalars, scalar(value))
			}
			if scalars != nil {
				fmt.Fprintf(&b, "      %s: [%s]\n", field.name, strings.Join(scalars, ", "))
			}
		}
	}
	return b.String()
}

// Case returns a file for shieldctl test that expects the text to pass, with
// the text left to fill in. It returns "" if no rule fired on a text.
func Case(records []*decision.Record) string {
	record, finding := gravest(records)
	if finding == nil {
		return ""
	}
	api, path, w := "", "/v1/chat/completions", record.Workload
	if record.API == policy.APIMCP {
		api, path = record.API, "/mcp"
	}
	var b strings.Builder
	write := func(indent string, fields ...[2]string) {
		for _, field := range fields {
			if field[1] != "" {
				fmt.Fprintf(&b, "%s%s: %s\n", indent, field[0], scalar(field[1]))
			}
		}
	}
	fmt.Fprintf(&b, "cases:\n- name: %s\n", scalar("decision "+record.ID+" does not come back"))
	if cmp.Or(w.Namespace, w.Name, w.Principal) != "" {
		b.WriteString("  workload:\n")
		write("    ", [2]string{"namespace", w.Namespace}, [2]string{"name", w.Name}, [2]string{"principal", w.Principal})
	}
	host := record.Host
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	write("  ", [2]string{"url", "https://" + host + path}, [2]string{"api", api}, [2]string{"model", record.Model},
		[2]string{"surface", finding.Surface}, [2]string{"tool", finding.Tool})
	b.WriteString("  text: \"\" # Fill in: records do not hold it.\n  expect:\n")
	write("    ", [2]string{"action", string(remaining(record, finding.Path, true))}, [2]string{"audited", string(remaining(record, finding.Path, false))})
	return b.String()
}

// gravest returns the finding in a text that met with the strongest action, or nil.
func gravest(records []*decision.Record) (record *decision.Record, finding *decision.Finding) {
	var strongest decision.Action
	for _, r := range records {
		for i := range r.Policies {
			for _, reason := range r.Policies[i].Reasons {
				f := findingOf(&r.Policies[i], reason)
				if f != nil && f.Surface != "" && f.End > 0 && decision.Stronger(strongest, reason.Action) != strongest {
					record, finding, strongest = r, f, reason.Action
				}
			}
		}
	}
	return record, finding
}

// remaining returns what the policies that enforce, or those that audit, still do to
// the text at path once they have their exceptions.
func remaining(r *decision.Record, path string, enforced bool) decision.Action {
	for i := range r.Policies {
		p := &r.Policies[i]
		for _, reason := range p.Reasons {
			f := findingOf(p, reason)
			if p.Enforced == enforced && p.Action != decision.Warn && reason.Action == decision.Warn && f != nil && f.Path == path && !isSameAlarm(p, f) {
				return decision.Warn
			}
		}
	}
	return decision.Allow
}

var (
	plainWord = regexp.MustCompile(`^[a-z][\w./-]*$`)
	// notText is what YAML 1.1, and so kubectl, reads as something else.
	notText = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null)$`)
)

// scalar writes a string for YAML, which reads all of Go's escapes.
func scalar(text string) string {
	if plainWord.MatchString(text) && !notText.MatchString(text) {
		return text
	}
	return visible.Escape(strconv.Quote(text))
}
