package stock

# The default outcome, by type of finding. Where it is undefined, the finding warns.
_default("injection", f) := _injection(f)

_default("secret", f) := _secret(f)

_default("canary", f) := _canary(f)

_default("prompt_leak", f) := _prompt_leak(f)

_default("exfiltration", f) := _exfiltration(f)

_default("pii", f) := _pii(f)

_default("pin", f) := _pin(f)

_default("schema", f) := _schema(f)

_default("flow", f) := _flow(f)

_default("uninspected", f) := _uninspected(f)

_injection(f) := {"rule": "default/injection-mcp", "action": "Block"} if {
	input.api == "mcp"
	f.severity in {"high", "critical"}
	_from_mcp_server(f)
} else := {"rule": "default/injection-own-text", "action": "Allow"} if {
	f.surface in {"system", "assistant"}
} else := {"rule": "default/injection-medium", "action": "Warn"} if {
	f.severity == "medium"
} else := {"rule": "default/judge-history", "action": "Warn"} if {
	# The model has read it already, and a block would come back on every turn.
	f.kind == "judge_history"
} else := {"rule": "default/judge", "action": "Block"} if {
	# A model's verdict can vary, and an edit that varied would break prompt caches.
	f.kind == "judge"
	input.api != "mcp"
} else := {"rule": "default/injection-latest", "action": "Block"} if {
	f.surface == "user"
	f.latest
} else := {"rule": "default/injection-history", "action": "Redact", "scope": "part"} if {
	f.surface in {"user", "tool_result"}
} else := {"rule": "default/injection-definition", "action": "Redact", "scope": "tool"} if {
	f.surface == "tool_description"
}

_from_mcp_server(f) if f.surface in {"user", "tool_result"}

# A server chooses the roles in its prompts and sampling requests.
_from_mcp_server(f) if {
	input.phase == "response"
	f.surface in {"system", "assistant"}
}

_secret(f) := _redaction("default/secret-output", f) if {
	f.surface in {"output", "reasoning"}
} else := _leak_in_call("default/secret-tool-call") if {
	f.surface == "tool_call"
	f.severity in {"high", "critical"}
} else := {"rule": "default/secret", "action": "Warn"}

_canary(f) := _redaction("default/canary-output", f) if {
	f.surface in {"output", "reasoning"}
} else := _leak_in_call("default/canary-tool-call") if {
	f.surface == "tool_call"
}

_prompt_leak(f) := _redaction("default/prompt-leak-output", f) if {
	f.surface == "output"
} else := {"rule": "default/prompt-leak", "action": "Warn"}

_exfiltration(f) := {"rule": "default/remote-content", "action": "Warn"} if {
	f.kind in {"remote_image", "remote_resource"}
} else := {"rule": "default/signed-reasoning", "action": "Warn"} if {
	# A model that thinks about a web page writes its markup.
	f.surface == "reasoning"
	f.editable == false
	f.severity != "critical"
} else := _redaction("default/exfiltration-output", f) if {
	f.surface in {"output", "reasoning"}
} else := {"rule": "default/exfiltration", "action": "Warn"}

_pii(f) := {"rule": "default/pii-low", "action": "Warn"} if {
	f.severity == "low"
} else := _redaction("default/pii", f)

_pin(f) := {"rule": "default/unpinned-server", "action": "Block"} if {
	f.kind == "unpinned_server"
} else := {"rule": "default/pin", "action": "Redact", "scope": "tool"} if {
	f.kind in {"changed", "unknown"}
}

# A block would come back with the history on every turn, and end the conversation.
_schema(f) := {"rule": "default/schema-history", "action": "Redact", "scope": "part"} if {
	input.api != "mcp"
	input.phase == "request"
	true in [f.surface == "tool_result", f.kind == "max_field_length"]
} else := {"rule": "default/schema-arguments", "action": "Warn"} if {
	# The server checks its own arguments, and its error tells the model more.
	f.surface == "tool_call"
} else := {"rule": "default/schema", "action": "Block"}

_flow(f) := {"rule": "default/flow-hidden", "action": "Warn"} if {
	f.kind == "hidden_history"
} else := {"rule": "default/flow", "action": "Block"} if {
	f.surface != "tool_description"
} else := {"rule": "default/flow-withheld", "action": "Redact", "scope": "tool"} if {
	f.editable
} else := {"rule": "default/flow-signed", "action": "Allow"} # A call to the tool is still refused.

_uninspected(f) := {"rule": "default/unreadable", "action": "Block"} if {
	f.kind in {
		"malformed", "too_large", "too_deep", "unsupported_encoding",
		"scan_budget", "websocket", "partial_body_mode",
	}
} else := {"rule": "default/not-text", "action": "Allow"} if {
	f.kind in {"image", "audio", "video", "file", "server_history", "route"}
} else := {"rule": "default/uninspected", "action": "Warn"}

# Signed reasoning cannot be edited, so a redaction there would block the reply.
# That is too much for a finding below high.
_redaction(rule, f) := {"rule": "default/signed-reasoning", "action": "Warn"} if {
	f.surface == "reasoning"
	f.editable == false
	f.severity == "medium"
} else := {"rule": rule, "action": "Redact", "scope": "span"}

# An MCP call with altered arguments would still run, so it is refused.
_leak_in_call(rule) := {"rule": rule, "action": "Block"} if {
	input.api == "mcp"
} else := {"rule": rule, "action": "Redact", "scope": "span"}
