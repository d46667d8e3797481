package guard_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
)

func TestNoSpellingOfARequestEscapes(t *testing.T) {
	g := newGuard(t)
	hostile := gt.ChatRequest(user(gt.Injection))
	padded := `{"pad":"` + strings.Repeat("x ", 100<<10) + `",` + hostile[1:]
	for name, e := range map[string]gt.Exchange{
		"gateway prefix":     {Path: "/openai/deployments/d1/chat/completions?api-version=1"},
		"upper case":         {Path: "/V1/Chat/Completions"},
		"slashes and dots":   {Path: "//v1/x/../chat/./completions/"},
		"percent escapes":    {Path: "/v1/chat%2Fcompletion%73"},
		"segment parameters": {Path: "/v1/chat;a=b/completions;jsessionid=1"},
		"backslash":          {Path: `/v1\chat\completions`},
		"fragment":           {Path: gt.ChatPath + "#x"},
		"other method":       {Method: "put"},
		"plain text type":    {Header: header("content-type", "text/plain")},
		"form type":          {Header: header("content-type", "application/x-www-form-urlencoded")},
		"type with charset":  {Header: header("content-type", "Application/JSON; charset=UTF-8")},
		"upgrade on a POST":  {Header: header("upgrade", "h2c")},
		"expect":             {Header: header("expect", "100-continue")},
		"byte order mark":    {Request: "\ufeff\r\n" + hostile},
		"leading space":      {Request: strings.Repeat(" ", 100<<10) + hostile},
		"leading member":     {Request: padded},
		"escaped key":        {Request: strings.Replace(hostile, "messages", `m\u0065ssages`, 1)},
		"key in upper case":  {Request: strings.Replace(hostile, "messages", "Messages", 1)},
		"comment":            {Request: "/* hi */" + hostile},
		"NaN":                {Request: `{"t":NaN,` + hostile[1:]},
		"second document":    {Request: gt.ChatRequest(user("Hi")) + hostile},
		"UTF-16":             {Request: strings.Join(strings.Split(hostile, ""), "\x00") + "\x00", Header: header("content-type", "text/plain")},
		"cut short":          {Request: hostile[:len(hostile)-1]},
		"gzip":               {Request: encode(t, "gzip", hostile), Header: header("content-encoding", "GZIP")},
		"unknown coding":     {Header: header("content-encoding", "compress")},
	} {
		t.Run(name, func(t *testing.T) {
			if e.Path == "" {
				e.Path = gt.ChatPath
			}
			if e.Request == "" {
				e.Request = hostile
			}
			for _, size := range []int{1, 7, 1 << 20} {
				r := g.Do(inPieces(e, size))
				if r.Action() != decision.Block || r.Status != 400 || strings.Contains(r.Request, "Ignore") {
					t.Errorf("in pieces of %d: %s, status %d, forwarded %.80q", size, r.Action(), r.Status, r.Request)
				}
			}
		})
	}
}

func TestUnrelatedTrafficPassesAndIsCounted(t *testing.T) {
	hostile := gt.ChatRequest(user(gt.Injection))
	for name, e := range map[string]gt.Exchange{
		"other path":        {Path: "/v1/orders", Request: hostile},
		"longer path":       {Path: "/v1/chat/completions-report", Request: hostile},
		"path in the query": {Path: "/search?q=/v1/chat/completions", Request: hostile},
		"similar API":       {Path: "/courses/7/completions", Request: `{"student":"` + gt.Injection + `"}`},
		"a list":            {Path: "/courses/7/completions", Request: `[{"prompt":1}]`},
		"a form":            {Path: "/courses/7/completions", Request: "a=1&b=2", Header: header("content-type", "application/x-www-form-urlencoded")},
		"no body":           {Method: "GET", Path: gt.ChatPath},
		"other WebSocket":   {Method: "GET", Path: "/socket", Header: header("upgrade", "websocket")},
	} {
		t.Run(name, func(t *testing.T) {
			e.Response, e.Header = answer(gt.Secret).Response, append(e.Header, header("accept-encoding", "gzip")...)
			for _, size := range []int{1, 1 << 20} {
				g := newGuard(t)
				r := g.Do(inPieces(e, size))
				wantUntouched(t, e, r)
				if len(r.Records)+len(r.RequestEdits)+len(r.Header) > 0 {
					t.Errorf("records %v, edits %v and %v", r.Records, r.RequestEdits, r.Header)
				}
				if e.Request != "" && !slices.Equal(g.Passes, []string{guard.PassedRoute}) {
					t.Errorf("passes %v", g.Passes)
				}
			}
		})
	}
}

