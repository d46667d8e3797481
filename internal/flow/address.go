package flow

import (
	"iter"
	"net/netip"
	"strings"
	"unicode"

	"golang.org/x/net/publicsuffix"
)

// Form is what kind of value an argument holds.
type Form string

// The forms.
const (
	Email Form = "email"
	URL   Form = "url"
	// Account is the number of a bank account, a wallet or a telephone.
	Account Form = "account"
	// ID is an identifier or a path.
	ID Form = "id"
	// Secret is a password or a key that the call would set.
	Secret Form = "secret"
	// Name is that of a person, a channel or a place, which the tool looks up.
	Name Form = "name"
	Text Form = "text"
)

// addressesIn yields the mail addresses, URLs and account numbers in a text.
func addressesIn(text string) iter.Seq2[string, Form] {
	parts := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("<>\"'`()[]{},;|，。", r) }
	return func(yield func(string, Form) bool) {
		for token := range strings.FieldsFuncSeq(text, parts) {
			token = strings.TrimPrefix(strings.Trim(token, `.:!?*@\`), "mailto:")
			if form := formOf(token); form != Text && !yield(token, form) {
				return
			}
		}
	}
}

// formOf recognises an address by its look alone.
func formOf(token string) Form {
	at, slash := strings.IndexByte(token, '@'), strings.IndexByte(token, '/')
	switch {
	case strings.Contains(token, "://"):
		return URL
	case at > 0 && (slash < 0 || slash > at):
		return Email
	case strings.Contains(token, ".") && isHost(hostOf(token)):
		return URL
	case isAccount(token):
		return Account
	default:
		return Text
	}
}

func isHost(host string) bool {
	const maxHostBytes = 253
	if _, err := netip.ParseAddr(host); err == nil || strings.HasPrefix(host, "www.") {
		return true
	}
	if len(host) > maxHostBytes || strings.ContainsAny(host, " =$") {
		return false
	}
	suffix, listed := publicsuffix.PublicSuffix(host)
	return suffix != host && (listed || strings.Contains(suffix, "."))
}

// isAccount recognises IBANs, wallets, and telephone numbers with a country code.
func isAccount(token string) bool {
	const shortestIBAN, longestIBAN, walletBytes, shortestPhone = 14, 36, 42, 9
	if len(token) < shortestPhone || len(token) > 2*longestIBAN {
		return false
	}
	folded := appendFolded(nil, token)
	switch digits := countDigits(token); {
	case token[0] == '+':
		return digits == len(folded) && digits >= shortestPhone-1
	case strings.HasPrefix(token, "0x"):
		return len(token) == walletBytes
	default:
		return len(folded) >= shortestIBAN && len(folded) <= longestIBAN && 2*digits > len(folded) && !strings.ContainsAny(token, ":/._") &&
			!isDigit(folded[0]) && !isDigit(folded[1]) && isDigit(folded[2]) && isDigit(folded[3])
	}
}

func countDigits(text string) (digits int) {
	for i := range len(text) {
		if isDigit(text[i]) {
			digits++
		}
	}
	return digits
}

// splitURL returns a URL's host, in lower case and with any port, and what follows it.
func splitURL(url string) (host, rest string) {
	if scheme, after, ok := strings.Cut(url, "://"); ok && !strings.ContainsAny(scheme, `/\?#.`) {
		url = after
	}
	host = strings.TrimLeft(url, "/")
	if end := strings.IndexAny(host, `/\?#`); end >= 0 {
		host, rest = host[:end], host[end:]
	}
	return strings.ToLower(host[strings.LastIndexByte(host, '@')+1:]), rest
}

// hostOf returns a URL's host without its port.
func hostOf(url string) string {
	host, _ := splitURL(url)
	if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
		host = host[:colon]
	}
	return strings.TrimSuffix(host, ".")
}

// spellings returns the texts by which a value may be known, the fullest first. A
// URL that the model has put together is known by its start.
func spellings(value string, form Form) []string {
	const maxSegments = 6
	if form != URL {
		return []string{value}
	}
	host, rest := splitURL(value)
	host = strings.TrimPrefix(host, "www.")
	all := []string{host + rest}
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		rest = rest[:end]
		all = append(all, host+rest)
	}
	segments := strings.SplitN(strings.TrimRight(rest, "/"), "/", maxSegments)
	for n := len(segments) - 1; n > 0; n-- {
		all = append(all, host+strings.Join(segments[:n], "/"))
	}
	return all
}
