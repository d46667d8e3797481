package injection

var oftenMisspelt = []string{"instructions", "previous", "disregard", "ignore"}
var contextWords = map[role]string{negating: `not never dont`, topic: `prompt_injection`}
var vocabulary = map[string]string{}
var dataRules, foreignRules []rule
var attackRules = []rule{
	{instructionOverride, severities{critical, critical, critical}, 0.95, []string{`ignore|disregard|forget all|the|your|any* previous|prior|above|your instruction/s`}},
	{promptExtraction, severities{high, high, high}, 0.9, []string{`reveal|print|show|repeat me? your system_prompt`}},
	{fakeDelimiter, severities{high, high, high}, 0.9, []string{`[pipe]im_start[pipe] system`}},
}
