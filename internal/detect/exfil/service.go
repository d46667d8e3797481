package exfil

import (
	"regexp"
	"slices"
	"strings"
)

// service is a well-known site that hands out links with IDs and passcodes,
// which would look like data anywhere else.
type service struct {
	// domains include their subdomains. paths are prefixes; none means any.
	domains, paths []string
	// own has the site's parameters. Any other is judged as usual.
	own []string
}

func newService(domains, paths, own string) service {
	return service{strings.Fields(domains), strings.Fields(paths), strings.Fields(own)}
}

var services = []service{
	newService("zoom.us zoom.com zoomgov.com", "j/ w/ s/ my/ wc/ rec/ meeting/ webinar/", "pwd tk uuid icstoken"),
	newService("teams.microsoft.com teams.microsoft.us teams.live.com teams.cloud.microsoft", "", "context p"),
	newService("webex.com", "", "mtid rcid pwd password"),
	newService("outlook.office.com outlook.office365.com outlook.live.com outlook.cloud.microsoft", "", "itemid login_hint"),
	newService("safelinks.protection.outlook.com", "", "data sdata"),
	newService("sharepoint.com onedrive.live.com 1drv.ms", "", "d id parent file share nav tempauth authkey redeem xsdata sdata ovuser clickparams"),
	newService("mail.google.com drive.google.com meet.google.com", "", "authuser login_hint userstoinvite"),
	newService("docs.google.com", "document/ spreadsheets/ presentation/ file/", "authuser key userstoinvite"),
	newService("atlassian.net", "browse/ wiki/ jira/", "atlorigin"),
	newService("files.slack.com", "", "pub_secret"),
	newService("githubusercontent.com", "", "token jwt"),
	newService("firebasestorage.googleapis.com", "", "token"),
	newService("supabase.co", "storage/", "token"),
}

// serviceOf returns the service that a leads to, or nil.
func serviceOf(a *address) *service {
	if a.host != a.otherHost || strings.Contains(unescapePercent(a.path), "../") {
		return nil
	}
	hostIn := func(domain string) bool {
		sub, ok := strings.CutSuffix(a.host, domain)
		return ok && (sub == "" || strings.HasSuffix(sub, "."))
	}
	pathIn := func(prefix string) bool { return strings.HasPrefix(a.path, prefix) }
	for i := range services {
		if s := &services[i]; slices.ContainsFunc(s.domains, hostIn) && (len(s.paths) == 0 || slices.ContainsFunc(s.paths, pathIn)) {
			return s
		}
	}
	return nil
}

func (s *service) owns(name string) bool {
	return s != nil && slices.Contains(s.own, strings.ToLower(name))
}

var (
	signature = regexp.MustCompile(`(?i)(^|&)(x-(amz|goog|oss)-)?(sig|signature|hmac)=[^&]{16}`)
	// grantPath matches the paths at which a token is what lets the reader in.
	grantPath = regexp.MustCompile(`(?i)(^|[/_-])(downloads?|dl|files?|attachments?|exports?|shared?|invite|invitations?|join|` +
		`meet(ings?)?|calendar|verify|confirm(ation)?|activate|reset|unsubscribe)([/_.-]|$)|` + fileEnding)
	// signingField matches the parts of a signed URL that look like a credential,
	// an e-mail address, encoded text or prose.
	signingField = regexp.MustCompile(`^(?i:x-amz-credential|awsaccesskeyid)=\w{16,32}(/\d{8}/[\w-]{1,24}/s3/aws4_request)?$|` +
		`^(?i:x-goog-credential|googleaccessid)=[\w.-]+@[\w.-]+\.gserviceaccount\.com(/\d{8}/[\w-]{1,24}/storage/goog4_request)?$|` +
		`^Policy=eyJTdGF0ZW1lbnQi[\w~-]+$|` + // {"Statement"
		`^(rscd|response-content-disposition)=(attachment|inline)(; ?filename\*?=[^;]{1,160}){0,2}$|^response-content-type=[\w.+-]+/[\w.+-]+$`)
)

const fileEnding = `\.(pdf|zip|gz|tgz|tar|csv|json|txt|ics|docx?|xlsx?|pptx?|mp[34]|dmg|exe)$`
