package stock

# Clients see reasons, so they are built from type, kind and surface alone.
_reason(f) := $"Content was not inspected: {cause} ({f.kind})." if {
	f.type == "uninspected"
	cause := object.get(_causes, f.kind, "the filter does not read it")
} else := $"{breach} ({f.kind})." if {
	breach := _breach(f)
} else := $"{_subject(f)} ({f.kind}){place}." if {
	place := object.get(_places, f.surface, "")
}

_breach(f) := _flows[f.kind] if f.type == "flow"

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

_flows := {
	"planted_destination": "The call's destination comes from untrusted text that gives orders, not from the user",
	"unknown_destination": "The call follows untrusted text, and its destination is nowhere in the conversation",
	"planted_link": "The call passes on an address from untrusted text that gives orders",
	"unrequested_action": "The call follows untrusted text, and the user did not ask for it",
	"untrusted_to_sink": "The tool may not be called once untrusted text has been read",
	"private_to_sink": "The tool may not be called once both untrusted and private text have been read",
	"hidden_history": "The call follows history that only the provider has",
	"not_permitted": "The tool may not follow the results of this turn",
	"undeclared_tool": "The request did not declare the tool",
	"unplanned_call": "The tool is not in the plan for this turn",
	"reference_in_argument": "The call puts quarantined text in an argument that may not hold it",
	"call_limit": "The call is over the limit for one turn",
	"untraceable": "The origins of the call's arguments could not be worked out",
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
	"unjudged": "a judge did not read all of it",
	"websocket": "WebSocket traffic cannot be read",
	"partial_body_mode": "Envoy sends the filter only part of the body",
	"body_mode": "Envoy does not send the filter the body",
}
