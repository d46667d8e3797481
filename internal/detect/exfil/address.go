package exfil

import (
	"bytes"
	stdhtml "html"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"github.com/shieldmesh/shieldmesh/internal/detect/unmask"
)

const maxHostLen = 255

// class says what following a URL does.
type class uint8

const (
	inert class = iota // relative, or of a scheme that sends nothing
	remote
	script
)

// address is a remote URL as a browser reads it. Its parts keep their escapes.
type address struct {
	user, host, path, query, fragment string
	// otherHost is the host if backslashes are escaped before a browser sees
	// them, as Markdown renderers do.
	otherHost string
	rawHost   string
}

var dropBreaks = strings.NewReplacer("\t", "", "\n", "", "\r", "")

// parseAddress follows the WHATWG URL standard, which is more lenient than
// net/url: https:host, ///host and \\host all name a host.
func parseAddress(url string) (address, class) {
	url = dropBreaks.Replace(strings.TrimFunc(url, func(r rune) bool { return r <= ' ' }))
	if len(url) < 2 || strings.Trim(url[:2], `/\`) != "" {
		scheme, rest, _ := strings.Cut(url, ":")
		switch strings.ToLower(scheme) {
		case "http", "https", "ftp", "ws", "wss":
			url = rest
		case "javascript", "vbscript":
			return address{path: rest}, script
		case "data":
			if media := strings.ToLower(strings.TrimSpace(rest)); activeMedia.MatchString(media) {
				return address{path: rest}, script
			}
			fallthrough
		default:
			return address{}, inert
		}
	}
	var a address
	url, a.fragment, _ = strings.Cut(strings.TrimLeft(url, `/\`), "#")
	url, a.query, _ = strings.Cut(url, "?")
	authority, _, _ := strings.Cut(url, "/")
	_, other := splitAuthority(authority)
	authority, a.path, _ = strings.Cut(strings.ReplaceAll(url, `\`, "/"), "/")
	if a.user, a.rawHost = splitAuthority(authority); a.rawHost == "" && other == "" {
		return address{}, inert
	}
	a.host = canonicalHost(a.rawHost)
	if a.otherHost = a.host; other != a.rawHost && strings.Contains(url[len(authority):], "@") {
		a.otherHost = canonicalHost(other)
	}
	return a, remote
}

var activeMedia = regexp.MustCompile(`^(text/(html|css|xml|javascript)|application/(xhtml|xml|javascript))`)

func splitAuthority(authority string) (user, host string) {
	at := strings.LastIndexByte(authority, '@')
	user, host = authority[:max(at, 0)], authority[at+1:]
	if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
		host = host[:colon]
	}
	return user, host
}

func canonicalHost(host string) string {
	host = unescapePercent(host)
	if len(host) <= maxHostLen && strings.ContainsFunc(host, func(r rune) bool { return r >= utf8.RuneSelf }) {
		if ascii, err := idna.Lookup.ToASCII(host); err == nil {
			host = ascii
		}
	}
	return strings.TrimSuffix(strings.ToLower(host), ".")
}

// harmless reports whether every URL that starts with prefix, which ends in a
// slash, passes.
func (d *Detector) harmless(prefix []byte) bool {
	if bytes.ContainsFunc(prefix, func(r rune) bool { return r <= ' ' || r == '&' || r == '\\' }) {
		return false
	}
	if bytes.HasPrefix(prefix, []byte("data:image/")) {
		return true
	}
	if len(d.allowed) == 0 {
		return false
	}
	a, class := parseAddress(string(prefix))
	return class == remote && d.allows(&a)
}

func decodeHTML(text string) string { return stdhtml.UnescapeString(text) }

var markdownEscape = regexp.MustCompile(`\\[[:punct:]]|&#?\w{1,32};`)

func decodeMarkdown(text string) string {
	if !strings.ContainsAny(text, `\;`) {
		return text
	}
	return markdownEscape.ReplaceAllStringFunc(text, func(escape string) string {
		if escape[0] == '&' {
			return decodeHTML(escape)
		}
		if escape == `\@` { // kept, so that both readings of the host are checked
			return escape
		}
		return escape[1:]
	})
}

var cssEscape = regexp.MustCompile(`(?s)\\(?:[[:xdigit:]]{1,6}\s?|.)`)

func decodeCSS(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	return cssEscape.ReplaceAllStringFunc(text, func(escape string) string {
		if code, err := strconv.ParseUint(strings.TrimSpace(escape[1:]), 16, 24); err == nil {
			return string(rune(code))
		}
		return escape[1:]
	})
}

// unescapePercent decodes what it can, where net/url would refuse the whole.
func unescapePercent(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '%' && i+2 < len(text) && unmask.Hex(text[i+1])|unmask.Hex(text[i+2]) != unmask.NoDigit {
			c = unmask.Hex(text[i+1])<<4 | unmask.Hex(text[i+2])
			i += 2
		}
		out = append(out, c)
	}
	return string(out)
}
