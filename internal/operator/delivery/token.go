package delivery

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/shieldmesh/shieldmesh/internal/bundle"
)

const maxTokenBytes = 8 << 10

var (
	errNoToken  = &requestError{http.StatusUnauthorized, "a service-account token is required"}
	errAudience = &requestError{http.StatusUnauthorized, "the token's audience is not " + bundle.Audience}
	errExpired  = &requestError{http.StatusUnauthorized, "the token has expired"}
	errUnbound  = &requestError{http.StatusUnauthorized, "the token is not bound to a pod"}
	errNoPod    = &requestError{http.StatusUnauthorized, "the token's pod does not exist"}
	errNotValid = &requestError{http.StatusUnauthorized, "the API server does not accept the token"}
)

// podID names one incarnation of a pod.
type podID struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid"`
}

// claimedPod returns the pod that a token says it is bound to. It checks no signature:
// it only spares the API server the tokens that could never be accepted.
func claimedPod(token string, now time.Time) (podID, error) {
	if len(token) > maxTokenBytes || strings.Count(token, ".") != 2 {
		return podID{}, errNoToken
	}
	var claims struct {
		Audience   any     `json:"aud"` // A string or a list.
		Expiry     float64 `json:"exp"`
		Kubernetes struct {
			Namespace string `json:"namespace"`
			Pod       podID  `json:"pod"`
		} `json:"kubernetes.io"`
	}
	payload, err := base64.RawURLEncoding.DecodeString(strings.Split(token, ".")[1])
	if err != nil || json.Unmarshal(payload, &claims) != nil {
		return podID{}, errNoToken
	}
	audiences, _ := claims.Audience.([]any)
	pod := claims.Kubernetes.Pod
	pod.Namespace = claims.Kubernetes.Namespace
	switch {
	case claims.Audience != bundle.Audience && !slices.Contains(audiences, any(bundle.Audience)):
		return podID{}, errAudience
	case claims.Expiry <= float64(now.Unix()):
		return podID{}, errExpired
	case pod.Namespace == "" || pod.Name == "" || pod.UID == "":
		return podID{}, errUnbound
	}
	return pod, nil
}

func bearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}
