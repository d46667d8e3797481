package exfil

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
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
