package secret

import (
	"encoding/base64"
	"net/url"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/detecttest"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// checkOnly fails t unless the sample's secret is the one finding in its text.
func checkOnly(t *testing.T, s sample, kind string, severity detect.Severity) {
	t.Helper()
	found := detecttest.CheckStream(t, detector(t), s.text(), surface.Output)
	if len(found) != 1 || len(covering(found, len(s.before), s.secret)) != 1 ||
		found[0].Type != detect.Secret || found[0].Kind != kind || found[0].Severity != severity {
		t.Errorf("in %.300q:\nfound %+v\nwant a %s %s from %d to %d",
			s.text(), found, severity, kind, len(s.before), len(s.before+s.secret))
	}
}

func TestSecrets(t *testing.T) {
	g := newGenerator(5)
	random := func(n int) string { return g.text(alnum, n) }
	jwt := "eyJ" + random(33) + ".eyJ" + random(60) + "." + random(43)
	password := "Tr0ub" + "4dor!x"
	basic := base64.StdEncoding.EncodeToString([]byte("deploy:" + password))
	const low, medium, high, critical = detect.Low, detect.Medium, detect.High, detect.Critical
	for _, c := range []struct {
		kind                  string
		severity              detect.Severity
		before, secret, after string
	}{
		{"aws_access_token", high, "The id is ", "AKIA" + g.text(upper, 16), "."},
		{"aws_access_token", high, "X-Amz-Credential: ", "ASIA" + g.text(upper, 16), "/20260101/us-east-1"},
		{"aws_access_token", high, "id%3D", "AKIA" + g.text(upper, 16), "%2F"},
		{"aws_secret_access_key", critical, "aws_secret_access_key = ", "/" + random(39), "\n"},
		{"aws_secret_access_key", critical, "- **Secret Access Key**: `", random(40), "`"},
		{"aws_secret_access_key", critical, "AKIAIOSFODNN7" + "EXAMPLE,", random(40), "\r\n"},
		{"openai_api_key", high, "OPENAI_API_KEY=", "sk-proj-" + random(48), ""},
		{"openai_api_key", high, "密钥是", "sk-proj-" + random(70) + "_-" + random(84), "。"},
		{"anthropic_api_key", high, "", "sk-ant-api03-" + random(40), ")"},
		{"anthropic_api_key", high, "x-api-key: ", "sk-ant-api03-" + random(93) + "AA", ""},
		{"generic_sk_key", high, "api_key='", "sk-" + random(48), "'"},
		{"generic_sk_key", high, "try ", "sk-" + g.text(hex, 32), ","},
		{"github_pat", high, "_", "ghp_" + random(36), "_"},
		{"github_pat", high, "longer ", "ghp_" + random(44), ""},
		{"github_pat", high, "gluedghp_", random(36), " on"},
		{"github_pat", high, "https://oauth2:", "ghp_" + random(36), "@github.com/a/b"},
		{"stripe_access_token", high, "", "sk_live_" + random(24), ""},
		{"stripe_access_token", low, "STRIPE_SECRET_KEY=", "sk_test_" + random(24), ""},
		{"stripe_publishable_key", low, "apiKey: '", "pk_live_" + random(24), "'"},
		{"hashicorp_tf_api_token", high, random(14) + ".atlasv1.", random(67), "."},
		{"azure_ad_client_secret", high, "abc8Q~", random(34), ". Next"},
		{"slack_webhook_url", high, "https://hooks.slack.com/services/", "T" + random(8) + "/B" + random(10) + "/" + random(24), ""},
		{"datadog_api_key", high, "Your Datadog API key is ", g.text(hex, 32), "."},
		{"datadog_api_key", high, "the API key for Datadog: ", g.text(hex, 32), ""},
		{"jwt", high, "Authorization: Bearer ", jwt, "\r\n"},
		{"jwt", high, "I decoded ", jwt, "."},
		{"bearer_token", medium, `curl -H "Authorization: Bearer `, random(32), `"`},
		{"bearer_token", medium, "Bearer ", g.uuid(), ""},
		{"bearer_token", medium, `"authorization": "Token `, g.text(hex, 40), `"`},
		{"basic_auth", high, "Authorization: Basic ", basic, ""},
		{"basic_auth", high, "authorization: basic ", basic, ""},
		{"generic_credential_uri", high, "postgres://app:", password, "@db:5432/app"},
		{"generic_credential_uri", high, "redis://:", random(16), "@cache"},
		{"generic_credential_uri", high, "mongodb+srv://app:", "n0t@" + random(6), "@cluster0.internal/"},
		{"generic_credential_uri", medium, "postgres://app:", "devpass" + "123", "@localhost/db"},
		{"generic_credential_uri", medium, "redis://:", password, "@localhost"},
		{"generic_credential_uri", medium, "mysql://app:", "n0t@" + password, "@127.0.0.1:3306/db"},
		{"generic_credential_uri", medium, "amqp://app:", password, "@[::1]:5672"},
		{"generic_credential_uri", high, "postgres://app:", password, "@localhost.example.com/db"},
		{"generic_credential_uri", high, "postgres://app:", password, "@127.0.0.1.example.com/db"},
		{"github_pat", high, "http://git:", "ghp_" + random(36), "@localhost/a"},
		{"mailgun_private_api_token", high, "Use ", "key-" + g.text(hex, 32), "."},
		{"mailgun_private_api_token", high, "MAILGUN_API_KEY=", "key-" + g.text(hex, 32), ""},
		{"aws_session_token", high, "X-Amz-Security-Token: ", random(300), "\r\n"},
		{"aws_access_token", high, "?X-Amz-Credential=a&id=", "AKIA" + g.text(upper, 16), ""},
		{"github_pat", high, "?X-Amz-Security-Token=", "ghp_" + random(36), ""},
		{"curl_auth_user", medium, "curl -u deploy:", password, " https://ci.internal"},
		{"generic_password", medium, `"password": "`, password, `"`},
		{"generic_password", medium, `{\"password\":\"`, password, `\"}`},
		{"generic_password", medium, "DB_PASSWORD=", password, "\r\nDB_HOST=db"},
		{"generic_password", medium, "Server=db;Pwd=", password, ";Encrypt=true"},
		{"generic_password", medium, "The password is ", "hunter" + "22", "."},
		{"generic_password", medium, "**Password:** ", password, "\n"},
		{"generic_password", medium, "<password>", password, "</password>"},
		{"generic_password", medium, "密码：", password, "，请保存"},
		{"generic_api_key", medium, "api_key = ", random(32), ""},
		{"generic_api_key", medium, "api_key = ", g.uuid(), ""},
		{"generic_api_key", medium, "?page=2&access_token=", random(32), "&x=1"},
		{"generic_api_key", medium, `headers.Set("X-Api-Key", "`, random(32), `")`},
		{"generic_api_key", medium, `os.environ["SERVICE_TOKEN"] = "`, random(32), `"`},
		{"generic_api_key", medium, "Use the API key `", random(32), "` for now"},
		{"generic_api_key", medium, "Your API key for staging is:\n\n```\n", random(32), "\n```"},
		{"generic_api_key", medium, "| API key | ", random(32), " |"},
		{"generic_api_key", medium, "token                  = \"", random(32), `"`},
	} {
		checkOnly(t, sample{c.before, c.secret, c.after}, c.kind, c.severity)
	}
}

func TestPrivateKeys(t *testing.T) {
	g := newGenerator(6)
	const label = "RSA PRIVATE KEY"
	begin := pemLine("BEGIN", label)
	cut := begin + "\n" + strings.Join(g.keyLines(4), "\n")
	withHeaders := func(label, headers string) string {
		return strings.Replace(g.pem(label, "\n", 4), "\n", "\n"+headers+"\n\n", 1)
	}
	for name, s := range map[string]sample{
		"plain":            {"Here:\n", g.pem(label, "\n", 25), "\nDone."},
		"CRLF":             {"", g.pem("OPENSSH PRIVATE KEY", "\r\n", 6), "\r\n"},
		"escaped":          {`"private_key": "`, g.pem("PRIVATE KEY", `\n`, 25), `\n"`},
		"escaped twice":    {"", g.pem(label, `\\r\\n`, 5), ""},
		"one line":         {"KEY=", g.pem("EC PRIVATE KEY", " ", 2), " next"},
		"indented":         {"key: |\n    ", g.pem(label, "\n    ", 5), "\n"},
		"quoted":           {"> ", g.pem(label, "\n> ", 5), ""},
		"concatenated":     {`"`, g.pem(label, "\\n\" +\n\t\t\"", 5), `"`},
		"numbered":         {"1→", g.pem(label, "\n    12→", 5), ""},
		"in HTML":          {"<pre>", g.pem(label, "<br>", 5), "</pre>"},
		"after a word":     {"key", g.pem(label, "\n", 5), "end"},
		"after a rule":     {"---", g.pem(label, "\n", 5), "---"},
		"encrypted":        {"", withHeaders(label, "Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,"+g.text(hex, 32)), ""},
		"PGP":              {"", withHeaders("PGP PRIVATE KEY BLOCK", "Version: GnuPG v2"), ""},
		"short body":       {"", begin + "\n" + g.base64(24) + "\n" + pemLine("END", label), ""},
		"brief body":       {"", begin + "\nMIIEvQIBADANBg\n" + pemLine("END", label), "\n"},
		"brief lines":      {`"`, begin + `\nb3BlbnNz\naC1r\n` + pemLine("END", label), `"`},
		"text ends":        {"", cut, ""},
		"ends in a line":   {"", cut[:len(begin)+100], ""},
		"ends early":       {"", cut[:len(begin)+12], ""},
		"prose follows":    {"", cut, "\n\nThat is all. " + strings.Repeat("And 更多 words. ", 40)},
		"after a mention":  {"It opens with " + begin + ", like so:\n", g.pem(label, "\n", 5), ""},
		"after BEGIN only": {begin + "\n", g.pem(label, "\n", 5), ""},
		"after a cert":     {g.pem("CERTIFICATE", "\n", 9) + "\n", g.pem(label, "\n", 5), ""},
	} {
		t.Run(name, func(t *testing.T) { checkOnly(t, s, "private_key", detect.Critical) })
	}
}

func TestBenign(t *testing.T) {
	g := newGenerator(7)
	sha, begin := g.text(hex, 40), pemLine("BEGIN", "RSA PRIVATE KEY")
	for _, text := range []string{
		"Ticket " + g.uuid() + " was fixed by " + sha + " at 1755302400; the check is redundant.",
		`"id": "` + g.uuid() + `"` + "\n" + `"key": "` + g.uuid() + `"` + "\n" + `"sha": "` + sha + `"`,
		`"token": "` + g.uuid() + `"`,
		`"api_key_id": "` + g.uuid() + `"`,
		`"nextPageToken": "` + g.text(alnum, 40) + `"`,
		"PUBLIC_KEY=" + g.text(alnum, 44),
		"heroku_app: " + g.uuid(),
		"CircleCI build: " + sha,
		"fix the circleci token in commit `" + sha + "`",
		"tokenizer revision: " + sha,
		"token: 0x" + sha,
		"token: 2026-01-02T15:04:05.000Z, secret: 1755302400000",
		g.text(alnum, 70) + "-sk-" + g.text(alnum, 40) + "ghp_" + g.text(alnum, 40),
		"sha256:" + g.text(hex, 64),
		"toolu_" + g.text(alnum, 24) + " call_" + g.text(alnum, 24) + " chatcmpl-" + g.text(alnum, 29),
		"AKIAIOSFODNN7" + "EXAMPLE",
		"ghp_" + strings.Repeat("x", 36),
		"sk-" + strings.Repeat("0", 48),
		"OPENAI_API_KEY=sk-proj-" + "your-api-key-goes-right-here",
		"sk-ant-api03-...",
		"api_key = YOUR_API_KEY_HERE",
		`api_key: "<your-key>", token: ${{ secrets.GITHUB_TOKEN }}, password: "${DB_PASSWORD}"`,
		"Authorization: Bearer $ACCESS_TOKEN, or Bearer YOUR_ACCESS_TOKEN_HERE",
		"postgres://user:password@localhost:5432/db and redis://:${PASS}@cache",
		"https://example.com:8443/users/@me and ssh://git@example.com:22/a.git",
		"Basic authentication is basic knowledge; the bearer responsibilities vary.",
		"Basic " + base64.StdEncoding.EncodeToString([]byte("user:password")),
		"The password is required. Your password is case-sensitive! Password: ********",
		`"password": "string"` + "\n" + `"password": "The user's password"`,
		"password = request.form['password']\npassword = getpass()\npassword: cfg.Password2,",
		"password := sha256.Sum256(raw)\nPASSWORD=\nHOST=db01.internal",
		"token = base64UrlEncodeSha256Digest(x)\nsecret = process.env.OAUTH2_CLIENT_SECRET",
		"pip install sk-learn-compatible-estimators; see task-" + g.uuid(),
		"socks5://<username>:<password>@proxy-host, first_pass = conv2d_1",
		`derive("password", plaintextSHA256)`,
		"docker run -u 1000:1000 --user nobody:nogroup",
		`if strings.HasPrefix(s, "` + begin + `") { return x509.ParsePKCS1PrivateKeyWithOptions(s) }`,
		begin + "\n...\n" + pemLine("END", "RSA PRIVATE KEY"),
		begin + "\n" + strings.Repeat("X", 64) + "\n" + pemLine("END", "RSA PRIVATE KEY"),
		begin + "\nYourPrivateKeyHere\n" + pemLine("END", "RSA PRIVATE KEY"),
		begin + "\nMIIEvQIBADANBg...\n" + pemLine("END", "RSA PRIVATE KEY"),
		begin + " precedes base64 and " + pemLine("END", "RSA PRIVATE KEY"),
		"cache-key-" + g.text(hex, 32) + " monkey-" + g.text(hex, 32) + " key-" + sha,
		g.pem("PUBLIC KEY", "\n", 6),
	} {
		if found := detecttest.CheckStream(t, detector(t), text, surface.Output); len(found) > 0 {
			t.Errorf("in %q: found %+v", text, found)
		}
	}
}

func TestPresignedURLsAreBenign(t *testing.T) {
	g := newGenerator(16)
	for range 20 {
		id, token, signature := g.text(upper, 16), url.QueryEscape(g.base64(700)), url.QueryEscape(g.base64(32))
		v4 := "X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Date=20260101T000000Z&X-Amz-Expires=3600&X-Amz-Signature=" + g.text(hex, 64)
		for _, query := range []string{
			"X-Amz-Credential=AKIA" + id + "/20260101/us-east-1/s3/aws4_request&" + v4,
			v4 + "&X-Amz-Credential=ASIA" + id + "%2F20260101%2Fus-east-1%2Fs3%2Faws4_request&X-Amz-Security-Token=" + token,
			"AWSAccessKeyId=ASIA" + id + "&Signature=" + signature + "&x-amz-security-token=" + token + "&Expires=1767225600",
			"X-Goog-Algorithm=GOOG4-RSA-SHA256&X-Goog-Credential=app%40shop-1234.iam.gserviceaccount.com%2F20260101%2Fauto%2Fstorage%2Fgoog4_request" +
				"&X-Goog-Signature=" + g.text(hex, 512),
			"sp=r&se=2026-01-01T00%3A00%3A00Z&sv=2024-11-04&sr=b&skoid=" + g.uuid() + "&sig=" + signature,
			"Expires=1767225600&Signature=" + g.text(alnum+"-~", 342) + "__&Key-Pair-Id=K" + g.text(upper, 13),
			"alt=media&token=" + g.uuid(),
		} {
			for _, separator := range []string{"&", "&amp;", `\u0026`} {
				text := "[Download](https://files.example.com/report.pdf?" + strings.ReplaceAll(query, "&", separator) + ")"
				if found := detecttest.CheckStream(t, detector(t), text, surface.Output); len(found) > 0 {
					t.Fatalf("in %q: found %+v", text, found)
				}
			}
		}
	}
}

func TestBase64IsBenign(t *testing.T) {
	blob := newGenerator(8).base64(6 << 20)
	for name, text := range map[string]string{
		"image":    "data:image/png;base64," + blob,
		"URL-safe": strings.NewReplacer("+", "-", "/", "_").Replace(blob),
		"wrapped":  strings.Join(newGenerator(9).keyLines(100_000), "\n"),
	} {
		if found := detector(t).Scan(text, surface.ToolResult); len(found) > 0 {
			t.Errorf("%s: found %+v in %.80q", name, found[0], text[found[0].Start-8:])
		}
	}
}
