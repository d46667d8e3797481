package scan

import (
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/detect"
)

// Masked returns text with mask in place of the findings, which are in order of their
// starts. Those that overlap share one mask.
func Masked(text string, found []detect.Finding, mask string) string {
	var masked strings.Builder
	at := 0
	for _, f := range found {
		if f.Start >= at {
			masked.WriteString(text[at:f.Start] + mask)
		}
		at = max(at, f.End)
	}
	return masked.String() + text[at:]
}
