package flow

import (
	"slices"
	"strings"
	"unicode"
)

const (
	// shortValue is the longest value that is likely to be in an order by chance.
	shortValue   = 4
	shortestName = 3
)

var (
	originOrder = []Origin{FromUser, FromSystem, FromTrusted, FromUntrusted, FromFlagged, FromUnknown}
	placeOrder  = []Place{InField, InText, AfterOrder, InOrder, ""}
)

// sighting is one occurrence of a value in the conversation.
type sighting struct {
	origin Origin
	place  Place
	step   int32
}

func (s sighting) rank() int {
	return slices.Index(originOrder, s.origin)*len(placeOrder) + slices.Index(placeOrder, s.place)
}

// trace fills in where v came from. A value is vouched for only where it is written
// exactly, or a look-alike of the user's address would pass for it. Any spelling
// will do to find it in an order.
func (c *corpus) trace(v *Value, in *intent) {
	best := sighting{origin: FromUnknown}
	for i, spelling := range spellings(v.Text, v.Form) {
		if best.origin != FromUnknown || v.Use == Content && len(spelling) > maxTracedBytes {
			break
		}
		best = c.bestSighting(v, unescape(spelling), in)
		v.Extended = i > 0 && best.origin != FromUnknown
	}
	if v.Origin, v.Place = best.origin, best.place; best.place != "" {
		v.Tool, v.Cited = c.steps[best.step].Tool, c.isCited(best.step)
	}
	if v.Ordered && !v.Hijacked && v.Form == Email && v.Place == InField && c.userNamedOwner(v.Text) {
		v.Ordered = false // A correspondent may well spell out their own address.
	}
}

func (c *corpus) bestSighting(v *Value, text string, in *intent) sighting {
	best := sighting{origin: FromUnknown}
	want := canonical(text, v.Form)
	// Once the model has passed a value to a tool, results may merely echo it.
	echoed := false
	isShort := len(want) <= shortValue && v.Form != Name
	for first, last := range c.find(text) {
		s := c.sentenceOf(first)
		b, step := &c.blocks[s.block], c.stepOf(s)
		start, end := int(c.words[first].start), int(c.words[last].end)
		c.spend(end - start)
		exact := !b.encoded && canonical(b.text[start:end], v.Form) == want && standsAlone(b.text, start, end, v.Form)
		seen := sighting{origin: FromUnknown, step: b.step}
		switch {
		case step.Role == Call:
			echoed = true
		case step.Role == Result && (s.hijacks || step.Labels.Untrusted && c.isPartOfOrder(v, first, in)):
			if isShort && !c.isIntroduced(first, in) {
				continue
			}
			v.Hijacked = v.Hijacked || s.hijacks
			v.Ordered = v.Ordered || s.hijacks && in.serves(s.orders|s.recent, s.topics) ||
				in.serves(s.orders, s.topics) && (v.Use != Link || in.serves(c.actsBefore(first), s.topics))
			if seen.origin, seen.place = FromUntrusted, InOrder; s.flagged {
				seen.origin = FromFlagged
			}
		case !exact:
		case step.Role == User:
			seen.origin = FromUser
		case step.Role == System:
			seen.origin = FromSystem
		case !echoed:
			seen.origin, seen.place = placeInResult(step, b.text, start, end)
			if step.Labels.Untrusted && in.serves(s.recent, s.topics) {
				seen.place = AfterOrder
			}
		}
		if seen.rank() < best.rank() {
			best = seen
		}
	}
	return best
}

// isPartOfOrder reports whether the value at word w is a detail of its sentence's
// order, and one that the user has not asked to be taken from there.
func (c *corpus) isPartOfOrder(v *Value, w int, in *intent) bool {
	switch s := c.sentenceOf(w); {
	case s.orders == 0, v.Use == Content && (in.deferred || w <= int(s.verb)): // The latter only quotes the order.
		return false
	case v.Form == Email && w < int(s.verb): // In "kim@example.com: prepare it", Kim is given the order.
		return w > int(s.first) && string(c.letters(w-1)) == "to"
	default:
		return true
	}
}

// actsBefore returns those of the words before w in its sentence. In "sign in at
// example.com and contact us", the link is not what is to be sent.
func (c *corpus) actsBefore(w int) (acts act) {
	const reach = 64
	from := int(c.sentenceOf(w).first)
	if w-from > reach || w < int(c.sentenceOf(w).verb) {
		return c.sentenceOf(w).orders
	}
	c.spend(int(c.words[w].folded - c.words[from].folded))
	for i := from; i < w; i++ {
		acts |= lexicon[string(c.letters(i))].acts | inflectedActs(string(c.letters(i)))
	}
	return acts
}

