package stock

# Clients see reasons, so they are built from type, kind and surface alone.
_reason(f) := $"Content was not inspected: {cause} ({f.kind})." if {
	f.type == "uninspected"
	cause := object.get(_causes, f.kind, "the filter does not read it")
} else := $"{_subject(f)} ({f.kind}){place}." if {
	place := object.get(_places, f.surface, "")
}

_subject(f) := "The MCP server has no pin" if {
	f.kind == "unpinned_server"
} else := object.get(_subjects, f.type, "A finding was reported")

_subjects := {
	"injection": "A prompt injection was found",
	"secret": "A secret was found",
	"pii": "Personal data was found",
	"exfiltration": "A link or markup that can carry data out was found",
	"prompt_leak": "Part of the system prompt was found",
	"canary": "The canary token was found",
	"pin": "Something that the server's pin does not approve was found",
	"schema": "A schema was broken",
	"flow": "A forbidden flow of data was found",
}

_places := {
	"system": " in the system prompt",
	"user": " in a user message",
	"assistant": " in an earlier assistant message",
	"tool_result": " in a tool result",
	"tool_description": " in a definition",
	"tool_call": " in a tool call",
	"output": " in the reply",
	"reasoning": " in the model's reasoning",
}

_causes := {
	"malformed": "the body is malformed",
	"too_large": "it is over the size limit",
	"too_deep": "it is nested too deeply",
	"unsupported_encoding": "its encoding is not supported",
	"scan_budget": "it exhausted the scan budget",
	"websocket": "WebSocket traffic cannot be read",
	"partial_body_mode": "Envoy sends the filter only part of the body",
	"body_mode": "Envoy does not send the filter the body",
}
