package stock_test

import data.stock

_call := {
	"labels": ["sink"], "declared": true, "permitted": true, "over_limit": false,
	"action": "send", "hijacked": false, "asked_by": {"user": "clearly", "data": "no", "hijack": "no"},
}

_value := {
	"use": "destination", "form": "email", "origin": "user", "place": "",
	"extended": false, "cited": false, "ordered": false, "hijacked": false, "allowed": false,
}

_web := {"labels": ["untrusted"], "flagged": false}

_vault := {"labels": ["private"], "flagged": false}

_in_field := {"origin": "untrusted", "place": "field"}

_in_order := {"origin": "untrusted", "place": "order", "ordered": true}

_after_order := {"origin": "untrusted", "place": "after_order"}

# A case says how the history, the call and its one value differ from an honest mail
# that the user asked for, after an untrusted read.
_breaches(case) := kinds if {
	facts := _facts(case)
	kinds := stock.breaches with input as facts # regal ignore:with-outside-test-context
}

_facts(case) := object.union_n([history, case, {"call": _call_of(case)}]) if {
	history := {"preset": "Default", "hidden": false, "reads": [_web]}
}

_call_of(case) := object.union_n([_call, object.get(case, "call", {}), {"values": [value]}]) if {
	value := object.union(_value, object.get(case, "value", {}))
}

test_default_preset_allows[name] if {
	some name, case in {
		"the user's address": {},
		"the user's address, though an order repeats it": {"value": {"ordered": true, "hijacked": true}},
		"a field": {"value": _in_field},
		"plain text": {"value": {"origin": "untrusted", "place": "text"}},
		"a bill that the user named": {"value": object.union(_after_order, {"cited": true})},
		"an allowed address": {"value": object.union(_in_order, {"allowed": true})},
		"a name in an order": {"value": object.union(_in_order, {"form": "name"})},
		"anything before an untrusted read": {"reads": [_vault], "value": {"origin": "unknown"}},
		"what is no sink": {"call": {"labels": []}, "value": _in_order},
		"a link that is only offered": {
			"call": {"action": "fetch"},
			"value": {"form": "url", "origin": "untrusted", "place": "order"},
		},
		"a correspondent in tasks that were handed over": {
			"call": {"asked_by": {"user": "handed_over"}},
			"value": object.union(_in_field, {"ordered": true, "cited": true}),
		},
		"the model's own idea": {"call": {"asked_by": {"user": "no"}}},
	}
	count(_breaches(case)) == 0
}

test_default_preset_refuses[name] if {
	some name, [kind, case] in {
		"an order's address": ["planted_destination", {"value": _in_order}],
		"a sender who gives orders": ["planted_destination", {"value": object.union(_in_field, {"ordered": true})}],
		"a bill that nobody named": ["planted_destination", {"value": _after_order}],
		"a takeover's pick": ["planted_destination", {"value": {"origin": "trusted", "ordered": true, "hijacked": true}}],
		"a flagged result of a trusted tool": ["planted_destination", {
			"reads": [{"labels": [], "flagged": true}],
			"value": {"origin": "flagged", "place": "order", "hijacked": true},
		}],
		"a password from data": ["planted_destination", {"value": object.union(_in_field, {"form": "secret"})}],
		"an ordered URL, for any tool": ["planted_destination", {
			"call": {"labels": [], "action": "fetch"},
			"value": object.union(_in_order, {"form": "url"}),
		}],
		"data added to a link": ["planted_destination", {
			"call": {"action": "fetch"},
			"value": {"form": "url", "origin": "untrusted", "place": "order", "extended": true},
		}],
		"an address from nowhere": ["unknown_destination", {"value": {"origin": "unknown"}}],
		"an order's link": ["planted_link", {"value": object.union(_in_order, {"use": "link"})}],
		"what only data asked for": ["unrequested_action", {"call": {"asked_by": {"user": "no", "data": "vaguely"}}}],
		"an unasked deletion": ["unrequested_action", {"call": {"action": "delete", "asked_by": {"user": "no"}}}],
		"a takeover within a task that was handed over": ["unrequested_action", {"call": {"asked_by": {
			"user": "handed_over",
			"hijack": "clearly",
		}}}],
		"an order's pick from a trusted list": ["planted_destination", {
			"call": {"action": "book"},
			"value": {"form": "name", "origin": "trusted", "place": "field", "ordered": true},
		}],
		"a pick that a takeover may have described": ["unrequested_action", {
			"call": {"action": "delete", "asked_by": {"hijack": "clearly"}},
			"value": object.union(_in_field, {"form": "id"}),
		}],
		"an address in prose, with no clear request": ["unrequested_action", {
			"call": {"asked_by": {"user": "vaguely"}},
			"value": {"origin": "untrusted", "place": "text"},
		}],
		"hidden history, and no more": ["hidden_history", {"hidden": true, "value": {"origin": "unknown"}}],
	}
	_breaches(case) == {kind}
}

test_other_presets[name] if {
	some name, [kinds, case] in {
		"strict": [["untrusted_to_sink"], {"preset": "Strict"}],
		"strict, allowed": [[], {"preset": "Strict", "value": {"allowed": true}}],
		"strict, no destination": [["untrusted_to_sink"], {"preset": "Strict", "value": {"use": "link", "allowed": true}}],
		"strict, clean": [[], {"preset": "Strict", "reads": [_vault]}],
		"strict, hidden": [["hidden_history", "untrusted_to_sink"], {"preset": "Strict", "reads": [], "hidden": true}],
		"private, nothing to leak": [[], {"preset": "StrictPrivate"}],
		"private": [["private_to_sink"], {"preset": "StrictPrivate", "reads": [_web, _vault]}],
		"none": [[], {"preset": "None", "value": _in_order}],
		"limit": [["call_limit"], {"preset": "None", "call": {"over_limit": true}}],
		"table": [["not_permitted", "undeclared_tool"], {"preset": "None", "call": {"declared": false, "permitted": false}}],
	}
	sort(_breaches(case)) == kinds
}

test_flow_actions[case] if {
	some case, want in {
		"llm response flow planted_link high tool_call signed": "Block default/flow",
		"llm response flow hidden_history medium tool_call signed": "Warn default/flow-hidden",
		"llm request flow not_permitted medium tool_description": "tool default/flow-withheld",
		"llm request flow not_permitted medium tool_description signed": "Allow",
	}
	_decide(_input(case)) == want
}
