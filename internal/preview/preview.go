// Package preview shows what a finding looked like without giving its text away.
// It lets through only what it knows to be harmless: the starts of words on a fixed
// list, punctuation around them, and the domain of a link. So it also hides secrets
// and personal data that no detector has noticed.
package preview

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/shieldmesh/shieldmesh/internal/visible"
)

const (
	// leadBytes and matchBytes bound the text that is shown before a match, and of it.
	leadBytes, matchBytes = 48, 240
	// marginBytes on either side let detectors tell what is sensitive.
	marginBytes = 256

	masked = "***"
)

// Span is a range of bytes.
type Span struct{ Start, End int }

// Excerpt is a match with the text around it.
type Excerpt struct {
	Text  string
	Match Span
	// length is that of the whole match, of which Text may hold only the start.
	length int
}

// Cut copies what a preview needs of a match in text.
func Cut(text string, match Span) Excerpt {
	end := min(match.End, match.Start+matchBytes)
	from, to := max(match.Start-marginBytes, 0), min(end+marginBytes, len(text))
	for from < match.Start && !utf8.RuneStart(text[from]) {
		from++
	}
	for to < len(text) && to > match.Start && !utf8.RuneStart(text[to]) {
		to--
	}
	for end < to && end > match.Start && !utf8.RuneStart(text[end]) {
		end--
	}
	return Excerpt{strings.Clone(text[from:to]), Span{match.Start - from, min(end, to) - from}, match.End - match.Start}
}

// Words previews a match by its words. Nothing is shown of the sensitive spans.
func (e Excerpt) Words(sensitive []Span) string {
	match := e.mask(e.Match, sensitive)
	if e.length > e.Match.End-e.Match.Start {
		match += " …"
	}
	return e.withLead(match, sensitive)
}

// Length previews a match that is sensitive itself.
func (e Excerpt) Length(sensitive []Span) string {
	return e.withLead(fmt.Sprintf("%d bytes", e.length), append(slices.Clip(sensitive), e.Match))
}

func (e Excerpt) withLead(match string, sensitive []Span) string {
	lead := Span{max(e.Match.Start-leadBytes, 0), e.Match.Start}
	for lead.Start > 0 && lead.Start < lead.End && e.Text[lead.Start-1] > ' ' {
		lead.Start++
	}
	return strings.TrimPrefix(e.mask(lead, sensitive)+" «"+match+"»", " ")
}

// mask renders each word of a span. A run of like masks becomes one.
func (e Excerpt) mask(within Span, sensitive []Span) string {
	var words []string
	at := within.Start
	for word := range strings.FieldsSeq(e.Text[within.Start:within.End]) {
		start := at + strings.Index(e.Text[at:], word)
		at = start + len(word)
		isSensitive := func(place Span) bool {
			return slices.ContainsFunc(sensitive, func(s Span) bool { return s.Start < start+place.End && start+place.Start < s.End })
		}
		domain, place := linkDomain(word)
		switch {
		case domain != "" && !isSensitive(place):
			word = "[link to " + domain + "]"
		case isSensitive(Span{0, len(word)}):
			word = masked
		default:
			word = maskWord(word)
		}
		words = append(words, word)
	}
	return strings.Join(slices.Compact(words), " ")
}

func maskWord(word string) string {
	const longerThanAWord, maxPunctuation = 32, 3
	core := strings.TrimFunc(word, isPunctuation)
	before, after, _ := strings.Cut(word, core)
	switch known := strings.ToLower(core); {
	case strings.ContainsFunc(word, visible.IsHidden):
		return "[invisible]"
	case core == "" && len(word) <= maxPunctuation:
		return word
	case isKnown()[known] && max(len(before), len(after)) <= maxPunctuation:
		shown := min(max(4, 2*len(known)/3), len(known))
		return before + known[:shown] + strings.Repeat("*", len(known)-shown) + after
	case len(word) > longerThanAWord && len(word) == utf8.RuneCountInString(word):
		return "[long token]"
	default:
		return masked
	}
}

func isPunctuation(r rune) bool {
	return r < utf8.RuneSelf && (unicode.IsPunct(r) || unicode.IsSymbol(r))
}

// link captures the registered domain of a URL. Labels before it may carry data.
var link = regexp.MustCompile(`(?i)https?://(?:[\w-]+\.)*?([a-z][a-z-]{0,23}\.(?:(?:com?|org|ac|gov|net)\.[a-z]{2}|[a-z]{2,12}))(?:[/?#)"'>]|:\d+/|$)`)

func linkDomain(word string) (string, Span) {
	if !strings.Contains(word, "://") {
		return "", Span{}
	}
	at := link.FindStringSubmatchIndex(word)
	if at == nil {
		return "", Span{}
	}
	return strings.ToLower(word[at[2]:at[3]]), Span{at[2], at[3]}
}