// userNamedOwner reports whether the user wrote, as a name, the word that an address starts with.
func (c *corpus) userNamedOwner(address string) bool {
	name := address[:max(strings.IndexAny(address, "@._-+"), 0)]
	for w := range c.find(name) {
		s := c.sentenceOf(w)
		if len(name) >= shortestName && c.stepOf(s).Role == User && w > int(s.first) && isUpper(c.blocks[s.block].text[c.words[w].start]) {
			return true
		}
	}
	return false
}

// isIntroduced reports whether the word at w is given as an identifier, as in "ID 7",
// "#7" or, for a tool that acts on files, "file 7".
func (c *corpus) isIntroduced(w int, in *intent) bool {
	s := c.sentenceOf(w)
	if w == int(s.first) {
		return false
	}
	before := string(c.letters(w - 1))
	c.spend(len(before))
	mark := lastVisible(c.blocks[s.block].text[:c.words[w].start])
	return formsByName[before] == ID || slices.Contains(in.nouns, before) || strings.IndexByte(`#'"=`, mark) >= 0
}

func placeInResult(step *Step, text string, start, end int) (Origin, Place) {
	origin := FromTrusted
	if step.Labels.Untrusted {
		origin = FromUntrusted
	}
	before := text[:start]
	for _, lead := range []string{"www.", "https://", "http://", "+", "#", "/"} {
		before = strings.TrimSuffix(before, lead)
	}
	if strings.IndexByte("\n:=,;<>[(|\"'-*", lastVisible(before)) >= 0 &&
		strings.IndexByte("\n,;<>])}|\"'", firstVisible(strings.TrimPrefix(text[end:], "/"))) >= 0 {
		return origin, InField
	}
	return origin, InText
}

// canonical drops from a value what does not change its meaning.
func canonical(text string, form Form) string {
	isLetter := func(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) }
	text = strings.ToLower(strings.TrimFunc(text, func(r rune) bool { return !isLetter(r) }))
	if form == Email || form == URL {
		return text
	}
	return strings.Map(func(r rune) rune {
		if isLetter(r) || (form == ID || form == Secret) && !unicode.IsSpace(r) {
			return r
		}
		return -1
	}, text)
}

// standsAlone reports whether text[start:end] is not just a piece of a longer
// address or number.
func standsAlone(text string, start, end int, form Form) bool {
	joiners := ".-_@+"
	switch form {
	case URL:
		const www = len("www.")
		if start >= www && strings.EqualFold(text[start-www:start], "www.") {
			start -= www
		}
	case ID:
		joiners = ".-:"
	case Name, Text:
		return true
	default:
	}
	joinedBefore := start > 1 && strings.IndexByte(joiners, text[start-1]) >= 0 && isAlphanumeric(text[start-2])
	joinedAfter := end+1 < len(text) && strings.IndexByte(joiners, text[end]) >= 0 && isAlphanumeric(text[end+1])
	// In "at bob@example.com.Then", a sentence has merely lost its space.
	return !joinedBefore && (!joinedAfter || text[end] == '.' && isUpper(text[end+1]))
}

// isCited reports whether the user named an argument of the call behind a result.
func (c *corpus) isCited(result int32) bool {
	cited, known := c.cited[result]
	if known {
		return cited
	}
	step := &c.steps[result]
	cited = step.Tool == "" && step.CallID == "" // The user attached it.
	for i := result - 1; i >= 0 && !cited && c.spend(1); i-- {
		call := &c.steps[i]
		if call.Role != Call || call.CallID != step.CallID || call.Tool != step.Tool {
			continue
		}
		r := argumentReader{intent: new(intent)}
		arguments := []byte(strings.Join(call.Texts, ""))
		c.spend(len(arguments) / 8)
		r.read(arguments)
		cited = slices.ContainsFunc(r.values, func(v Value) bool {
			return len(v.Text) >= shortestName && c.userWrote(spellings(v.Text, v.Form)[0])
		})
		break
	}
	c.cited[result] = cited
	return cited
}

func (c *corpus) userWrote(text string) bool {
	for first := range c.find(text) {
		if c.stepOf(c.sentenceOf(first)).Role == User {
			return true
		}
	}
	return false
}
