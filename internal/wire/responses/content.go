package responses

import (
	"bytes"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/openai"
)

func (r *reader) contents(part wire.Part, contents jsondoc.Value) {
	for content := range contents.Each() {
		r.content(part, content)
	}
}

// content reads a string or one content part.
func (r *reader) content(part wire.Part, content jsondoc.Value) {
	switch string(content.Get("type").Bytes()) {
	case "":
		r.AddValue(part, content)
	case "input_text", "output_text", "text", "summary_text", "reasoning_text", "refusal":
		r.AddValue(part, content.Get("text"))
		r.AddValue(part, content.Get("refusal"))
		r.AddDependent(part.Group, content.Get("logprobs"), "[]")
		r.AddDependent(part.Group, content.Get("annotations"), "[]")
		for annotation := range content.Get("annotations").Each() {
			r.annotation(part, annotation)
		}
		r.AddOthers(part, content, "type", "text", "refusal", "logprobs", "annotations", "prompt_cache_breakpoint")
	case "input_image", "computer_screenshot", "image":
		r.AddGap(wire.GapImage, part, content)
		r.AddOthers(part, content, "type", "image_url", "url", "file_id", "detail", "prompt_cache_breakpoint")
	case "input_audio", "output_audio":
		r.AddGap(wire.GapAudio, part, content)
		part.Locked = true // The audio would still speak a transcript that had been redacted.
		r.AddOthers(part, content, "type", "input_audio", "data", "format")
	case "input_video":
		r.AddGap(wire.GapVideo, part, content)
		r.AddOthers(part, content, "type", "video_url")
	case "input_file":
		r.file(part, content)
	default:
		r.AddOthers(part, content, "type")
	}
}

func (r *reader) annotation(part wire.Part, annotation jsondoc.Value) {
	r.AddOthers(part, annotation, "type", "file_id", "container_id")
}

func (r *reader) file(part wire.Part, file jsondoc.Value) {
	if data := file.Get("file_data"); !data.IsEmpty() {
		r.AddMedia(part, mediaTypeOf(data, file.Get("filename")), data)
	}
	r.AddGap(wire.GapFile, part, file.Get("file_id"))
	r.AddGap(wire.GapFile, part, file.Get("file_url"))
	r.AddOthers(part, file, "type", "file_data", "file_id", "file_url", "detail", "prompt_cache_breakpoint")
}

// mediaTypeOf returns the type of a file that is a data URL or bare base64, or ""
// if its bytes must tell.
func mediaTypeOf(data, filename jsondoc.Value) string {
	if mediaType, ok := openai.DataURLType(data); ok {
		return mediaType
	}
	if bytes.HasSuffix(bytes.ToLower(filename.Bytes()), []byte(".pdf")) {
		return "application/pdf"
	}
	return ""
}
