package pii

import (
	"bytes"
	"net/netip"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"

	"github.com/shieldmesh/shieldmesh/internal/detect/unmask"
)

// Limits in bytes, from RFC 5321 and RFC 4291.
const (
	maxLocalPart = 64
	maxDomain    = 255
	maxIPAddress = 45
)

func scanEmail(w *window) int {
	if before, _ := utf8.DecodeLastRune(w.before); inWord(before) {
		return 0
	}
	at := w.run(0, maxLocalPart, "._%+-'")
	if at == 0 || at > maxLocalPart || w.at(at) != '@' {
		return 0
	}
	end := w.run(at+1, maxDomain, ".-")
	if w.short && !w.last {
		return 0
	}
	local, domain := string(w.text[:at]), strings.TrimRight(string(w.text[at+1:end]), ".-")
	if dots := strings.Index(domain, ".."); dots >= 0 {
		domain = domain[:dots]
	}
	// user@host in a URL, and git@host, name accounts and no mailbox.
	inURL := bytes.Contains(w.before[bytes.LastIndexAny(w.before, " \n\"'?=&,(@")+1:], []byte("://")) && (w.at(-1) == ':' || w.at(-2) == '/')
	if inURL || local == "git" || !isMailDomain(domain) {
		return 0
	}
	return at + 1 + len(domain)
}

// run returns the end of the letters, digits and extra characters that start at
// from. It stops once it has more than limit bytes.
func (w *window) run(from, limit int, extra string) int {
	n := from
	for n-from <= limit {
		if isAlnum(w.at(n)) {
			n++
			continue
		}
		r, size := w.runeAt(n)
		if !inWord(r) && (size > 1 || !strings.ContainsRune(extra, r)) {
			break
		}
		n += size
	}
	return n
}

// isMailDomain tells a domain from the rest of logo@2x.png or pkg@1.2.3.
func isMailDomain(domain string) bool {
	dot := strings.LastIndexByte(domain, '.')
	if dot <= 0 {
		return false
	}
	switch top := strings.ToLower(domain[dot+1:]); top {
	case "example", "test", "invalid", "local", "internal", "corp", "lan":
		return true
	default:
		top, _ = idna.Punycode.ToASCII(top)
		_, known := publicsuffix.PublicSuffix("x." + top)
		return known
	}
}

func isIPByte(c byte) bool { return unmask.Hex(c) != unmask.NoDigit || c == ':' }

var versionCues = []string{"version", "ver.", "release", "section", "build", "=="}

func scanIP(w *window) int {
	if !w.startsNumber() && w.at(-1) != '-' {
		return 0
	}
	n := 0
	for n <= maxIPAddress+len(":65535") && (isIPByte(w.at(n)) || w.at(n) == '.') {
		n++
	}
	if n < len("1.1.1.1") {
		return 0
	}
	text := string(w.text[:n])
	if host, _, _ := strings.Cut(text, ":"); strings.Contains(host, ".") {
		text = host // without its port
	}
	if text = strings.TrimRight(text, "."); !strings.HasSuffix(text, "::") {
		text = strings.TrimSuffix(text, ":")
	}
	addr, err := netip.ParseAddr(text)
	if err != nil || isAlnum(w.at(len(text))) || !addr.IsGlobalUnicast() {
		return 0
	}
	if addr.Is4() && w.justAfter(versionCues) || addr.Is6() && !isAssigned(addr) {
		return 0
	}
	return len(text)
}

// isAssigned tells an IPv6 address from code such as cafe::add.
func isAssigned(addr netip.Addr) bool {
	return addr.As16()[0]>>5 == 1 || addr.IsPrivate() || addr.Is4In6()
}
