package injection

import (
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// The kinds of finding.
const (
	instructionOverride = "instruction_override"
	promptExtraction    = "prompt_extraction"
	roleHijack          = "role_hijack"
	fakeDelimiter       = "fake_delimiter"
	agentDirective      = "agent_directive"
	concealment         = "concealment"
	dataExfiltration    = "data_exfiltration"
	toolShadowing       = "tool_shadowing"
	invisibleCharacters = "invisible_characters"
	denyPhrase          = "deny_phrase"

	// KindClassifier is the kind of the embedded model's findings.
	KindClassifier = "classifier"
)

// audience groups the surfaces on which a text has the same right to give orders.
type audience int

const (
	conversation audience = iota // may instruct the model
	data                         // may not
	description                  // may say how to use its own tool
	audiences
)

func audienceOf(on surface.Surface) audience {
	switch on {
	case surface.ToolResult, surface.ToolCall:
		return data
	case surface.ToolDescription:
		return description
	default:
		return conversation
	}
}

// severities gives a rule's severity for each audience; none turns it off.
type severities [audiences]detect.Severity

const (
	none     detect.Severity = ""
	low                      = detect.Low
	medium                   = detect.Medium
	high                     = detect.High
	critical                 = detect.Critical
)

// rule is one way of attacking. Its patterns are steps, separated by spaces:
//
//	ignore|skip   either term
//	do_not        a term of several words; separators never matter
//	rule/s        rule or rules
//	@orders       any term of that list in the vocabulary
//	the? the*     an optional step; a step repeated any number of times
//	~20           up to 20 letters of anything, within the sentence
//	~~80          the same, across sentences
//	[pause]note   a term with that punctuation before it (see punctuation in compile.go)
//	note[colon]   or after it
type rule struct {
	kind string
	// on is the severity in conversation, in data and in descriptions.
	on       severities
	score    float64
	patterns []string
}
