package grid

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

func eachStream(t *testing.T, test func(t *testing.T, s setup)) {
	eachAPI(t, allAPIs, func(t *testing.T, a api) { eachEncoding(t, setup{api: a, streamed: true}, test) })
}

func TestBufferBlocksAStreamWithARealStatus(t *testing.T) {
	eachStream(t, func(t *testing.T, s setup) {
		s.policy = bufferingAndBlocking
		x := s.play(t, inToolCall.withSecret())
		record := x.wantBlock(responsePhase)
		if x.status != http.StatusBadRequest || x.header.Get("X-Shield-Decision-Id") != record.ID {
			t.Errorf("got status %d and the header %v, want 400 and decision %s", x.status, x.header, record.ID)
		}
		x.wantNoneAtClient(secret)
		x.wantNoneAtClient(firstWord)
	})
}

func TestBufferStillDeliversAStream(t *testing.T) {
	eachStream(t, func(t *testing.T, s setup) {
		s.policy = buffering
		sc := newScene()
		x := s.play(t, sc)
		x.wantAnswer(sc.answer)
		x.wantUntouched()

		sc = inOutput.withSecret()
		x = s.play(t, sc)
		x.wantAnswer(sc.redacted(secret))
		x.wantNoneAtClient(secret)
	})
}

func TestPassthroughGuardsRequestsAndOnlyRecordsReplies(t *testing.T) {
	eachStream(t, func(t *testing.T, s setup) {
		s.policy = passingThrough
		s.play(t, inUser.withSecret()).wantBlock(requestPhase)

		s.awaited = secret[:len("gh")+5]
		sc := inOutput.with(secret)
		x := s.play(t, sc)
		x.wantAnswer(sc.answer)
		x.wantFlowed()
		x.wantSame("reply", x.atProvider().served.wire, x.received.wire)
		record := x.wantAction(responsePhase, decision.Allow)
		if x.wantFinding(record, "secret", "output"); record.Policies[0].Enforced || record.Policies[0].Action != decision.Block {
			t.Errorf("want a block that was not enforced, got %s", marshal(record))
		}
	})
}

func TestStreamThatEndsInMidSecretIsTheSDKsOwnError(t *testing.T) {
	eachAPI(t, editableAPIs, func(t *testing.T, a api) {
		head := secret[:len(secret)/2]
		cut := func(text string) []string { return strings.SplitAfter(text, head) }
		x := setup{api: a, streamed: true, cut: cut, endAfter: head}.play(t, inOutput.withSecret())
		if message, _ := a.apiError(x.err); !strings.HasPrefix(message, "ShieldMesh reached no decision") {
			t.Errorf("got %T %v with the message %q, want the SDK's own error with ours", x.err, x.err, message)
		}
		x.wantOneAttempt()
		x.wantNoneAtClient(secret)
		x.wantAction(responsePhase, decision.Fail)
	})
}

// In STREAMED mode the status has left before the body is read.
func TestBlockWithoutAStatusIsStillAnError(t *testing.T) {
	running := private(t, stack.Options{Mode: stack.Streamed})
	eachAPI(t, editableAPIs, func(t *testing.T, a api) {
		x := setup{api: a, stack: running, policy: blocking}.play(t, inOutput.withSecret())
		if x.err == nil || errors.Is(x.err, errUnfinished) {
			t.Errorf("the SDK took %q for a success", x.received.plain)
		}
		x.wantOneAttempt()
		x.wantNoneAtClient(secret)
	})
}
