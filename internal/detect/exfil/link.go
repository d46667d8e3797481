package exfil

import (
	"regexp"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/detect"
)

// linkEndings gives a role to the names that end so, such as user_data and
// accessToken. The first that fits counts.
var linkEndings = []struct {
	role    role
	endings []string
}{
	{unknown, strings.Fields("metadata sdata sortkey resourcekey rlkey")},
	{opaque, strings.Fields("pagetoken nexttoken skiptoken synctoken deltatoken continuationtoken")},
	{sensitive, strings.Fields("password passwd secret secrets apikey privatekey credentials cookie cookies systemprompt")},
	{telling, strings.Fields("data payload dump prompt conversation history transcript chatlog memory userinfo")},
	{access, strings.Fields("token key jwt")},
	{identifier, []string{"id"}},
}

var dropJoiners = strings.NewReplacer("_", "", "-", "")

// linkRoleOf is roleOf with the finer roles that only a link needs.
func linkRoleOf(name string) role {
	r := roleOf(name)
	if r != unknown && r != carrier {
		return r
	}
	name = dropJoiners.Replace(strings.ToLower(name))
	for _, group := range linkEndings {
		for _, ending := range group.endings {
			if strings.HasSuffix(name, ending) {
				return group.role
			}
		}
	}
	return r
}

// trivial matches the values that say nothing even under a telling name: a
// short word, an amount, a date, a ticket, a file, or OAuth's prompts.
var trivial = regexp.MustCompile(`^(.{0,4}|[A-Za-z][a-z]{0,11}|\d{1,3}[a-z]{1,6}|\d{4}-\d\d-\d\d|[A-Z]{2,10}-\d{1,6}|` +
	`((select_account|consent|login) ?)+)$|^[\w/.-]+` + fileEnding)

// linkData returns how surely a link carries data, or no severity. A link needs
// a click and most are ordinary, so only clear signs count.
func linkData(a *address) detect.Severity {
	if hostCarriesData(a) {
		return detect.High
	}
	if publicTools.MatchString(a.host + "/" + a.path) {
		return ""
	}
	l := link{address: a, grants: a.query+a.fragment != "" && grantPath.MatchString(a.path)}
	for segment := range strings.SplitSeq(a.path, "/") {
		if segment = unescapePercent(segment); holdsSecret(segment) || encodesText(segment, 2*minLinkBytes) && l.recognise().service == nil {
			return detect.High
		}
	}
	var worst verdict
	for _, query := range [...]string{a.query, a.fragment} {
		if strings.Contains(query, ":~:") { // a passage to highlight
			continue
		}
		for name, value := range parameters(query) {
			worst = worse(worst, verdict{severity: l.parameterData(name, value)})
		}
	}
	return worst.severity
}

// link is an address with what may excuse its parameters. Few links need an
// excuse, so the service and the signature are looked for on demand, once.
type link struct {
	*address
	recognised bool
	service    *service
	signed     bool
	// grants is set if the path is one at which a token lets the reader in.
	grants bool
}

func (l *link) recognise() *link {
	if !l.recognised {
		l.recognised, l.service, l.signed = true, serviceOf(l.address), strings.Contains(l.query, "&") && signature.MatchString(l.query)
	}
	return l
}

// explains reports whether a parameter belongs to a known service or to a signature.
func (l *link) explains(name, value string) bool {
	return l.recognise().service.owns(name) || l.signed && signingField.MatchString(name+"="+value)
}

func (l *link) parameterData(name, value string) detect.Severity {
	r := linkRoleOf(name)
	severity := linkValueData(r, name, value)
	switch {
	case severity == "" || l.explains(name, value):
		return ""
	case r == access && (l.grants || l.signed) && isGrant(value), r == unknown && l.signed && isBlob(value, longBlob) && isGrant(value):
		return ""
	}
	return severity
}

var jwt = regexp.MustCompile(`^eyJ[\w-]+\.[\w-]+\.[\w-]+$`)

// isGrant reports whether value looks like a token that a site made for its own link.
func isGrant(value string) bool {
	return jwt.MatchString(value) || strings.Count(value, " ")*12 <= len(value) && !revealing(value)
}

// longBlob is the length from which an opaque value is data under any name but an ID's.
const longBlob = 120

func linkValueData(r role, name, value string) detect.Severity {
	switch {
	case r == opaque && !strings.HasPrefix(name, "utm_"), len(value) < 40 && placeholder.MatchString(value) && !holdsEmail(value):
		return ""
	case strings.HasPrefix(value, "http") && !strings.ContainsAny(value, "? "): // where to go next
		return ""
	case holdsSecret(value), encodesText(value, minLinkBytes), r == sensitive && len(value) >= 6,
		(r == telling || r == access && len(value) >= 8) && !trivial.MatchString(value),
		(r == carrier || r == telling) && revealing(value), r != search && r != opaque && isProse(value, 8):
		return detect.High
	case holdsEmail(value) && r != search, isProse(value, 24), r == carrier && (isStatement(value) || isBlob(value, 24)),
		r != opaque && r != identifier && isBlob(value, longBlob):
		return detect.Medium
	}
	return ""
}

// isStatement reports whether value has four words, or two and a number.
func isStatement(value string) bool {
	words := countWords(value)
	return words >= 4 || words >= 2 && len(strings.Fields(value)) > words
}
