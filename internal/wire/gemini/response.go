package gemini

import (
	"iter"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// These members are read by name, or hold no text of the model's.
var (
	replyFields     = spellings("candidates", "usageMetadata", "modelVersion", "responseId", "createTime")
	candidateFields = spellings(
		"content", "index", "finishReason", "safetyRatings", "logprobsResult", "groundingMetadata", "continuationToken",
	)
	groundingExemptions = exempt("groundingSupports", "googleMapsWidgetContextToken", "searchEntryPoint.sdkBlob")
)

// readResponse reads one reply, or an array stream that was not read as it came.
func readResponse(m *wire.Message, root jsondoc.Value) {
	// Clients join a candidate's texts. They go first, so that nothing else joins them.
	for base, candidate := range candidates(root) {
		for part := range candidate.Get("content").Get("parts").Each() {
			m.AddMore(0, placeOfText(base, part), part.Get("text"))
		}
	}
	for base, candidate := range candidates(root) {
		for part := range candidate.Get("content").Get("parts").Each() {
			readWholeRest(m, base, part)
		}
		readCandidateRest(m, base, candidate)
	}
	for reply := range root.Each() {
		m.AddOthers(wire.Part{Surface: surface.Output}, reply, replyFields...)
	}
}

// candidates yields the candidates of a reply or a list of them, each with the part for its output.
func candidates(root jsondoc.Value) iter.Seq2[wire.Part, jsondoc.Value] {
	return func(yield func(wire.Part, jsondoc.Value) bool) {
		for reply := range root.Each() {
			position := 0
			for candidate := range reply.Get("candidates").Each() {
				if !yield(outputOf(candidate, position), candidate) {
					return
				}
				position++
			}
		}
	}
}

func outputOf(candidate jsondoc.Value, position int) wire.Part {
	return wire.Part{Surface: surface.Output, Group: candidate.Get("index").Int(position)}
}

// readCandidateRest reads all of a candidate but its parts.
func readCandidateRest(m *wire.Message, base wire.Part, candidate jsondoc.Value) {
	m.AddOthers(base, candidate.Get("content"), "role", "parts")
	m.AddDependent(base.Group, candidate.Get("logprobsResult", "logprobs_result"), "")
	m.AddDependent(base.Group, candidate.Get("citationMetadata", "citation_metadata"), "")
	if grounding := candidate.Get("groundingMetadata", "grounding_metadata"); grounding.Exists() {
		readGrounding(m, base, grounding)
	}
	m.AddOthers(base, candidate, candidateFields...)
}

func readGrounding(m *wire.Message, base wire.Part, grounding jsondoc.Value) {
	// A segment may quote too little of a secret to be found, so all go after an edit.
	supports := grounding.Get("groundingSupports", "grounding_supports")
	m.AddDependent(base.Group, supports, "[]")
	quote := base
	quote.Repeat = true
	for support := range supports.Each() {
		m.AddOthers(quote, support.Get("segment"))
		m.AddOthers(base, support, "segment")
	}
	entryPoint := grounding.Get("searchEntryPoint", "search_entry_point")
	m.AddMedia(base, "application/json", entryPoint.Get("sdkBlob", "sdk_blob"))
	groundingExemptions.addRest(m, base, grounding)
}
