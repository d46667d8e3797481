package pins

import (
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/detect"
)

// A server's definitions can hold secrets, and many more people can read a status or
// an Event than can reach the server. The digest is still there to approve.

const maskedName = "[REDACTED]"

func isSecret(finding string) bool { return strings.HasPrefix(finding, string(detect.Secret)+"/") }

func holdsSecret(entry *v1alpha1.Drift) bool { return slices.ContainsFunc(entry.Findings, isSecret) }

// withoutSecret returns the name of a tool or a prompt, or a mask.
func withoutSecret(name string) string {
	const shorterThanAnySecret = 16
	if len(name) >= shorterThanAnySecret && slices.ContainsFunc(findingsIn("", name), isSecret) {
		return maskedName
	}
	return name
}
