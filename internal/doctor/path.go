package doctor

import (
	"net/http"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	"github.com/shieldmesh/shieldmesh/internal/policy"
)

// CheckPath judges a probe by its reply and by the filter's record of it. Either may be
// nil. looked says that a filter or its log was asked for the record.
func (d *Diagnosis) CheckPath(reply *Reply, record *decision.Probe, looked bool) {
	switch {
	case record != nil:
		d.checkAnswer(record.ProbeAnswer, "The filter's record shows")
		d.checkSelected(record)
	case reply != nil && reply.answer != nil:
		d.checkAnswer(*reply.answer, "A filter answered")
		if looked {
			d.note(Warning, "other-filter", "The filter that was asked has no record of the probe. Another one answered, or an upstream that poses as one.")
		} else {
			d.note(Unknown, "policy", "A client is not told which policies apply. For those, give --filter or --pod.")
		}
	case reply != nil:
		d.checkUnanswered(reply, looked)
	case looked:
		d.blame(Failed, noFilter, "The filter has no record of the probe.")
	default:
		d.note(Unknown, "probe", "There is no filter to ask about the probe.")
	}
}

func (d *Diagnosis) checkAnswer(a decision.ProbeAnswer, source string) {
	d.ID, d.Inspected = a.ID, a.Unread == ""
	switch {
	case d.Inspected:
		d.note(OK, "probe", "%s that the request was inspected (decision %s).", source, a.ID)
	case a.Unread == guard.PassedUnmatched:
		d.blame(Failed, noPolicy, "The probe reached the filter, but no policy selects it, so such traffic passes unread.")
	case a.Unread == guard.PassedRoute:
		d.blame(Failed, noRoute, "The probe reached the filter, which took it for neither an LLM nor an MCP request.")
	case isReadable(a.RequestMode):
		d.blame(Failed, unread, "The probe reached the filter, but was not inspected: %s.", a.Unread)
	}
	d.checkMode(policy.PhaseRequest, a.RequestMode)
	d.checkMode(policy.PhaseResponse, a.ResponseMode)
}

func isReadable(mode string) bool {
	return mode == "FULL_DUPLEX_STREAMED" || mode == "BUFFERED" || mode == "STREAMED"
}

func (d *Diagnosis) checkMode(phase, mode string) {
	if isReadable(mode) {
		d.note(OK, phase+"-body", "Envoy sends %s bodies as %s.", phase, mode)
	} else {
		d.blame(Failed, bodyMode(phase), "Envoy's %s_body_mode is %s, in which the filter cannot read a %[1]s.", phase, mode)
	}
}

func (d *Diagnosis) checkSelected(p *decision.Probe) {
	var names []string
	enforced := false
	for _, s := range p.Selected {
		names, enforced = append(names, s.Name), enforced || s.Enforced
	}
	switch {
	case !d.Inspected:
		return
	case len(names) > 0 && names[0] == guard.DefaultPolicyName:
		d.blame(Warning, noPolicy, "No policy selects traffic to %s, so the defaults apply.", p.Host)
	default:
		d.note(OK, "policy", "Traffic to %s is under %s.", p.Host, strings.Join(names, ", "))
	}
	if p.Observing {
		d.blame(Warning, audit, "Envoy is in observability mode, and only sends the filter a copy: nothing is blocked or changed.")
	} else if !enforced {
		d.blame(Warning, audit, "Every policy there is in Audit mode: nothing is blocked or changed.")
	}
}

// isEnvoyFailure reports whether the reply is like Envoy's own for a processor that is down or silent.
func (r *Reply) isEnvoyFailure() bool {
	return r.isEmpty && (r.status == http.StatusInternalServerError || r.status == http.StatusGatewayTimeout)
}

func (d *Diagnosis) checkUnanswered(r *Reply, looked bool) {
	place := r.probe.Place()
	switch {
	case r.err != nil && r.status == 0:
		d.blame(Failed, noAnswer, "No reply from %s: %v", place, r.err)
	case r.isEnvoyFailure():
		d.blame(Failed, deadFilter, "%s gave an empty %d, as Envoy does when it cannot reach the filter.", place, r.status)
	case d.has(deadFilter) || d.has(unready):
		d.note(Failed, "probe", "The probe got status %d from %s, and was not inspected: traffic passes while the filter is down.", r.status, place)
	case r.probe.URL.Scheme == "https":
		d.blame(Failed, ciphertext, "No filter answered at %s (status %d). A sidecar cannot read TLS that the client originates.", place, r.status)
	case d.has(noSidecar):
		d.blame(Failed, noSidecar, "The probe got status %d from %s, and no filter answered.", r.status, place)
	default:
		d.blame(Failed, noFilter, "The probe got status %d from %s, and no filter answered.", r.status, place)
	}
	if r.status == http.StatusUnauthorized || r.status == http.StatusForbidden {
		d.note(Unknown, "authentication", "If a gateway checks credentials ahead of the filter, give them with --header. The provider's key is not needed.")
	}
	if r.err == nil && !looked && !r.isEnvoyFailure() && !d.has(deadFilter) {
		d.note(Unknown, "copy", "A filter that only gets a copy, as where every policy audits, cannot answer. Ask it with --filter, or with --sent %s and --pod or --log.", r.probe.Nonce)
	}
}
