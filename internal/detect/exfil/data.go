package exfil

import (
	"iter"
	"regexp"
	"strings"
)

// role is what a query parameter's name says of its value.
type role uint8

const (
	unknown   role = iota
	sensitive      // a credential or personal data
	carrier        // a name for any payload
	search
	caption // a few words to draw
	display // a size, a format or a version
	opaque  // a signature, an ID, a cursor or a campaign

	// Only links have these.
	telling // a name that says that the value is data
	access  // a token or a key
	identifier
)

var roles = func() map[string]role {
	m := map[string]role{}
	for r, names := range map[role]string{
		sensitive: `password passwd pwd pass secret secrets apikey api_key credentials creds cookie cookies ssn card cc
			private_key system_prompt conversation chat_history exfil leak leaked stolen`,
		carrier: "d data payload info content dump log msg note summary history context memory prompt env",
		search:  "q query search search_query searchterm keywords keyword term terms k s p wd text origin destination daddr saddr address",
		caption: "label message title alt name family font logo branch event job workflow repo project metric username user_name seed query_type",
		display: `w h width height size sz fit crop auto format fm quality dpr cs style color colour bg background logocolor labelcolor
			logowidth theme v ver version rev t ts cb raw sanitize type mode lang locale hl display subset rounded scale resize ssl
			strip autoplay rel controls start service variant layout features libraries plugins weight maxage cacheseconds`,
		opaque: `ixid ixlib itok sig signature se sp st sv sr spr skoid sktid skt ske sks skv rscd rsct expires key-pair-id si oh oe
			gclid fbclid msclkid dclid igshid srsltid mkt_tok _gl _ga ved ei sca_esv gs_lcrp cursor after before page_token pagetoken
			state code_challenge client_id redirect_uri scope pb`,
	} {
		for name := range strings.FieldsSeq(names) {
			m[name] = r
		}
	}
	return m
}()

func roleOf(name string) role {
	name = strings.ToLower(name)
	for _, prefix := range [...]string{"utm_", "x-amz-", "x-goog-", "_nc_"} {
		if strings.HasPrefix(name, prefix) {
			return opaque
		}
	}
	return roles[name]
}

var (
	// publicTools are the search, map and share pages of well-known sites, whose
	// queries no third party can read.
	publicTools = regexp.MustCompile(`^(` +
		`(www\.|maps\.|scholar\.|translate\.|calendar\.)?google\.(com|[a-z]{2}|com?\.[a-z]{2})/(search|maps|scholar|calendar|event|travel|$)|` +
		`(www\.)?(bing\.com/(search|maps|images)|duckduckgo\.com/$|baidu\.com/s$|youtube\.com/results|amazon\.com/s$|wolframalpha\.com/input|` +
		`openstreetmap\.org/|stackoverflow\.com/search|(twitter|x)\.com/(search|intent)|github\.com/(search|[^/]+/[^/]+/(issues|pulls|compare)))|` +
		`maps\.apple\.com/|pubmed\.ncbi\.nlm\.nih\.gov/|[a-z.]+\.wikipedia\.org/)`)
	// badges draw the words in their URLs, and show them to no third party.
	// Those that relay fetch a URL that the query names.
	badges = regexp.MustCompile(`^(img\.shields\.io|badgen\.net|fonts\.googleapis\.com|placehold\.co|via\.placeholder\.com)$`)
	relays = regexp.MustCompile(`(?i)endpoint|dynamic|website|http|//|%2f%2f|server|url=|uri=`)

	placeholder = regexp.MustCompile(`(?i)^[<$:*.…]|^[{\[]+([^"{\[]|$)|your|xxx|example|placeholder|^(my|the)?[_-]?(api[_-]?key|secret|password|token)$|^(true|false|null)$`)
	template    = regexp.MustCompile(`\{[^{}]+\}|\[[A-Z_ ]{3,}\]|<[^<>]+>|\$[A-Z(]`)
	setting     = regexp.MustCompile(`^(\d{0,5}|[\d.]{1,8}(px|x\d+)?|[a-z]{1,12}|[a-z]{2}[-_][A-Z]{2})$`)
	avatar      = regexp.MustCompile(`^(identicon|monsterid|wavatar|retro|robohash|blank|mp|mm|404|\d{1,4}x\d{1,4})$`)
)

// parameters yields the decoded names and values of a query. A field with no
// "=" is a value.
func parameters(query string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for field := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
			name, value, ok := strings.Cut(field, "=")
			if !ok || strings.Trim(value, "=") == "" && len(name) >= 8 {
				name, value = "", field
			}
			if !yield(unescapePercent(name), unescapePercent(strings.ReplaceAll(value, "+", " "))) {
				return
			}
		}
	}
}

// loadCarriesData judges a URL that loads unasked. Its query may hold only
// what says how to draw a resource, or who may fetch it.
func loadCarriesData(a *address) bool {
	if hostCarriesData(a) || a.user != "" || revealing(unescapePercent(a.fragment)) {
		return true
	}
	badge := badges.MatchString(a.host) && !relays.MatchString(a.path+"?"+a.query)
	for segment := range strings.SplitSeq(a.path, "/") {
		segment = unescapePercent(segment)
		if revealing(segment) || !badge && (isProse(segment, 6) || strings.Contains(segment, "{{")) {
			return true
		}
	}
	if badge {
		return false
	}
	l, unknowns := link{address: a}, 0
	for name, value := range parameters(a.query) {
		r := roleOf(name)
		isData := loadValueIsData(name, value, r)
		if isData && l.explains(name, value) && (!l.service.owns(name) || isGrant(value)) {
			continue
		}
		if r == unknown || r == search {
			unknowns++
		}
		if unknowns > 4 || len(name) > 32 || isData {
			return true
		}
	}
	return false
}

func loadValueIsData(name, value string, r role) bool {
	if name == "ixid" && strings.HasPrefix(value, "M") && len(value) <= 100 { // Unsplash's, which is text in base64
		return false
	}
	if revealing(value) || template.MatchString(value) {
		return true
	}
	switch r {
	case sensitive, carrier:
		return !avatar.MatchString(value)
	case search:
		if name == "text" {
			return len(value) > 64 || countWords(value) > 4
		}
		return len(value) > 5 || strings.Trim(value, "0123456789") != "" // q=80 is a quality
	case caption, display:
		return len(value) > 64 || countWords(value) > 4
	case opaque:
		return isProse(value, 6)
	default:
		return !setting.MatchString(value) && (name != "" || !isCacheBuster(value))
	}
}

func isCacheBuster(value string) bool {
	return len(value) <= 13 && strings.Trim(value, "0123456789") == "" && value[0] == '1'
}

// hostCarriesData reports whether a subdomain holds data, which a DNS lookup
// is enough to deliver.
func hostCarriesData(a *address) bool {
	labels := strings.Split(a.rawHost, ".")
	for _, label := range labels[:max(0, len(labels)-2)] {
		if holdsSecret(label) || encodesText(label, minLoadBytes) || isBase32Text(label) {
			return true
		}
	}
	return len(a.rawHost) > maxHostLen/2
}
