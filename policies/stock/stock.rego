# METADATA
# title: Stock behaviour
# description: |
#   Gives each finding one action: that of the first rule of the policy that
#   matches it, or else the default. The input has phase, api and findings as in
#   input.schema.json, and the policy's rules as rules.rego describes them.
#
#   The filter asks about one finding at a time, and remembers the answer. So a
#   finding has no score or count here, and a tool only if a rule matches on tools.
package stock

# METADATA
# description: One order for each finding that is not allowed.
# entrypoint: true
orders contains {"finding": f.id, "outcome": outcome, "reason": _reason(f)} if {
	some f in input.findings
	outcome := _outcome(f)
	outcome.action != "Allow"
}

# An outcome has a rule and an action and, if that is Redact, a scope.
_outcome(f) := outcome if {
	input.rules
	outcome := _rule_outcome(f)
} else := {"rule": "default/low", "action": "Allow"} if {
	f.severity == "low"
	f.type != "pii"
} else := outcome if {
	outcome := _default(f.type, f)
} else := {"rule": "default/other", "action": "Warn"}
