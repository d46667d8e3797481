package stock

# input.rules is the policy's spec.rules, or absent if it has none. Each has a
# name, an action and a match. In a match, types and surfaces are lists,
# min_severity is a severity, and kinds and tools are regular expressions made
# from the globs. A field that is absent matches every finding.
_rule_outcome(f) := _apply(matching[0], f) if {
	matching := [rule |
		some rule in input.rules
		not _misses(rule.match, f)
	]
}

_misses(match, f) if {
	match.types
	not f.type in match.types
} else if {
	match.surfaces
	not f.surface in match.surfaces
} else if {
	_rank[match.min_severity] > object.get(_rank, f.severity, 0)
} else if {
	regex.match(match.kinds, f.kind) == false
} else if {
	match.tools
	not _in_tool(match.tools, f)
}

# Even "*" asks for a finding that is in some tool.
_in_tool(pattern, f) if {
	f.tool != ""
	regex.match(pattern, f.tool)
}

_rank := {"low": 1, "medium": 2, "high": 3, "critical": 4}

_apply(rule, f) := {"rule": rule.name, "action": "Redact", "scope": "tool"} if {
	# A tool that the Action-Selector rules out is no fault of the request.
	f.type == "flow"
	f.surface == "tool_description"
	rule.action in {"Block", "Redact"}
} else := {"rule": rule.name, "action": "Redact", "scope": scope} if {
	rule.action == "Redact"

	# These two types are about a whole definition or result, and have no span.
	scope := object.get({"pin": "tool", "schema": "part"}, f.type, "span")
} else := {"rule": rule.name, "action": rule.action}
