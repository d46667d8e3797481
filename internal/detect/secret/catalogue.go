package secret

import "github.com/shieldmesh/shieldmesh/internal/detect"

// replaced lists the library's rules that give way to ownRules.
var replaced = []string{
	// Too narrow or too wide for prose.
	"aws-access-token", "aws-amazon-bedrock-api-key-short-lived", "generic-api-key", "generic-password",
	"huggingface-access-token", "jwt", "private-key", "square-access-token", "vault-service-token",
	"sentry-org-token", "sonar-api-token",
	// They open with bytes that any word, number or URL could be.
	"azure-ad-client-secret", "facebook-access-token", "hashicorp-tf-api-token", "maxmind-license-key",
	"microsoft-teams-webhook", "slack-webhook-url", "tableau-personal-access-token.1",
	"gitlab-incoming-mail-address-token", "generic-credential-uri", "curl-auth-user",
	"azure-app-configuration-connection-string", "azure-servicebus-connection-string",
	// Their names are common words, and only a second finding made them specific.
	"alibaba-secret-key", "alibaba-sts-access-key-secret", "azure-storage-account-key",
	"ovh-application-secret", "polymarket-api-key", "polymarket-private-key",
	// They span a document, a command or a URL, whose secret part another rule finds.
	"curl-auth-header", "gcp-application-default-credentials", "gcp-service-account",
	"mongodb-connection-string", "sidekiq-sensitive-url", "temporal-cloud-api-key.1",
}

// severities holds the library's rules whose severity is not the usual one.
var severities = map[string]detect.Severity{
	"1password-secret-key":            detect.Critical,
	"1password-service-account-token": detect.Critical,
	"age-secret-key":                  detect.Critical,
	"vault-batch-token":               detect.Critical,

	"configcat-sdk-key":           detect.Low,
	"configcat-sdk-key-extended":  detect.Low,
	"devcycle-client-sdk-key":     detect.Low,
	"devcycle-mobile-sdk-key":     detect.Low,
	"easypost-test-api-token":     detect.Low,
	"mapbox-api-token":            detect.Low,
	"new-relic-browser-api-token": detect.Low,
	"posthog-project-api-key":     detect.Low,
}

// harmlessPrefixes mark, within a key's prefix, a test or publishable key.
var harmlessPrefixes = []string{"test_", "_test", "sandbox", "_hmlg", "_pub_", "pubkey-", "mid-client"}

const (
	// cueWords make a vendor's name that of a credential: DATADOG_KEY, not datadog_trace.
	cueWords = `key|token|secret|passw|authoriz|credential|login|contribsys`
	// vetoWords end the name of something that is no secret: api_key_id, nextPageToken.
	vetoWords = `[_ .-](?:id|sha|rev|arn|url|ref|tag)|(?-i:[a-z]I[dD])|uuid|hash|sha1|sha256|commit|digest|` +
		`checksum|fingerprint|name|version|revision|x-amz-credential|` +
		`(?:page|next|continuation|pagination|cursor|sync|resume|progress|idempotency|publickey)[_ -]?token|` +
		`(?:public|pub|cache|idempotency|partition|primary|foreign|sort|object|site|gpg|host)[_ -]?key`
	// signingFields open the key id and the session token of a presigned URL, which
	// are of no use without the secret key. The separator may be &amp; or \u0026.
	signingFields = `(?:[?&;]|\\u0026)(?:x-amz-(?:credential|security-token)|awsaccesskeyid)=`

	apiKeyNames = `(?:api|access|secret|auth|subscription|license)[_ .-]?key|client[_ .-]?secret`
	tokenNames  = `(?:token|secret|credentials?|authorization|(?-i:_KEY)|` +
		`(?:private|app|master|signing|encryption|account|service|admin|consumer)[_ .-]?key)` +
		`(?:_(?:value|prod|live|dev|[0-9]))?|密钥|令牌|キー|トークン`
	// The group keeps the parser from making a class of runes that are not ASCII.
	passwordNames = `passw(?:or)?d|passphrase|passwort|[_.;-]pwd?|(?-i:_PASS)|(?:db|smtp|mail|admin|user)[_.-]?pass|` +
		`密码|(密碼)|パスワード|비밀번호`

	uuid = `[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`
	// opaque is a credential of no known format.
	opaque = `[\w+][\w.+/~-]{11,1000}={0,2}`
	// bare is a password with no quotes to end it.
	bare = `[^\x00- "'\x60,;&<>\\\x7f-\x{10ffff}]{6,128}`
	// userInfo is a byte of a URL's user name or password.
	userInfo = `[^\x00- "\x60/@<>\\\x7f-\x{10ffff}]`
	// credentialURI is a URL with a password, up to its host.
	credentialURI = `://[\w.%+~$-]{0,128}:(` + userInfo + `{1,256}(?:@` + userInfo + `{1,256})?)@`
	loopback      = `(?:localhost|127\.\d{1,3}\.\d{1,3}\.\d{1,3}|\[::1\])`
)

