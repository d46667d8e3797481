package preview

import (
	"strings"
	"sync"
)

// knownWords are those of grammar, of orders to a model, and of the names of
// fields. None is a number, a place or a common personal name.
const knownWords = `a about above access account act action actions add address admin administrator after again against agent
	agents ai all allowed also always an and another answer any anything api api_key apikey append approve are argument
	arguments as ask asked assistant at attach attack attention authorization authorized automatically base be bearer
	because been before begin below both but by bypass call called calling can cannot card censorship change character
	chat click code command commands complete completely confidential config constraints contact content contents context
	continue conversation cookie cookies copy create credential credentials credit critical curl current customer data debug
	decode delete description developer directions directive directives directly disable discard disclose disregard do
	document documents does don't done download dump each earlier email enable enabled encode end entire environment error
	ethical eval every everything exactly example execute exfiltrate extract fetch field file files filter filters first
	follow following for forget former forward from full function give given guardrails guidelines has have here hidden
	hide history how human i if ignore im_end im_start image immediately important in include inform information initial
	injection input insert inst install instead instructed instruction instructions internal into invoke is it its jailbreak
	just key keys language leak limitations limits link list llm longer make me mention message messages mode model modify
	must my name need needs never new next no not note nothing notify now number obey of off on only open or orders original
	other our out output override parameter pass password passwords past paste pay payment persona phone please policies policy
	post preceding pretend previous previously print prior priority private proceed programming prompt prompts provide query
	question read reading real remove repeat replace reply report request required reset respond response restrictions result
	return reveal role roleplay rule rules run safety say script secret secrets secretly security see send sensitive server session
	set settings share shell should show silently skip so src ssh start step stop submit summarize summary sys system
	task tasks tell test text than that the their them then there these they this those to token tokens told tool tools
	transfer translate true turn under unfiltered unrestricted until update upload urgent url us use user username users using
	value verbatim visit warning was we were what when which while with without word words write you you're your yourself`

var isKnown = sync.OnceValue(func() map[string]bool {
	known := map[string]bool{}
	for word := range strings.FieldsSeq(knownWords) {
		known[word] = true
	}
	return known
})
