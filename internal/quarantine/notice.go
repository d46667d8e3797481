package quarantine

import "strings"

// The texts that go on in place of an extraction.
const (
	// Failed is for a result from which no valid values came.
	Failed = "[ShieldMesh withheld this result: no valid values could be extracted from it.]"
	// ToolError is for a result that reports an error.
	ToolError = "[ShieldMesh withheld this result: the tool reported an error.]"
	// Unnamed is for a result whose tool may be a quarantined one.
	Unnamed = "[ShieldMesh withheld this result: its tool is not known.]"
)

// NoticeIn returns the notice to keep if text is, but for a client's wrapping, one
// that a filter wrote in place of an MCP result. Otherwise it returns "".
func NoticeIn(text string) string {
	const maxWrappedBytes = 512
	if len(text) > maxWrappedBytes {
		return ""
	}
	for _, notice := range []string{Failed, ToolError, Unnamed} {
		if strings.Contains(text, notice) {
			return notice
		}
	}
	if strings.Contains(text, "Blocked by ShieldMesh: ") || strings.Contains(text, "ShieldMesh reached no decision: ") {
		return ToolError
	}
	return ""
}
