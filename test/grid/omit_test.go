package grid

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
)

var stopsForACall = regexp.MustCompile(`"(finish_reason|stop_reason|stopReason)":"tool_`)

func TestRefusedCallsLeaveANormalReply(t *testing.T) {
	kept, other, refused := newCall("deploy", "staging"), newCall("read_log", "staging"), newCall("undeclared", "zqzqzqzqzqzq")
	eachWay(t, allAPIs, func(t *testing.T, s setup) {
		s.policy = omitting
		for _, calls := range [][]call{{refused}, {refused, kept}, {kept, refused}, {kept, refused, other}, {refused, kept, refused}, {refused, refused}} {
			sc := newScene()
			sc.Calls = calls
			x := s.play(t, sc)

			want := sc.answer
			if want.Calls = slices.DeleteFunc(slices.Clone(calls), func(c call) bool { return c == refused }); len(want.Calls) == 0 {
				want.Calls = nil
			}
			note := strings.TrimPrefix(x.got.Text, sc.Text)
			want.Text += note
			x.wantAnswer(want)
			x.wantNoneAtClient("zqzqzq")
			record := x.wantAction(responsePhase, decision.Redact)
			if strings.Count(note, "refused a call to undeclared") != len(calls)-len(want.Calls) || !strings.Contains(note, record.ID) {
				t.Errorf("for %v, the note is %q", calls, note)
			}
			served, received := legible(x.atProvider().served.plain), legible(x.received.plain)
			if got, want := stopsForACall.Match(received), stopsForACall.Match(served) && len(want.Calls) > 0; got != want {
				t.Errorf("for %v, the reply stops for a call: %t\n%s", calls, got, bytes.ToValidUTF8(received, nil))
			}
		}
	})
}

func TestReplyWithNoRefusedCallIsUntouched(t *testing.T) {
	eachWay(t, allAPIs, func(t *testing.T, s setup) {
		s.policy = omitting
		sc := newScene()
		x := s.play(t, sc)
		x.wantAnswer(sc.answer)
		x.wantUntouched()
	})
}
