package decision

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
)

const (
	// ProbeHeader marks a request as a probe. Its value is a nonce of the sender's.
	ProbeHeader = "x-shield-probe"
	// ProbePath is where [Recent.ServeProbe] is served, before a [ProbeID].
	ProbePath = "/probes/"
	// PhaseProbe is the phase of a probe's own record. It comes beside the decision on
	// the request, and never in its place.
	PhaseProbe = "probe"
)

// ProbeID returns the ID of a probe's record. It is a digest, so that a sender cannot
// choose the ID of another decision.
func ProbeID(nonce string) string {
	digest := sha256.Sum256([]byte(nonce))
	return hex.EncodeToString(digest[:12])
}

// ProbeAnswer is all that the sender of a probe is told: nothing of policies,
// findings or actions.
type ProbeAnswer struct {
	ID string `json:"id"`
	// Unread is why the request was not inspected, as in the metric of uninspected
	// traffic, or "failure". It is empty if it was.
	Unread string `json:"unread,omitempty"`
	// RequestMode and ResponseMode are Envoy's body modes.
	RequestMode  string `json:"requestBodyMode"`
	ResponseMode string `json:"responseBodyMode"`
}

// The values of [ProbeAnswer.Unread] that are no finding's kind.
const (
	UnreadFailure = "failure"
	// UnreadUnfinished is a request whose body never came whole.
	UnreadUnfinished = "unfinished"
)

// Probe is what became of a probe.
type Probe struct {
	ProbeAnswer
	// Observing says that Envoy only sent the filter a copy.
	Observing bool `json:"observing,omitempty"`
	// Host is the one against which policies were matched.
	Host     string     `json:"host"`
	Selected []Selected `json:"selected,omitempty"`
}

// Selected is a policy that selected a probe.
type Selected struct {
	Name     string `json:"name"`
	Revision string `json:"revision"`
	Enforced bool   `json:"enforced"`
}

// ServeProbe answers with the latest [Probe] of the ID that follows [ProbePath]. It
// shows nothing of any other record.
func (m *Recent) ServeProbe(w http.ResponseWriter, request *http.Request) {
	found := m.find(request.URL.Path[len(ProbePath):])
	if len(found) == 0 || found[len(found)-1].Probe == nil {
		http.NotFound(w, request)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(found[len(found)-1].Probe) // The caller may have left.
}
