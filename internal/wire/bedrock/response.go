package bedrock

import (
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// replyGroup holds every text of a reply, since its trace may quote any of them.
const replyGroup = 0

var (
	output = wire.Part{Surface: surface.Output, Group: replyGroup}
	// replyFields are read by name, or hold no text of the model's.
	replyFields = []string{"output", "trace", "stopReason", "usage", "metrics", "performanceConfig", "serviceTier"}
)

func (r *reader) response(root jsondoc.Value) {
	message := root.Get("output").Get("message")
	r.answer(message.Get("content"))
	for block := range message.Get("content").Each() {
		r.blockRest(output, block)
	}
	r.AddOthers(output, message, "role", "content")
	r.AddOthers(output, root.Get("output"), "message")
	r.trace(root.Get("trace"))
	r.AddOthers(output, root, replyFields...)
}

// answer reads the text of the blocks, joined as in [textChannel].
func (r *reader) answer(blocks jsondoc.Value) {
	start := len(r.Parts)
	for block := range blocks.Each() {
		text, cited := block.Get("text"), block.Get("citationsContent")
		r.AddMore(start, output, text)
		for item := range cited.Get("content").Each() {
			r.AddMore(start, output, item.Get("text"))
			r.AddOthers(output, item, "text")
		}
		if !text.Exists() && !cited.Exists() && !block.Get("reasoningContent").Exists() {
			start = len(r.Parts)
		}
	}
}

// trace reads the report of the user's Bedrock guardrail. It copies the answer,
// whole and in matches too short to be found again, so both go after an edit.
func (r *reader) trace(trace jsondoc.Value) {
	guardrail := trace.Get("guardrail")
	r.AddDependent(replyGroup, guardrail.Get("modelOutput"), "")
	r.AddDependent(replyGroup, guardrail.Get("outputAssessments"), "")
	quote := output
	quote.Repeat = true
	for text := range guardrail.Get("modelOutput").Each() {
		r.AddValue(quote, text)
	}
	r.AddOthers(quote, guardrail, "modelOutput")
	r.AddOthers(output, trace, "guardrail")
}
