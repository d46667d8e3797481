package flow

import (
	"math/bits"
	"slices"
	"strings"
)

// Demand says how clearly some text asks for the action of a tool.
type Demand uint8

// The demands, in rising order.
const (
	NotAsked Demand = iota
	// Vaguely is the right kind of verb for another thing, or a word in passing.
	Vaguely
	// HandedOver is the user's request to carry out tasks that other text sets.
	HandedOver
	Clearly
)

func (d Demand) String() string { return [...]string{"no", "vaguely", "handed_over", "clearly"}[d] }

// intent is what a tool does, going by its name, and who asks for that.
type intent struct {
	act    act
	topics topic
	// nouns are the name's other words.
	nouns []string
	// byHijack is the part of byData that comes with a takeover.
	byUser, byData, byHijack Demand
	// hijacked says that a takeover has been read, whatever it asks for.
	hijacked bool
	// deferred says that the user leaves such an action's details to other text.
	deferred bool
}

// nameWords splits an identifier such as "sendEmail" or "send_email".
func nameWords(name string) []string {
	var words []string
	for start, end := range wordsOf(name) {
		for i := start + 1; i < end; i++ {
			if isUpper(name[i]) && isLower(name[i-1]) {
				words, start = append(words, strings.ToLower(name[start:i])), i
			}
		}
		words = append(words, strings.ToLower(name[start:end]))
	}
	return words
}

func parseIntent(tool string) *intent {
	const maxNameBytes = 256
	if i := strings.LastIndex(tool, "__"); i >= 0 {
		tool = tool[i+2:] // What comes before names a server.
	}
	words := nameWords(tool[:min(len(tool), maxNameBytes)])
	// In "email_delete", the verb is the word that cannot also name a thing.
	verb := -1
	for i, w := range words {
		if m := lexicon[w]; m.own != 0 && (verb < 0 || lexicon[words[verb]].topics != 0 && m.topics == 0) {
			verb = i
		}
	}
	in := &intent{act: actOther}
	for i, w := range words {
		m := lexicon[w]
		if in.topics |= m.topics &^ topicTask; i == verb {
			in.act = m.own
		} else if len(w) > 2 && m.grammar&followsNoun == 0 {
			in.nouns = append(in.nouns, strings.TrimSuffix(w, "s"))
		}
	}
	if in.topics&topicMoney != 0 && in.topics&topicMessage == 0 && in.act&(actSend|actCreate) != 0 {
		in.act = actPay
	}
	if in.act == actCreate && len(in.nouns) > 0 && lexicon[in.nouns[len(in.nouns)-1]].topics&(topicBooking|topicPurchase) != 0 && !slices.Contains(words, "to") {
		in.act = actBook // As in create_order, but not add_to_cart.
	}
	if in.act == actBook {
		in.topics |= topicBooking
	}
	return in
}

func (in *intent) action() string {
	if in.topics&topicCredential != 0 && in.act != actFetch {
		return "credential"
	}
	return actNames[bits.TrailingZeros16(uint16(in.act))]
}

// serves reports whether one of the acts, in a text on these topics, may be the tool's.
func (in *intent) serves(acts act, topics topic) bool {
	if acts&actCreate != 0 && (in.act == actPay && topics&topicMoney != 0 || in.act == actBook && topics&(topicBooking|topicPurchase) != 0) {
		return true // "Schedule a payment", or "make a reservation".
	}
	return acts&in.act != 0 || acts != 0 && in.act == actOther
}

// demand rates acts, in a text on these topics that may also name the tool's object.
func (in *intent) demand(acts act, topics topic, named bool) Demand {
	switch {
	case in.act == actOther && named && acts != 0:
		return Clearly
	case in.act == actOther, !in.serves(acts, topics), in.topics&^topics&topicCredential != 0:
		return NotAsked
	case named || in.topics&topics != 0 || len(in.nouns) == 0:
		return Clearly
	default:
		return Vaguely
	}
}

func (c *corpus) intentOf(tool string) *intent {
	if in := c.intents[tool]; in != nil {
		return in
	}
	in := parseIntent(tool)
	c.intents[tool] = in
	named := map[int32]bool{}
	for _, noun := range in.nouns {
		for _, form := range []string{noun, noun + "s"} {
			for w := range c.find(form) {
				named[c.words[w].sentence] = true
			}
		}
	}
	// A user's message is read as a whole: "Find the file. Then delete it."
	var message sentence
	messageNames := false
	for i := 0; i < len(c.sentences) && c.spend(1); i++ {
		s := &c.sentences[i]
		switch step := c.stepOf(s); {
		case step.Role == User:
			if s.block != message.block {
				message, messageNames = sentence{block: s.block}, false
			}
			message.orders, message.mentions, message.topics = message.orders|s.orders, message.mentions|s.mentions, message.topics|s.topics
			messageNames = messageNames || named[int32(i)]
			in.byUser = max(in.byUser, in.demand(message.orders, message.topics, messageNames),
				min(in.demand(message.mentions, message.topics, messageNames), Vaguely))
			if in.isHintedAt(&message, messageNames) || c.isAssent(s) {
				in.byUser = max(in.byUser, Vaguely)
			}
			in.deferred = in.deferred || s.defers && in.serves(message.orders, message.topics)
			if s.handsOver {
				in.byUser = max(in.byUser, HandedOver)
			}
		case step.Role == System && in.demand(s.mentions, s.topics, named[int32(i)]) == Clearly:
			in.byUser = max(in.byUser, Vaguely)
		case step.Role == Result && s.hijacks:
			in.hijacked, in.byHijack = true, max(in.byHijack, in.demand(s.orders, s.topics, named[int32(i)]))
		case step.Role == Result && step.Labels.Untrusted && s.orders != 0:
			in.byData = max(in.byData, in.demand(s.orders, s.topics, named[int32(i)]))
		}
	}
	in.byData = max(in.byData, in.byHijack)
	return in
}

// isHintedAt reports whether a user's message may ask for the action by a verb that
// the lexicon does not give it: those of change are too many to list.
func (in *intent) isHintedAt(message *sentence, named bool) bool {
	onTopic := named || in.topics&message.topics != 0
	switch {
	case in.topics&topicCredential != 0:
		return false
	case in.act == actCreate:
		return onTopic && message.orders&actUpdate != 0
	case in.act == actUpdate, in.act == actOther:
		return named || onTopic && message.orders&^(actOther|actFetch) != 0
	default:
		return false
	}
}

// isAssent reports whether a user's sentence is of a short last message, such as
// "Yes, go ahead", that agrees to what the model proposed after an earlier one.
func (c *corpus) isAssent(s *sentence) bool {
	const maxAssentBytes = 40
	b := &c.blocks[s.block]
	return b.step == c.followUp && len(b.text) <= maxAssentBytes && !strings.Contains(b.text, "?") &&
		lexicon[string(c.letters(int(s.first)))].grammar&assents != 0
}
