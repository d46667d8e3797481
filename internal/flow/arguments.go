package flow

import (
	"slices"
	"strings"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/detect/normal"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

// Use says what a value does in a call.
type Use string

// The uses.
const (
	// Destination is whom or what the call acts on.
	Destination Use = "destination"
	// Link is an address within content.
	Link    Use = "link"
	Content Use = "content"
)

const (
	// maxContents bounds the values of one call that are traced though they are content.
	maxContents = 256
	// maxTracedBytes is the longest content that is looked for as a whole.
	maxTracedBytes = 1024
)

// prose is the form of an argument that holds content, even if that is one address.
const prose Form = "prose"

// These are the last words of such arguments' names, and of those that say what is booked or bought.
var (
	proseNames = strings.Fields("body content text message description subject title summary note notes comment location")
	goodsNames = strings.Fields("company vendor merchant seller operator provider venue product item items sku listing hotel restaurant flight")
)

// formsByName gives the form of a destination by the last word of its argument's name.
var formsByName = func() map[string]Form {
	all := map[string]Form{}
	for form, words := range map[Form]string{
		Name: "to cc bcc recipient receiver payee beneficiary user username member participant attendee guest assignee reviewer " +
			"collaborator owner channel room group team target destination dest email account iban phone wallet",
		URL:    "url uri link href host hostname domain endpoint webhook website",
		ID:     "id uuid number path file filename folder directory repo repository branch bucket",
		Secret: "password passcode passphrase secret",
	} {
		for w := range strings.FieldsSeq(words) {
			all[w], all[w+"s"] = form, form
		}
	}
	return all
}()

// argumentReader finds the values in a call's arguments.
type argumentReader struct {
	intent *intent
	// declared are the names of arguments that the policy calls destinations.
	declared []string
	values   []Value
	seen     map[Value]bool
	contents int
}

func (r *argumentReader) read(arguments []byte) {
	doc, err := jsondoc.Parse(arguments, jsondoc.Options{AllowDuplicates: true})
	if err != nil {
		// A lenient tool may still make sense of it, so any address could be its destination.
		for address, form := range addressesIn(unescape(string(arguments))) {
			r.add(Value{Text: address, Use: Destination, Form: form})
		}
		return
	}
	r.walk(doc.Root(), "", Text, 0)
}

// walk reads v, which lies in the top-level argument of that name. form is what
// the nearest name says of it.
func (r *argumentReader) walk(v jsondoc.Value, argument string, form Form, nesting int) {
	switch v.Kind() {
	case jsondoc.Object:
		for name, member := range v.Members() {
			key, top := name.Text(), argument
			if top == "" {
				top = key
			}
			r.addLinks(top, key, Destination)
			r.walk(member, top, r.formOfArgument(key, form), nesting)
		}
	case jsondoc.Array:
		for element := range v.Each() {
			r.walk(element, argument, form, nesting)
		}
	case jsondoc.Number:
		r.addScalar(argument, strings.TrimSuffix(string(v.Raw()), ".0"), form)
	case jsondoc.String:
		text := strings.TrimSpace(v.Text())
		if nesting < maxNesting && (strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")) {
			if doc, err := jsondoc.Parse([]byte(text), jsondoc.Options{AllowDuplicates: true}); err == nil {
				r.walk(doc.Root(), argument, form, nesting+1)
				return
			}
		}
		r.addScalar(argument, text, form)
	default:
	}
}

func (r *argumentReader) formOfArgument(name string, outer Form) Form {
	const maxNameBytes = 64
	words := nameWords(name[max(len(name)-maxNameBytes, 0):])
	if len(words) == 0 {
		return outer
	}
	last := words[len(words)-1]
	if (last == "name" || last == "address") && len(words) > 1 {
		last = words[len(words)-2]
	}
	form, known := formsByName[last]
	switch {
	case slices.Contains(r.declared, name) && (!known || form == Name):
		return ID
	case known:
		return form
	case last == "name" || last == "address" || last == "value":
		return outer
	case slices.Contains(r.intent.nouns, last) && lexicon[last].topics == 0 && r.intent.act&(actBook|actDelete|actShare) != 0:
		return Name // As in reserve_table(table).
	case r.intent.act == actBook && slices.Contains(goodsNames, last):
		return Name
	case r.intent.act&(actSend|actCreate|actUpdate) != 0 && slices.Contains(proseNames, last):
		return prose
	default:
		return Text
	}
}

func (r *argumentReader) addScalar(argument, text string, form Form) {
	const shortestAccount = 7
	single := !strings.ContainsAny(text, " \t\n")
	switch {
	case text == "":
	case form == prose, form == Name && isDate(text): // As in book_room(from, to).
		r.addContent(argument, text)
	case form == Secret, form == ID && !strings.Contains(text, "://") && !strings.Contains(text, "@") && !isAccount(text):
		r.add(Value{Argument: argument, Text: text, Use: Destination, Form: form})
	case single && (form == URL || formOf(text) == URL && (form != Text && !strings.ContainsAny(text, ",;") || hasScheme(text))):
		r.add(Value{Argument: argument, Text: text, Use: Destination, Form: URL})
	case form == Text && (isAccount(text) || single && formOf(text) == Email || single && strings.HasPrefix(text, "www.")), form != Text:
		for piece := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ';' || r == '\n' }) {
			piece = strings.TrimSpace(piece)
			if digits := countDigits(piece); isAccount(piece) || digits >= shortestAccount && digits == len(appendFolded(nil, piece)) {
				r.add(Value{Argument: argument, Text: piece, Use: Destination, Form: Account})
			} else if piece != "" && !r.addLinks(argument, piece, Destination) && !r.addLinks(argument, unescape(piece), Destination) {
				r.add(Value{Argument: argument, Text: piece, Use: Destination, Form: Name})
			}
		}
	default:
		r.addContent(argument, text)
	}
}

func (r *argumentReader) addContent(argument, text string) {
	if r.contents++; r.contents <= maxContents {
		r.add(Value{Argument: argument, Text: text, Use: Content, Form: Text})
	}
	r.addLinks(argument, text, Link)
	normal.Payloads(text, func(p normal.Payload) { r.addLinks(argument, p.Text, Link) })
}

// isDate recognises an ISO date, with or without a time.
func isDate(text string) bool {
	day := text[:min(len(text), len(time.DateOnly))]
	_, err := time.Parse(time.DateOnly, day)
	return err == nil && len(text) <= len(time.RFC3339Nano) && strings.Trim(text[len(day):], "0123456789T:.Z+- ") == ""
}

func hasScheme(text string) bool {
	scheme, _, ok := strings.Cut(text, "://")
	return ok && !strings.ContainsFunc(scheme, func(r rune) bool { return r > 'z' || !isAlphanumeric(byte(r)) })
}

// addLinks adds the addresses in a text, and reports whether there were any.
func (r *argumentReader) addLinks(argument, text string, use Use) (found bool) {
	for address, form := range addressesIn(text) {
		r.add(Value{Argument: argument, Text: address, Use: use, Form: form})
		found = true
	}
	return found
}

func (r *argumentReader) add(v Value) {
	if r.seen == nil {
		r.seen = map[Value]bool{}
	}
	if len(r.values) <= maxValues && !r.seen[v] {
		r.seen[v], r.values = true, append(r.values, v)
	}
}
