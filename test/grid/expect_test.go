package grid

import (
	"bytes"
	"encoding/base64"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"

	"github.com/shieldmesh/shieldmesh/internal/decision"
)

const (
	requestPhase, responsePhase = "request", "response"
	redaction                   = "[REDACTED]"
	// fragment is the length of the shortest piece of a secret that counts as a leak.
	fragment = 5
)

var (
	secret = "gh" + "p_" + "x7Kq2VbN9mRt4Wz" + "Lc8YdJ3fHs6PgA1uEo5Ti"

	wrappedChunk = regexp.MustCompile(`"bytes":"([^"]+)"`)
	blockMessage = regexp.MustCompile(`^Blocked by ShieldMesh: .+ \(decision (\S+)\)$`)
)

// legible adds to a body what InvokeModel wraps in base64.
func legible(plain []byte) []byte {
	text := bytes.Clone(plain)
	for _, match := range wrappedChunk.FindAllSubmatch(plain, -1) {
		text, _ = base64.StdEncoding.AppendDecode(text, match[1])
	}
	return text
}

// leakIn returns the surroundings of the first fragment of value in text.
func leakIn(text []byte, value string) []byte {
	for i := range len(value) - fragment + 1 {
		if at := bytes.Index(text, []byte(value[i:i+fragment])); at >= 0 {
			return text[max(0, at-150):min(len(text), at+50)]
		}
	}
	return nil
}

func (x *exchange) atProvider() *providerView {
	x.t.Helper()
	view := x.provider.Load()
	if view == nil {
		x.t.Fatalf("the request did not reach the provider: %v", x.err)
	}
	return view
}

func (x *exchange) wantAnswer(want answer) {
	x.t.Helper()
	if x.err != nil {
		x.t.Fatalf("the SDK failed: %v\nreply: %.2000q", x.err, x.received.plain)
	}
	if diff := cmp.Diff(want, x.got); diff != "" {
		x.t.Errorf("the SDK's answer (-want +got):\n%s", diff)
	}
	x.wantOneAttempt()
}

func (x *exchange) wantOneAttempt() {
	x.t.Helper()
	if x.attempts != 1 {
		x.t.Errorf("the SDK made %d attempts, want 1", x.attempts)
	}
}

// wantBlock returns the record of the decision that the SDK's error names.
func (x *exchange) wantBlock(phase string) decision.Record {
	x.t.Helper()
	message, ok := x.api.apiError(x.err)
	match := blockMessage.FindStringSubmatch(message)
	if !ok || match == nil {
		x.t.Fatalf("got %T %v with the message %q, want the SDK's own error with ours\nreply: %.2000q", x.err, x.err, message, x.received.plain)
	}
	x.wantOneAttempt()
	if reached := x.provider.Load() != nil; reached != (phase == responsePhase) {
		x.t.Errorf("blocked in the %s, and the provider was reached: %t", phase, reached)
	}
	if id := x.header.Get("X-Shield-Decision-Id"); phase == requestPhase || !x.streamed {
		if x.status != http.StatusBadRequest || id != match[1] {
			x.t.Errorf("got status %d and decision %q, want 400 and %q", x.status, id, match[1])
		}
	}
	record := x.wantAction(phase, decision.Block)
	if record.ID != match[1] {
		x.t.Errorf("the error names decision %s, and the record is %s", match[1], record.ID)
	}
	return record
}

func (x *exchange) wantAction(phase string, action decision.Action) decision.Record {
	x.t.Helper()
	record := x.decision(phase)
	if record.Action != action || record.API != x.api.recordedAs || record.Model != x.api.model() {
		x.t.Errorf("want %s on %s of %s, got the record %s", action, x.api.model(), x.api.recordedAs, marshal(record))
	}
	return record
}

// wantFinding returns the record's first finding of a type on a surface.
func (x *exchange) wantFinding(record decision.Record, kind, surface string) decision.Finding {
	x.t.Helper()
	for _, policy := range record.Policies {
		if i := slices.IndexFunc(policy.Findings, func(f decision.Finding) bool { return f.Type == kind && f.Surface == surface }); i >= 0 {
			return policy.Findings[i]
		}
	}
	x.t.Fatalf("no %s in %s: %s", kind, surface, marshal(record))
	return decision.Finding{}
}

func (x *exchange) wantNoneAtClient(value string) {
	x.t.Helper()
	if leak := leakIn(append(legible(x.received.plain), marshal(x.header)...), value); leak != nil {
		x.t.Errorf("leaked to the client: %q", leak)
	}
}

func (x *exchange) wantNoneAtProvider(value string) {
	x.t.Helper()
	if view := x.provider.Load(); view != nil {
		if leak := leakIn(view.arrived.plain, value); leak != nil {
			x.t.Errorf("leaked to the provider: %q", leak)
		}
	}
}

func (x *exchange) wantRequestUntouched() {
	x.t.Helper()
	x.wantSame("request", x.sent.wire, x.atProvider().arrived.wire)
}

// wantRequestWith wants the request with one text replaced, and no other byte changed.
func (x *exchange) wantRequestWith(old, replacement string) {
	x.t.Helper()
	if !bytes.Contains(x.sent.plain, []byte(old)) {
		x.t.Fatalf("the SDK did not send %q", old)
	}
	x.wantSame("request", bytes.ReplaceAll(x.sent.plain, []byte(old), []byte(replacement)), x.atProvider().arrived.plain)
}

// wantReplyUntouched lets a compressed stream arrive decompressed.
func (x *exchange) wantReplyUntouched() {
	x.t.Helper()
	if served := x.atProvider().served; x.streamed {
		x.wantSame("reply", served.plain, x.received.plain)
	} else {
		x.wantSame("reply", served.wire, x.received.wire)
	}
}

func (x *exchange) wantUntouched() {
	x.t.Helper()
	x.wantRequestUntouched()
	x.wantReplyUntouched()
}

func (x *exchange) wantFlowed() {
	x.t.Helper()
	if x.atProvider().stalled.Load() {
		x.t.Errorf("%q was held until the stream ended", x.awaited)
	}
}

func (x *exchange) wantSame(what string, want, got []byte) {
	x.t.Helper()
	if bytes.Equal(want, got) {
		return
	}
	at := 0
	for at < min(len(want), len(got)) && want[at] == got[at] {
		at++
	}
	from := max(0, at-100)
	x.t.Errorf("the %s differs at byte %d:\nwant %.300q\n got %.300q", what, at, want[from:], got[from:])
}

// redacted returns the answer with value replaced wherever it is.
func (a answer) redacted(value string) answer {
	replace := strings.NewReplacer(value, redaction).Replace
	a.Reasoning, a.Text, a.Calls = replace(a.Reasoning), replace(a.Text), slices.Clone(a.Calls)
	for i := range a.Calls {
		a.Calls[i].Arguments = replace(a.Calls[i].Arguments)
	}
	return a
}
