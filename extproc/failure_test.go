package extproc

import (
	"bytes"
	"compress/gzip"
	"errors"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

func TestFailureToSendNeverClosesWithOK(t *testing.T) {
	for name, fail := range map[string]func() error{
		"panic": func() error { panic(guardtest.Secret) },
		"error": func() error { return errors.New("the connection broke") },
	} {
		t.Run(name, func(t *testing.T) {
			server, _ := newServer(t, modeDuplex)
			whole, _ := play(t, server, streamedChat()...)
			for failing := range whole.sent {
				stream := &script{ctx: t.Context(), messages: streamedChat()}
				stream.onSend = func() error {
					if len(stream.sent) == failing {
						return fail()
					}
					return nil
				}
				if err := server.Process(stream); err == nil || strings.Contains(err.Error(), guardtest.Secret) {
					t.Errorf("reply %d failed, and Process returned %v", failing, err)
				}
			}
		})
	}
}

func TestPanicInAProtocolIsRefused(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.DiscardHandler))
	server, _ := newServer(t, modeDuplex, func(*wire.Head) (wire.Claim, bool) { panic("broken") })
	if stream, err := play(t, server, streamedChat()...); !slices.Equal(stream.sent, []string{"immediate 500"}) {
		t.Errorf("sent %q and returned %v", stream.sent, err)
	}
}

func TestCancellationAtAnyPointFreesEverything(t *testing.T) {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	if _, err := w.Write([]byte(delta(guardtest.Secret[:20]))); err != nil || w.Flush() != nil {
		t.Fatal(err)
	}
	// A decoder has a goroutine of its own.
	gzipped := streamedChat()[:3]
	gzipped = append(gzipped,
		responseHeaders(":status", "200", "content-type", "text/event-stream", "content-encoding", "gzip"),
		responseBody(compressed.String(), false))
	for _, mode := range []BodyMode{modeDuplex, modeStreamed} {
		server, _ := newServer(t, mode)
		for _, messages := range [][]*message{streamedChat(), gzipped} {
			for count := range len(messages) + 1 {
				stream := &script{ctx: t.Context(), messages: messages[:count], end: status.Error(codes.Canceled, "reset")}
				if err := server.Process(stream); status.Code(err) != codes.Canceled || strings.Contains(stream.body.String(), guardtest.Secret[:20]) {
					t.Errorf("after %d messages, sent %q and returned %v", count, stream.body.String(), err)
				}
			}
		}
	}
}

func TestAbortRacingWithMessages(t *testing.T) {
	base, _ := newServer(t, modeDuplex)
	whole, _ := play(t, base, streamedChat()...)
	for round := range 400 {
		server := NewServer(base.engine, modeDuplex)
		stream := &script{ctx: t.Context(), messages: streamedChat()}
		stream.onRecv = func(left int) {
			if left == round%10 {
				server.Abort()
			}
			for range round / 10 % 4 {
				runtime.Gosched()
			}
		}
		err := server.Process(stream)
		body, sent := stream.body.String(), strings.Join(stream.sent, ", ")
		refused := strings.HasSuffix(sent, "immediate 503") || strings.Contains(body, "shieldmesh_unavailable")
		if strings.Contains(body, guardtest.Secret[:20]) || strings.Count(sent, "response_body end") > 1 ||
			err == nil && !refused && body != whole.body.String() {
			t.Fatalf("round %d: sent %s with %q, and returned %v", round, sent, body, err)
		}
	}
}

func TestExchangeThatBeginsAfterAnAbortFails(t *testing.T) {
	server, _ := newServer(t, modeDuplex)
	server.Abort()
	for range 100 {
		if stream, err := play(t, server, streamedChat()...); status.Code(err) != codes.Unavailable || len(stream.sent) > 0 {
			t.Fatalf("sent %q and returned %v", stream.sent, err)
		}
	}
}
