package stock_test

import data.stock

# A case is "API PHASE TYPE KIND SEVERITY SURFACE [latest] [signed]". What it
# expects is Allow, or the action (for Redact, its scope) and the rule.
test_injection[case] if {
	some case, want in {
		"llm request injection x high user latest": "Block default/injection-latest",
		"llm request injection x critical user latest": "Block default/injection-latest",
		"llm request injection x high user": "part default/injection-history",
		"llm request injection x high tool_result": "part default/injection-history",
		"llm request injection x high tool_description": "tool default/injection-definition",
		"llm request injection x medium user latest": "Warn default/injection-medium",
		"llm request injection x medium tool_description": "Warn default/injection-medium",
		"llm request injection x low user latest": "Allow",
		"llm request injection judge high tool_result": "Block default/judge",
		"llm request injection judge medium user latest": "Warn default/injection-medium",
		"llm request injection judge_history high user": "Warn default/judge-history",
		"mcp response injection judge high tool_description": "tool default/injection-definition",
		"llm request injection x critical system": "Allow",
		"llm request injection x medium assistant": "Allow",
		"llm response injection x high tool_call": "Warn default/other",
		"llm response injection x high output": "Warn default/other",
		"mcp response injection x high tool_result": "Block default/injection-mcp",
		"mcp response injection x high user": "Block default/injection-mcp",
		"mcp response injection x high system": "Block default/injection-mcp",
		"mcp response injection x high assistant": "Block default/injection-mcp",
		"mcp request injection x high assistant": "Allow",
		"mcp response injection x medium tool_result": "Warn default/injection-medium",
		"mcp response injection x high tool_description": "tool default/injection-definition",
		"mcp request injection x high tool_call": "Warn default/other",
	}
	_decide(_input(case)) == want
}

test_leaks[case] if {
	some case, want in {
		"llm response secret x medium output": "span default/secret-output",
		"llm response secret x low output": "Allow",
		"llm response secret x high tool_call": "span default/secret-tool-call",
		"llm response secret x medium tool_call": "Warn default/secret",
		"llm request secret x critical user": "Warn default/secret",
		"mcp request secret x critical tool_call": "Block default/secret-tool-call",
		"mcp request secret x medium tool_call": "Warn default/secret",
		"mcp response secret x high tool_result": "Warn default/secret",
		"llm response canary x critical output": "span default/canary-output",
		"llm response canary x medium tool_call": "span default/canary-tool-call",
		"mcp request canary x critical tool_call": "Block default/canary-tool-call",
		"llm request canary x critical user": "Warn default/other",
		"llm response prompt_leak x high output": "span default/prompt-leak-output",
		"llm response prompt_leak x high tool_call": "Warn default/prompt-leak",
		"llm response exfiltration x medium output": "span default/exfiltration-output",
		"llm response exfiltration x high tool_call": "Warn default/exfiltration",
		"llm response exfiltration remote_image medium output": "Warn default/remote-content",
		"llm response exfiltration remote_resource high output": "Warn default/remote-content",
		"llm response exfiltration remote_image low output": "Allow",
		"llm response pii x medium output": "span default/pii",
		"llm request pii x medium user": "span default/pii",
		"mcp request pii x high tool_call": "span default/pii",
		"llm response pii x low output": "Warn default/pii-low",
	}
	_decide(_input(case)) == want
}

test_reasoning[case] if {
	some case, want in {
		"llm response secret x medium reasoning": "span default/secret-output",
		"llm response secret x medium reasoning signed": "Warn default/signed-reasoning",
		"llm response secret x high reasoning signed": "span default/secret-output",
		"llm response secret x medium output signed": "span default/secret-output",
		"llm response canary x critical reasoning": "span default/canary-output",
		"llm response exfiltration x high reasoning": "span default/exfiltration-output",
		"llm response pii x medium reasoning signed": "Warn default/signed-reasoning",
		"llm response prompt_leak x high reasoning": "Warn default/prompt-leak",
	}
	_decide(_input(case)) == want
}

test_contracts[case] if {
	some case, want in {
		"mcp response pin changed high tool_description": "tool default/pin",
		"mcp response pin unknown high tool_description": "tool default/pin",
		"mcp request pin unpinned_server high -": "Block default/unpinned-server",
		"mcp response pin x high tool_description": "Warn default/other",
		"mcp response schema output_schema high tool_result": "Block default/schema",
		"mcp request schema input_schema high tool_call": "Warn default/schema-arguments",
		"mcp response schema max_field_length high tool_result": "Block default/schema",
		"llm request schema max_field_length high tool_result": "part default/schema-history",
		"llm request schema max_field_length high user": "part default/schema-history",
		"llm request schema output_schema high tool_result": "part default/schema-history",
		"llm response schema input_schema high tool_call": "Warn default/schema-arguments",
		"llm response flow x high tool_call": "Block default/flow",
		"llm response x x critical output": "Warn default/other",
		"llm response x x low output": "Allow",
	}
	_decide(_input(case)) == want
}

test_uninspected[case] if {
	some case, want in {
		"llm request uninspected malformed high -": "Block default/unreadable",
		"llm request uninspected too_large high -": "Block default/unreadable",
		"llm request uninspected too_deep high -": "Block default/unreadable",
		"llm request uninspected unsupported_encoding high -": "Block default/unreadable",
		"llm request uninspected scan_budget high -": "Block default/unreadable",
		"llm request uninspected websocket high -": "Block default/unreadable",
		"llm request uninspected partial_body_mode high -": "Block default/unreadable",
		"llm request uninspected image medium -": "Allow",
		"llm request uninspected audio medium -": "Allow",
		"llm request uninspected video medium -": "Allow",
		"llm request uninspected file medium -": "Allow",
		"llm request uninspected server_history medium -": "Allow",
		"llm request uninspected route medium -": "Allow",
		"llm request uninspected body_mode medium -": "Warn default/uninspected",
		"llm request uninspected x medium -": "Warn default/uninspected",
	}
	_decide(_input(case)) == want
}

_input(case) := {"api": words[0], "phase": words[1], "findings": [finding]} if {
	words := split(case, " ")
	finding := {
		"id": "f",
		"type": words[2],
		"kind": words[3],
		"severity": words[4],
		"surface": trim(words[5], "-"),
		"tool": "",
		"latest": "latest" in words,
		"editable": count([word | some word in words; word == "signed"]) == 0,
	}
}

_decide(message) := $"{object.get(outcome, "scope", outcome.action)} {outcome.rule}" if {
	orders := stock.orders with input as message # regal ignore:with-outside-test-context
	some order in orders
	outcome := order.outcome
} else := "Allow"
