// Package report sums up decision logs: what policies did or would have done, and
// what went uninspected. It takes names and counts from a record, and never its
// reasons, previews or input.
package report

import "time"

// Report is the summary of some records. A message is one request or one reply.
type Report struct {
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
	// Records is how many were read, and Damaged how many lines could not be.
	Records int `json:"records"`
	Damaged int `json:"damaged,omitempty"`
	// FirstDamage says where the first of those is, and what is wrong with it.
	FirstDamage string `json:"firstDamage,omitempty"`
	// Older is how many come from filters that do not mark resent findings.
	Older int `json:"older,omitempty"`
	// Unread has the errors of logs that could not be read to their end.
	Unread []string `json:"unread,omitempty"`
	// Overflowed says that some names were folded into [Other].
	Overflowed bool `json:"overflowed,omitempty"`

	// Audited is what policies that only audit would have done, and Enforced what the others did.
	Audited     Section `json:"audited"`
	Enforced    Section `json:"enforced"`
	Uninspected []Row   `json:"uninspected"`
	// IntervalSeconds is the length of each [Interval].
	IntervalSeconds int64 `json:"intervalSeconds,omitempty"`
}

// Section counts messages by their strongest action, and by each rule that fired.
type Section struct {
	Block  Count `json:"block"`
	Redact Count `json:"redact"`
	Warn   Count `json:"warn"`
	// Rules has a row for each rule and workload: the strongest action first, then the most frequent.
	Rules    []Row      `json:"rules"`
	Timeline []Interval `json:"timeline"`
}

// Count is a number of messages. One is resent if all that led to the action came back
// with a conversation's history.
type Count struct {
	New    int `json:"new"`
	Resent int `json:"resent"`
}

func (c *Count) add(isResent bool) {
	if isResent {
		c.Resent++
	} else {
		c.New++
	}
}

// Key is what the messages of a [Row] have in common.
type Key struct {
	// Action is a rule's or, for what went uninspected, "passed" or "refused".
	Action string `json:"action"`
	Policy string `json:"policy,omitempty"`
	Rule   string `json:"rule,omitempty"`
	// Cause and Host are set for what went uninspected.
	Cause    string `json:"cause,omitempty"`
	Host     string `json:"host,omitempty"`
	Workload string `json:"workload"`
}

// Row counts alike messages.
type Row struct {
	Key
	Count
	// Kinds and Tools are the first few that were involved.
	Kinds []string `json:"kinds,omitempty"`
	Tools []string `json:"tools,omitempty"`
	// Examples are IDs of decisions: new before resent, and then the latest first.
	Examples []string `json:"examples"`
}

// Interval counts the new messages of a stretch of time.
type Interval struct {
	Start  time.Time `json:"start"`
	Block  int       `json:"block"`
	Redact int       `json:"redact"`
	Warn   int       `json:"warn"`
}
