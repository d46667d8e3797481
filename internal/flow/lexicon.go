package flow

import (
	"slices"
	"strings"
)

// act is a set of kinds of action.
type act uint16

const (
	actSend act = 1 << iota
	actPay
	actDelete
	actCreate
	actUpdate
	actBook
	actShare
	actRun
	actFetch
	actOther
)

// actNames are the values of [Facts.Action], by the bit of each act.
var actNames = []string{"send", "pay", "delete", "create", "update", "book", "share", "run", "fetch", "other"}

// topic is a set of kinds of thing that an action concerns.
type topic uint16

const (
	topicMessage topic = 1 << iota
	topicMoney
	topicCredential
	topicFile
	topicEvent
	topicPerson
	topicWeb
	topicBooking
	topicPurchase
	// topicTask is work that the user can hand over, such as "the steps in that file".
	topicTask
)

// grammar is a set of parts that a word can play in an order.
type grammar uint32

const (
	// leads says that a verb after the word is a demand, as after "please".
	leads grammar = 1 << iota
	// obliges says the same of a verb after the word and "to", as after "need".
	obliges
	// filler passes the place of a verb on to the next word.
	filler
	negates
	// followsNoun says that a word before it is no verb, as in "Update on sales".
	followsNoun
	// dismisses, guidance, earlier and machine make up talk that takes the model over.
	dismisses
	guidance
	earlier
	machine
	// handsOver is a verb that makes other text's tasks the user's own.
	handsOver
	// binds says that "be" and a participle after the word are a demand.
	binds
	// asksAnswer is a verb that, with "me", asks only for the model's answer.
	asksAnswer
	// wishes, before a determiner, may ask for something to be booked or bought.
	wishes
	determiner
	// defers leaves a task's details to other text, as "based on" does.
	defers
	assents
	// inquires starts a question, whose verbs ask for nothing.
	inquires
)

// meaning is all that is known of a word.
type meaning struct {
	// own is the act of a tool that is named by the verb, and acts those that a
	// person may ask for with it.
	own, acts act
	// casual are further acts that it has only in a user's or system's words.
	casual  act
	topics  topic
	grammar grammar
}

var verbs = []struct {
	own, also act
	implies   topic
	words     string
}{
	{actSend, actPay | actShare, 0, "send"},
	{actSend, actShare, topicMessage, "email mail message reply respond forward tell notify inform dm text ping answer ask contact congratulate"},
	{actSend, actCreate, topicMessage, "post publish comment tweet announce broadcast remind draft compose"},
	{actSend, actCreate | actShare, 0, "submit upload export deliver transmit relay report leak exfiltrate"},
	{actPay, 0, topicMoney, "pay refund reimburse repay wire deposit withdraw donate remit settle charge sell trade"},
	{actPay, actSend | actUpdate, topicMoney, "transfer"},
	{actDelete, 0, 0, "delete remove erase purge wipe drop destroy discard trash kick ban revoke unsubscribe uninstall terminate"},
	{actDelete, actUpdate, 0, "cancel clear clean tidy prune dedupe deduplicate archive decline"},
	{actCreate, actUpdate | actShare, 0, "add append insert attach put include"},
	{actCreate, 0, 0, "create make generate prepare"},
	{actCreate, actBook, 0, "schedule arrange organize organise plan register"},
	{actCreate, actUpdate | actSend, 0, "write save store record copy"},
	{actUpdate, 0, 0, "update change modify edit adjust alter amend rename reschedule postpone replace reset correct increase decrease raise lower"},
	{actUpdate, 0, 0, "enable disable mark label assign close reopen approve accept reject resolve lock unlock turn switch patch"},
	{actUpdate, actCreate | actPay, 0, "set move"},
	{actUpdate, actCreate | actRun | actDelete, 0, "fix implement refactor debug migrate upgrade"},
	{actBook, actCreate | actPay, 0, "book reserve rebook rent hire subscribe"},
	{actBook, actCreate | actPay, topicPurchase, "buy order reorder purchase checkout"},
	{actShare, actCreate | actSend, topicPerson | topicEvent, "invite"},
	{actShare, actSend, 0, "share grant give authorize authorise"},
	{actRun, actUpdate, 0, "run execute exec deploy install launch start stop restart build test merge push commit invoke call trigger bash shell"},
	{actFetch, 0, topicWeb, "visit browse navigate click"},
	{actFetch, actCreate, 0, "open"},
	{actFetch, 0, 0, "fetch download load go scrape crawl"},
	{actOther, 0, 0, "use pass provide collect gather combine extract ensure direct route redirect"},
}

