package main

import (
	"io"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/pin"
)

// reportRecorded prints the drift in a pin's status, and says whether there is any.
// program is the command that the user would type.
func reportRecorded(out io.Writer, program string, p *storedPin) bool {
	status, pending := &p.Object.Status, p.pending()
	say(out, "%s: %s, pinned at version %s", p.Object.Name, publicURL(p.Object.Spec.URL), versionText(p.Object.Spec.ServerVersion))
	if status.ObservedGeneration != p.Object.Generation {
		say(out, "the operator has not seen this version of the pin yet")
	}
	if polled := meta.FindStatusCondition(status.Conditions, v1alpha1.PolledCondition); polled != nil {
		say(out, "polling: %s", polled.Message)
	}
	states := map[pin.State]int{}
	for _, r := range pending {
		states[r.state]++
		reportVersion(out, program, p, r)
	}
	if status.DriftOmitted {
		say(out, "\nmore drift was seen than the pin has room to list")
	}
	if len(pending) == 0 && !status.DriftOmitted {
		say(out, "\nno drift is recorded")
		return false
	}
	say(out, "\ndrift: %d changed, %d unknown", states[pin.Changed], states[pin.Unknown])
	return true
}

func reportVersion(out io.Writer, program string, p *storedPin, r *recorded) {
	say(out, "\n%s: %s (%s)", r.offer, r.state, r.entries[0].Severity)
	var lines []string
	for _, entry := range r.entries {
		by := "the operator's poll"
		if entry.Namespace != "" {
			by = "pod " + entry.Pod + " for namespace " + entry.Namespace
		}
		lines = append(lines, "first seen at "+entry.FirstSeen.UTC().Format(time.RFC3339)+" by "+by)
	}
	lines = abridge(lines)
	for _, finding := range r.entries[0].Findings {
		lines = append(lines, "finding: "+finding)
	}
	command := func(verb string, args ...string) string {
		return strings.Join(slices.Concat([]string{program, "pin", verb}, p.args, args), " ")
	}
	if r.JSON == nil {
		// Nothing was shown, so no approval is offered.
		sayIndented(out, append(lines, "status does not hold the definition with the digest "+r.digest,
			"to read it from the server: "+command("diff", "URL")))
		return
	}
	reportChange(out, p.Pin, r.offer, r.state, lines)
	say(out, "  %s", command("approve", "--digest", r.digest))
}
