package stock_test

import data.stock

test_match[name] if {
	some name, [match, want] in {
		"empty": [{}, true],
		"type": [{"types": ["pii", "secret"]}, true],
		"other type": [{"types": ["pii"]}, false],
		"surface": [{"surfaces": ["tool_call"]}, true],
		"other surface": [{"surfaces": ["output"]}, false],
		"lower severity": [{"min_severity": "medium"}, true],
		"same severity": [{"min_severity": "high"}, true],
		"higher severity": [{"min_severity": "critical"}, false],
		"kind": [{"kinds": "^aws_.*$"}, true],
		"other kind": [{"kinds": "^gcp_.*$"}, false],
		"tool": [{"tools": "^write_file$"}, true],
		"other tool": [{"tools": "^send$"}, false],
		"all but one": [{"types": ["secret"], "surfaces": ["tool_call"], "tools": "^send$"}, false],
	}
	got := _with_rules(_secret_in_call, [{"name": "mine", "action": "Block", "match": match}])
	got == "Block mine" == want
}

test_first_match_wins if {
	_with_rules(_secret_in_call, [
		{"name": "a", "action": "Block", "match": {"types": ["pii"]}},
		{"name": "b", "action": "Warn", "match": {}},
		{"name": "c", "action": "Block", "match": {}},
	]) == "Warn b"
}

test_allow_replaces_the_default if {
	_with_rules(_secret_in_call, [{"name": "a", "action": "Allow", "match": {}}]) == "Allow"
}

test_rule_reaches_low_findings if {
	finding := object.union(_secret_in_call, {"severity": "low"})
	_with_rules(finding, [{"name": "a", "action": "Block", "match": {}}]) == "Block a"
}

test_tools_need_a_tool if {
	finding := object.union(_secret_in_call, {"tool": "", "surface": "user"})
	_with_rules(finding, [{"name": "a", "action": "Block", "match": {"tools": "^.*$"}}]) == "Warn default/secret"
}

test_redaction_scope[type] if {
	some type, want in {"secret": "span a", "injection": "span a", "pin": "tool a", "schema": "part a"}
	finding := object.union(_secret_in_call, {"type": type})
	_with_rules(finding, [{"name": "a", "action": "Redact", "match": {}}]) == want
}

test_reason[case] if {
	some case, want in {
		"llm response secret aws_key high output": "A secret was found (aws_key) in the reply.",
		"llm request uninspected too_deep high -": "Content was not inspected: it is nested too deeply (too_deep).",
		"llm request new_type new_kind high new_surface": "A finding was reported (new_kind).",
	}
	orders := stock.orders with input as _input(case)
	[order.reason | some order in orders] == [want]
}

_secret_in_call := {
	"id": "f",
	"type": "secret",
	"kind": "aws_key",
	"severity": "high",
	"surface": "tool_call",
	"tool": "write_file",
	"latest": false,
	"editable": true,
}

_with_rules(finding, rules) := _decide({"api": "gemini", "phase": "response", "findings": [finding], "rules": rules})