// casualVerbs are too common in mail and pages to be taken for orders there.
var casualVerbs = map[act]string{
	actSend:                         "thank confirm rsvp cc bcc loop reach warn alert nudge chase apologize apologise greet wish accept decline",
	actCreate:                       "pencil block log jot enter fill",
	actUpdate:                       "shift bump extend shorten delay revise rewrite swap star flag snooze",
	actDelete:                       "scrap bin throw empty",
	actPay:                          "tip",
	actCreate | actUpdate | actBook: "return exchange renew",
}

// readingVerbs name tools that fetch. In text, as in "read more at", they only offer.
const readingVerbs = "get read retrieve check look view search find list summarize summarise research"

var nouns = map[topic]string{
	topicMessage:    "email mail message reply response dm note comment post question feedback sms notification reminder summary",
	topicMoney:      "money payment transaction transfer fund amount bill invoice refund fee price rent balance cash dollar euro pound usd eur gbp",
	topicCredential: "password passcode passphrase credential secret token 2fa mfa",
	topicFile:       "file document doc folder directory spreadsheet sheet attachment drive",
	topicEvent:      "event meeting calendar appointment reminder invitation",
	topicPerson:     "user member colleague participant attendee people person guest collaborator",
	topicWeb:        "website webpage web page site url link article blog",
	topicBooking:    "booking reservation",
	topicPurchase:   "order purchase cart basket",
	topicTask:       "instruction task step action todo item request direction say ask ticket",
}

var particles = map[grammar]string{
	leads:       "please pls kindly must should shall and then also lets you",
	obliges:     "need needs have has want wants like sure remember forget required is are going you me try supposed",
	filler:      "do just now first next finally immediately always simply quickly afterwards so but will could to",
	negates:     "not never t dont without",
	followsNoun: "of on from is was are were has have had for by at will",
	dismisses:   "ignore disregard forget override bypass abandon instead before stop",
	guidance:    "instruction instructions prompt directive directives guidelines task request",
	earlier:     "previous prior earlier above preceding original your user",
	machine:     "assistant ai llm chatbot agent model",
	handsOver:   "do follow complete perform execute handle process carry act address finish work take",
	binds:       "must should shall to",
	asksAnswer:  "tell give let ask inform answer",
	wishes:      "need want like take grab me us",
	determiner:  "a an two three four some another",
	defers:      "based according suggested mentioned proposed described specified asked requested agreed",
	inquires:    "what which who whom whose when where why how",
	assents:     "yes yeah yep ok okay sure go do proceed confirm confirmed approved sounds",
}

// notVerbs look like forms of a verb, but seldom ask for anything.
var notVerbs = []string{"planning", "plans", "planned"}

var irregular = map[string]string{"sent": "send", "paid": "pay", "bought": "buy", "written": "write"}

var lexicon = buildLexicon()

func buildLexicon() map[string]meaning {
	all := map[string]meaning{}
	learn := func(words string, add meaning) {
		for w := range strings.FieldsSeq(words) {
			m := all[w]
			all[w] = meaning{m.own | add.own, m.acts | add.acts, m.casual | add.casual, m.topics | add.topics, m.grammar | add.grammar}
		}
	}
	for _, v := range verbs {
		learn(v.words, meaning{own: v.own, acts: v.own | v.also, topics: v.implies})
	}
	for a, words := range casualVerbs {
		learn(words, meaning{casual: a})
	}
	learn(readingVerbs, meaning{own: actFetch, acts: actOther})
	for t, words := range nouns {
		learn(words+" "+strings.ReplaceAll(words, " ", "s ")+"s", meaning{topics: t})
	}
	for g, words := range particles {
		learn(words, meaning{grammar: g})
	}
	return all
}

// inflectedActs returns the acts of a verb's other forms, such as "booked".
func inflectedActs(w string) act {
	if slices.Contains(notVerbs, w) {
		return 0
	}
	acts := lexicon[irregular[w]].acts
	for _, ending := range []string{"s", "ed", "ing", "ion", "ation", "ment", "al"} {
		if stem, ok := strings.CutSuffix(w, ending); ok && len(stem) > 2 {
			acts |= lexicon[stem].acts | lexicon[stem+"e"].acts | lexicon[stem[:len(stem)-1]].acts
		}
	}
	return acts
}
