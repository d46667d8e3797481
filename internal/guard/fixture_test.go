package guard_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/coding"
	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/protocols"
)

// Specs that several tests use.
const (
	refuseModel = `
rego: |
  package shield
  block contains {"reason": "not approved"} if input.model == "old"
`
	redactSecrets   = "rules: [{match: {types: [secret]}, action: Redact}]\n"
	blockSecrets    = "rules: [{match: {types: [secret]}, action: Block}]\n"
	warnUninspected = "rules: [{match: {types: [uninspected]}, action: Warn}]\n"
)

const (
	contentPath = "choices.delta.content"
	withheld    = "ShieldMesh withheld"
)

// newGuard returns a guard of every protocol, with a policy for each spec.
func newGuard(tb testing.TB, specs ...string) *gt.Guard {
	return newGuardWith(tb, func(*guard.Config) {}, specs...)
}

func newGuardWith(tb testing.TB, configure func(*guard.Config), specs ...string) *gt.Guard {
	var manifests strings.Builder
	for i, spec := range specs {
		manifests.WriteString(gt.Policy(fmt.Sprint("p", i), spec))
	}
	return gt.NewWith(tb, manifests.String(), func(c *guard.Config) { c.Protocols = protocols.All(); configure(c) })
}

// ask returns an exchange whose request has these messages.
func ask(messages ...string) gt.Exchange {
	e := answer("Fine.")
	e.Request = gt.ChatRequest(messages...)
	return e
}

func user(text string) string { return gt.ChatMessage("user", text) }

// answer returns an exchange whose reply says text.
func answer(text string) gt.Exchange { return gt.Chat(gt.ChatReply(gt.ChatMessage("assistant", text))) }

// streamed returns an exchange whose reply streams the deltas.
func streamed(deltas ...string) gt.Exchange { return gt.ChatStream(content(deltas...), gt.ChatFinish) }

func content(deltas ...string) string { return gt.ChatEvents(`{"content":$}`, deltas...) }

func callEvent(index int, name, arguments string) string {
	return gt.ChatEvent(fmt.Sprintf(`{"tool_calls":[{"index":%d,"function":{"name":%q,"arguments":%s}}]}`, index, name, jsondoc.Quote(arguments)))
}

func tool(name, description string) string {
	return `{"type":"function","function":{"name":"` + name + `","description":` + jsondoc.Quote(description) + `}}`
}

// header returns the header with these names and values.
func header(pairs ...string) wire.Header {
	var h wire.Header
	for pair := range slices.Chunk(pairs, 2) {
		h = append(h, wire.Field{Name: pair[0], Value: pair[1]})
	}
	return h
}

func removes(edits wire.Header, name string) bool {
	return slices.Contains(edits, wire.Field{Name: name})
}

func inPieces(e gt.Exchange, size int) gt.Exchange {
	e.Split = func() int { return size }
	return e
}

func encode(tb testing.TB, name, plain string) string {
	chain, err := coding.Parse(name)
	if err != nil {
		tb.Fatal(err)
	}
	encoded, err := chain.Encode([]byte(plain))
	if err != nil {
		tb.Fatal(err)
	}
	return string(encoded)
}

// openStream returns an exchange that has had the headers of a streamed reply.
func openStream(tb testing.TB, g *gt.Guard) *guard.Exchange {
	x := g.Begin(guard.Transport{Destination: "api.test"})
	tb.Cleanup(x.Close)
	x.RequestHeaders(wire.NewHead("POST", gt.ChatPath, nil, true))
	x.RequestBody([]byte(gt.Chat("").Request), true)
	x.ResponseHeaders(200, header("content-type", "text/event-stream"), false)
	return x
}

// feed returns what leaves after the next piece of a reply.
func feed(x *guard.Exchange, piece string) string {
	return string(x.ResponseBody([]byte(piece), false).Body)
}

func wantAction(t *testing.T, r *gt.Result, want decision.Action) {
	t.Helper()
	if got := r.Action(); got != want {
		t.Errorf("action %s, want %s; findings %v, reply %d %.300q", got, want, r.Findings(), r.Status, r.Response)
	}
}

func wantUntouched(t *testing.T, e gt.Exchange, r *gt.Result) {
	t.Helper()
	if r.Request != e.Request || r.Response != e.Response {
		t.Errorf("the bytes changed:\nrequest  %.400q\nresponse %.400q", r.Request, r.Response)
	}
}

// wantText checks that text has all of present, and not the end of the secret.
func wantText(t *testing.T, text string, present ...string) {
	t.Helper()
	for _, s := range present {
		if !strings.Contains(text, s) {
			t.Errorf("%q is missing from %.600q", s, text)
		}
	}
	if strings.Contains(text, gt.Secret[4:12]) || strings.Contains(text, gt.Secret[32:]) {
		t.Errorf("the secret is in %.600q", text)
	}
}

// failures returns the causes of the recorded failures.
func failures(records []*decision.Record) (causes []decision.Cause) {
	for _, record := range records {
		for _, p := range record.Policies {
			if p.Failure != nil {
				causes = append(causes, p.Failure.Cause)
			}
		}
	}
	return causes
}