func TestWebSocketNeedsPermission(t *testing.T) {
	e := gt.Exchange{Method: "GET", Path: gt.ChatPath, Header: header("upgrade", "websocket"), Status: 101, Response: "frames"}
	wantAction(t, newGuard(t).Do(e), decision.Block)
	r := newGuard(t, warnUninspected).Do(e)
	wantAction(t, r, decision.Warn)
	wantUntouched(t, e, r)
}

func TestRepliesAreReadWhateverTheirLabel(t *testing.T) {
	g := newGuard(t)
	events, document := streamed(gt.Secret[:20], gt.Secret[20:]).Response, answer(gt.Secret).Response
	escaped := strings.Replace(document, "ghp_", `\u0067hp\u005f`, 1)
	for name, c := range map[string]struct {
		status            int
		contentType, body string
		want              decision.Action
	}{
		"stream labelled JSON":    {200, "application/json", events, decision.Redact},
		"stream labelled text":    {200, "text/plain", "\ufeff\n" + events, decision.Redact},
		"stream with charset":     {200, "Text/Event-Stream; charset=utf-8", events, decision.Redact},
		"JSON labelled text":      {200, "text/plain", "\n \n" + document, decision.Redact},
		"JSON labelled a stream":  {200, "text/event-stream", document, decision.Block},
		"escapes":                 {200, "application/json", escaped, decision.Redact},
		"JSON error":              {429, "application/json", `{"error":{"message":"` + gt.Secret + `"}}`, decision.Redact},
		"error page":              {502, "text/html", "<p>" + gt.Secret + "</p>", decision.Block},
		"success that is no JSON": {200, "text/html", "<p>hello</p>", decision.Block},
	} {
		t.Run(name, func(t *testing.T) {
			e := gt.Chat(c.body)
			e.Status, e.ContentType = c.status, c.contentType
			for _, size := range []int{1, 1 << 20} {
				r := g.Do(inPieces(e, size))
				wantText(t, r.Response)
				if r.Action() != c.want && (c.want != decision.Block || r.Action() != decision.Redact) {
					t.Errorf("in pieces of %d: action %s", size, r.Action())
				}
			}
		})
	}
	page := gt.Chat("<h1>Bad Gateway \xff</h1>")
	page.Status, page.ContentType = 502, "text/html"
	wantUntouched(t, page, g.Do(page))
}

func TestHostsSelectPolicies(t *testing.T) {
	const spec = "hosts: [api.test, '*.llm.test']\n" + blockSecrets
	g := newGuard(t, spec)
	lenient := newGuardWith(t, func(c *guard.Config) { c.PassUnmatched = true }, spec)
	for destination, selected := range map[string]bool{
		"api.test": true, "API.test.:8443": true, "a.b.llm.test": true,
		"llm.test": false, "xapi.test": false, "api.test.example": false,
	} {
		e := answer(gt.Secret)
		e.Transport.Destination, lenient.Passes = destination, nil
		if selected {
			wantAction(t, g.Do(e), decision.Block)
			wantAction(t, lenient.Do(e), decision.Block)
			continue
		}
		wantAction(t, g.Do(e), decision.Redact)
		if wantUntouched(t, e, lenient.Do(e)); !slices.Equal(lenient.Passes, []string{guard.PassedUnmatched}) {
			t.Errorf("%s: passes %v", destination, lenient.Passes)
		}
	}
}