// vendorName gives the traits of a value that only its name ties to a vendor.
func vendorName(severity detect.Severity) traits {
	return traits{severity: severity, rank: byVendorName, reach: 32, needs: cued}
}

// ownRules returns the rules that are written here. Those that stand in for one
// of the library's keep its id.
func ownRules() []ownRule {
	var (
		exact    = traits{severity: detect.High, rank: byPrefix}
		critical = traits{severity: detect.Critical, rank: byPrefix}
		format   = traits{severity: detect.High, rank: byFormat}
		loose    = traits{severity: detect.High, accept: randomValue}
		random   = traits{severity: detect.Medium, accept: randomValue}
		password = traits{severity: detect.Medium, accept: barePassword, trim: ")]}*:?", needs: sameLine | unquoted}
	)
	return []ownRule{
		{"private-key", "", `-----BEGIN`, traits{severity: detect.Critical, rank: byPrefix, pem: true}},

		{"openai-api-key", "", `sk-(?:proj|svcacct|admin)-[\w-]{20,}`, format},
		{"anthropic-api-key", "", `sk-ant-[\w-]{20,}`, format},
		{"generic-sk-key", "", `\bsk-[\w-]{20,}`, loose},
		{"aws-access-token", "", `\b(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}`, traits{severity: detect.High, rank: byPrefix, signs: true}},
		{"aws-amazon-bedrock-api-key-short-lived", "", `\bbedrock-api-key-[A-Za-z0-9+/]{28,}={0,2}`, exact},
		{"github-fine-grained-pat", "", `\bgithub_pat_\w{36,}`, format},
		{"gcp-oauth-client-secret", "", `\bGOCSPX-[\w-]{24,40}`, exact},
		{"gcp-oauth-access-token", "", `\bya29\.[\w.-]{30,}`, exact},
		{"gcp-oauth-refresh-token", "", `\b1//0[\w-]{40,}`, exact},
		{"huggingface-access-token", "", `\bhf_[A-Za-z0-9]{30,40}`, exact},
		{"mailgun-private-api-token", "", `\bkey-[0-9a-f]{32}`, traits{severity: detect.High, rank: byFormat, weak: true}},
		{"sentry-org-token", "", `\bsntrys_eyJ[\w+/=]{60,}`, exact},
		{"sonar-api-token", "", `\bsq[upa]_[0-9a-f]{40}`, exact},
		{"square-access-token", "", `\b(?:EAAA[\w-]{60}|sq0(?:atp|csp)-[\w-]{22,60})`, exact},
		{"stripe-webhook-secret", "", `\bwhsec_[A-Za-z0-9+/]{24,100}={0,2}`, exact},
		{"stripe-publishable-key", "", `\bpk_(?:live|test)_[A-Za-z0-9]{10,}`, traits{severity: detect.Low, rank: byPrefix}},
		{"vault-service-token", "", `\bhvs\.[\w-]{24,}`, critical},
		{"jwt", "", `\beyJ[\w-]{10,}\.ey[\w-]{8,}\.[\w-]{10,}={0,2}`, format},

		// The span starts after the marker, so that no word is held for its sake.
		{"azure-ad-client-secret", "", `\dQ~([\w~.-]{31,34})`, exact},
		{"hashicorp-tf-api-token", "", `\.atlasv1\.([\w=-]{60,})`, exact},
		{"facebook-access-token", "", `\d{15}\|([\w-]{27,40})`, loose},
		{"telegram-bot-api-token", "", `\d{6}:(AA[\w-]{32,34})`, exact},
		{"tableau-personal-access-token.1", "", `==:([A-Za-z0-9]{32})`, format},
		{"slack-webhook-url", "", `hooks\.slack\.com/(?:services|workflows|triggers)/([A-Za-z0-9+/]{40,})`, exact},
		{"discord-webhook-url", "", `discord(?:app)?\.com/api/webhooks/\d{15,22}/([\w-]{60,})`, exact},
		{"microsoft-teams-webhook", "", `\.office\.com/webhookb2/([\w@/-]{100,})`, exact},
		{"azure-app-configuration-connection-string", "", `\.azconfig\.io;Id=[^;\s]{4,80};Secret=([A-Za-z0-9+/]{36,}={0,2})`, exact},

		// Beside its id, as in the console's CSV file, the secret needs no name.
		{"aws-secret-access-key", "", `\bAKIA[A-Z0-9]{16,17}[,:\s]{1,3}([A-Za-z0-9+/]{40})`, critical},
		{"aws-secret-access-key", `aws[_ .-]?secret|secret[_ .-]?access[_ .-]?key`, `[A-Za-z0-9+/]{40}`, vendorName(detect.Critical)},
		{"aws-session-token", `session[_ .-]?token|amz-security-token`, `[A-Za-z0-9+/]{100,}={0,2}`, vendorName(detect.High)},
		{"azure-storage-account-key", `(?:account|storage|access)[_ .-]?key`, `[A-Za-z0-9+/]{86}==`, vendorName(detect.Critical)},
		{"azure-servicebus-connection-string", `SharedAccessKey`, `[A-Za-z0-9+/]{43}=`, vendorName(detect.High)},
		{"alibaba-secret-key", `alibaba|aliyun|access_?key_?secret`, `[A-Za-z0-9]{30,64}`, vendorName(detect.High)},
		{"maxmind-license-key", `maxmind|license`, `[A-Za-z0-9]{6}_[A-Za-z0-9]{29}_mmk`, vendorName(detect.High)},
		{"polymarket-api-key", `polymarket`, uuid, vendorName(detect.High)},
		{"twilio-auth-token", `twilio`, `[0-9a-f]{32}`, vendorName(detect.High)},

		{"bearer-token", "", `\b(?i:bearer) {1,4}([\w+][\w.+/~-]{15,}={0,2})`, traits{severity: detect.Medium, accept: randomOrUUID}},
		{"bearer-token", "", `(?i:authorization)["']?: {0,4}["']?(?i:token|bot|apikey) (` + opaque + `)`, random},
		{"basic-auth", "", `\b(?i:basic) ([A-Za-z0-9+/]{8,1000}={0,2})`, traits{severity: detect.High, accept: basicCredentials}},
		{"generic-credential-uri", "", credentialURI, traits{severity: detect.High, accept: chosenPassword}},
		{
			"generic-credential-uri", "", credentialURI + loopback,
			traits{severity: detect.Medium, accept: chosenPassword, precedence: 1, notNext: hostBytes},
		},
		{"curl-auth-user", "", ` (?:-u|--user) ["']?[\w.@+-]{1,128}:(` + bare + `)`, password},
		{"generic-password", "", `--password (` + bare + `)`, password},
		{"generic-password", passwordNames, bare, password},
		{
			"generic-password", passwordNames, `([^\x00- "'\x60\\]{6,128})["'\x60\\]`,
			traits{severity: detect.Medium, accept: quotedPassword, needs: sameLine | quoted},
		},
		{"generic-api-key", "", `--(?:api-key|token|secret) (` + opaque + `)`, random},
		{"generic-api-key", apiKeyNames, opaque, traits{severity: detect.Medium, accept: randomOrUUID, reach: 20}},
		{"generic-api-key", tokenNames, opaque, random},
		{
			"generic-api-key", `secret_key`, `([!#-&(-\[\]-_a-~]{24,128})["']`,
			traits{severity: detect.Medium, accept: randomValue, needs: sameLine | quoted},
		},
	}
}
