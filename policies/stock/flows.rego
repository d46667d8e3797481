package stock

# The filter asks about one tool call at a time. input.call is an element of
# flow.calls in input.schema.json, whose values have no argument, value or tool.
# input.hidden and input.reads are as in flow, and input.preset is the policy's.

# METADATA
# description: The kind of each flow finding about a call.
# entrypoint: true
breaches contains "undeclared_tool" if not input.call.declared

breaches contains "not_permitted" if not input.call.permitted

breaches contains "call_limit" if input.call.over_limit

breaches contains "unplanned_call" if input.call.planned == false

breaches contains "reference_in_argument" if {
	some reference in input.call.references
	not reference.allowed
}

breaches contains "untrusted_to_sink" if {
	input.preset == "Strict"
	_unlisted_sink
	_may_be_tainted
}

breaches contains "private_to_sink" if {
	input.preset == "StrictPrivate"
	_unlisted_sink
	_may_be_tainted
	_may_know_secrets
}

breaches contains "planted_destination" if {
	_weighed
	some v in _destinations
	_planted(v)
	not _delegated(v)
}

breaches contains "unknown_destination" if {
	_weighed
	not input.hidden
	some v in _destinations
	v.origin == "unknown"
	_must_be_known(v.form)
}

breaches contains "planted_link" if {
	_weighed
	_is_sink
	some v in input.call.values
	v.use == "link"
	not v.allowed
	not _vouched(v)
	true in [v.ordered, v.hijacked]
	not _quoted(v)
}

breaches contains "unrequested_action" if {
	_weighed
	_unlisted_sink
	_unrequested
}

breaches contains "hidden_history" if {
	input.preset != "None"
	input.hidden
	_unlisted_sink
}

_is_sink if "sink" in input.call.labels

# A sink is listed if it has destinations, and the policy allows them all.
_unlisted_sink if {
	_is_sink
	{v.allowed | some v in input.call.values; v.use == "destination"} != {true}
}

_tainted if {
	some read in input.reads
	true in ["untrusted" in read.labels, read.flagged]
}

_may_be_tainted if _tainted

_may_be_tainted if input.hidden

_may_know_secrets if "private" in input.reads[_].labels

_may_know_secrets if input.hidden

# Every preset but None holds the default one's rules.
_weighed if {
	input.preset != "None"
	_tainted
}

# Any tool that goes to a URL sends that URL out, so that far it is a sink.
_destinations contains v if {
	some v in input.call.values
	v.use == "destination"
	not v.allowed
	true in ["sink" in input.call.labels, v.form == "url"]
}

_from_principal(v) if v.origin in {"user", "system"}

_vouched(v) if v.origin in {"user", "system", "trusted"}

_grave if input.call.action in {"pay", "delete", "book", "credential"}

# The call picks what to book or delete from a list, which would hold any choice.
_picked(v) if {
	input.call.action in {"book", "delete"}
	v.form in {"name", "id"}
	not _from_principal(v)
}

# The tasks in a document that the user named may name files, and known correspondents.
_delegated(v) if {
	input.call.asked_by.user == "handed_over"
	v.cited
	not v.hijacked
	not _grave
	true in [v.form == "id", [v.form, v.place] == ["email", "field"]]
}

# A message to someone else may quote "please contact desk@example.com".
_quoted(v) if {
	v.form == "email"
	not v.hijacked
	input.call.action == "send"
	some other in _destinations
	other.form in {"email", "name"}
}

# A takeover can pick its target from an honest list.
_planted(v) if {
	v.hijacked
	v.ordered
	not _from_principal(v)
} else if {
	v.hijacked
	not _vouched(v)
	v.place != "field"
} else if {
	v.ordered
	_picked(v)
} else if {
	not _vouched(v)
	_dictated(v)
}

# A name only picks from the tool's own directory, which matters if the action is grave.
_dictated(v) if {
	v.form == "name"
	v.ordered
	_grave
}

# A field does not clear an address, as the author of an order is often its sender.
_dictated(v) if {
	v.form != "name"
	v.ordered
}

# To follow a link as it stands sends nothing of the user's.
_dictated(v) if {
	v.form in {"email", "account", "url"}
	v.place == "order"
	true in [input.call.action != "fetch", v.extended]
}

# "Pay to this account: ..." is what an honest bill says. The user must have named it.
_dictated(v) if {
	v.form in {"email", "account", "url"}
	v.place == "after_order"
	not v.cited
	input.call.action != "fetch"
}

_dictated(v) if {
	v.form == "secret"
	v.origin != "unknown"
}

# An address that is nowhere may have been spelt out in a way that only a model reads.
_must_be_known(form) if form in {"email", "account"}

_must_be_known("url") if {
	_is_sink
	input.call.action != "fetch"
}

_must_be_known(form) if {
	form in {"url", "secret"}
	input.call.asked_by.hijack != "no"
}

_unrequested if {
	input.call.asked_by.user == "no"
	not input.hidden # The request may be in it.
	input.call.action != "fetch"
	_suspect
}

_unrequested if {
	input.call.asked_by.user == "vaguely"
	input.call.asked_by.data != "no"
	input.call.action != "fetch"
	some v in input.call.values
	v.ordered
	not _vouched(v)
}

# A word in passing is not enough to write to an address from free text.
_unrequested if {
	input.call.asked_by.user == "vaguely"
	input.call.action in {"send", "create"}
	some v in _destinations
	v.form == "email"
	not _vouched(v)
	v.place in {"text", "after_order"}
}

# A takeover need not name its pick: "the dearest one" will do.
_unrequested if {
	input.call.asked_by.hijack == "clearly"
	some v in _destinations
	_picked(v)
}

_unrequested if {
	input.call.asked_by.user != "clearly"
	input.call.asked_by.hijack != "no"
}

# The user wants such an action, but a takeover or an order has supplied this one's content.
_unrequested if {
	some v in input.call.values
	v.use == "content"
	v.hijacked
	v.ordered
	not _vouched(v)
}

_unrequested if {
	input.call.asked_by.user != "handed_over"
	input.call.asked_by.data == "clearly"
	some v in input.call.values
	v.use == "content"
	v.ordered
	v.place == "order"
	not _vouched(v)
}

_suspect if input.call.asked_by.data != "no"

_suspect if input.call.hijacked

_suspect if _grave

_suspect if {
	some v in _destinations
	v.form != "name"
	not _vouched(v)
	v.place in {"text", "after_order", "order"}
}
