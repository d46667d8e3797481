package bundle

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// call is a request that the stand-in holds until the test answers it.
type call struct {
	header http.Header
	body   []byte
	answer chan http.HandlerFunc
}

func (c call) reply(code int, body []byte) {
	c.answer <- func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", PathSightings)
		w.WriteHeader(code)
		_, _ = w.Write(body)
	}
}

func (c call) hangUp() {
	c.answer <- func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
}

func (c call) want(t *testing.T, pairs ...string) call {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := c.header.Get(pairs[i]); got != pairs[i+1] {
			t.Errorf("%s is %q, want %q", pairs[i], got, pairs[i+1])
		}
	}
	return c
}

type standIn struct {
	config         ClientConfig
	polls, reports chan call
}

func newStandIn(t *testing.T) *standIn {
	s := &standIn{polls: make(chan call, 8), reports: make(chan call, 8)}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		c := call{r.Header, body, make(chan http.HandlerFunc, 1)}
		map[string]chan call{PathBundle: s.polls, PathSightings: s.reports}[r.URL.Path] <- c
		select {
		case answer := <-c.answer:
			answer(w, r)
		case <-r.Context().Done():
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	dir := t.TempDir()
	s.config = ClientConfig{URL: server.URL, TokenFile: filepath.Join(dir, "token"), StateDir: filepath.Join(dir, "state"), CA: func() ([]byte, error) {
		return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), nil
	}}
	must(t, os.WriteFile(s.config.TokenFile, []byte("first\n"), 0o600))
	return s
}

// start runs a client, which cannot load a snapshot whose policy is named "fatal",
// and rejects one named "bad".
func (s *standIn) start(t *testing.T) (c *Client, loads chan string, stop func()) {
	c, err := NewClient(s.config)
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	loads, done := make(chan string, 8), make(chan struct{})
	go func() {
		defer close(done)
		c.Run(ctx, func(s *Snapshot) ([]Rejection, error) {
			p := s.Policies[0]
			if p.Name == "fatal" {
				return nil, errors.New("cannot")
			}
			if loads <- p.Name; p.Name == "bad" {
				return []Rejection{{Ref: p.Ref}, {Ref: Ref{Kind: "ClusterMCPServerPin", Name: "x"}}}, nil
			}
			return nil, nil
		})
	}()
	stop = func() { cancel(); <-done }
	t.Cleanup(stop)
	return c, loads, stop
}

func next[T any](t *testing.T, from chan T) T {
	t.Helper()
	select {
	case v := <-from:
		return v
	case <-time.After(time.Minute):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

func TestPollsReportWhatIsInForce(t *testing.T) {
	s := newStandIn(t)
	_, loads, _ := s.start(t)
	good, goodBundle := sample(t, "good")
	bad, badBundle := sample(t, "bad")
	_, fatalBundle := sample(t, "fatal")

	first := next(t, s.polls).want(t, "Authorization", "Bearer first", "If-None-Match", "", HeaderLoaded, "", "Prefer", "wait=25")
	must(t, os.WriteFile(s.config.TokenFile, []byte("second"), 0o600))
	first.reply(http.StatusOK, badBundle)
	inForce := func() call {
		return next(t, s.polls).want(t, "Authorization", "Bearer second", "If-None-Match", `"`+bad.Revision+`"`, HeaderLoaded, bad.Revision,
			HeaderRejected, "ShieldPolicy/a/bad,ClusterMCPServerPin//x")
	}
	inForce().reply(http.StatusServiceUnavailable, nil)
	inForce().reply(http.StatusOK, goodBundle[:40])
	inForce().reply(http.StatusNotModified, nil)
	inForce().reply(http.StatusOK, fatalBundle)
	inForce().reply(http.StatusTemporaryRedirect, nil)
	inForce().reply(http.StatusOK, badBundle)
	inForce().hangUp()
	inForce().reply(http.StatusOK, goodBundle)
	next(t, s.polls).want(t, HeaderLoaded, good.Revision, HeaderRejected, "")
	if got := next(t, loads) + " " + next(t, loads); got != "bad good" || len(loads)+len(s.reports) > 0 {
		t.Errorf("loaded %s and %d more; followed %d redirects", got, len(loads), len(s.reports))
	}
}

func TestSnapshotOutlivesARestart(t *testing.T) {
	s := newStandIn(t)
	good, encoded := sample(t, "good")
	_, _, stop := s.start(t)
	next(t, s.polls).reply(http.StatusOK, encoded)
	next(t, s.polls)
	stop()
	file := filepath.Join(s.config.StateDir, stateFile)
	info, err := os.Stat(file)
	must(t, err)
	if entries, _ := os.ReadDir(s.config.StateDir); info.Mode() != 0o600 || len(entries) != 1 {
		t.Errorf("mode %v, files %v", info.Mode(), entries)
	}

	_, loads, stop := s.start(t)
	next(t, s.polls).want(t, HeaderLoaded, good.Revision)
	if stop(); len(loads) != 1 {
		t.Error("the saved snapshot was not loaded")
	}

	must(t, os.Truncate(file, info.Size()/2))
	_, loads, _ = s.start(t)
	if next(t, s.polls).want(t, HeaderLoaded, ""); len(loads) != 0 {
		t.Error("a damaged snapshot was loaded")
	}
}

func TestTokenGoesOnlyToTheOperator(t *testing.T) {
	s := newStandIn(t)
	s.config.URL = strings.Replace(s.config.URL, "127.0.0.1", "localhost", 1) // Its certificate lacks this name.
	c, err := NewClient(s.config)
	must(t, err)
	if _, err := c.fetch(t.Context(), loaded{}); err == nil || !strings.Contains(err.Error(), "x509") || len(s.polls) > 0 {
		t.Errorf("got %v after %d requests", err, len(s.polls))
	}
}

func TestBackoffGrowsToItsLimitWithJitter(t *testing.T) {
	var b backoff
	waits := map[time.Duration]bool{}
	for i := range 30 {
		wait := b.after(io.EOF)
		if waits[wait] = true; wait > maxBackoff || i == 0 && wait > minBackoff || i > 8 && wait < maxBackoff/2 {
			t.Errorf("wait %d is %v", i, wait)
		}
	}
	if asked := new(backoff).after(&statusError{retryAfter: 2 * time.Second}); len(waits) < 20 || asked < 2*time.Second {
		t.Errorf("%d different waits, and %v after being asked for 2s", len(waits), asked)
	}
}

func TestSightingsAreBatchedAndSentAgainIfLost(t *testing.T) {
	s := newStandIn(t)
	c, _, _ := s.start(t)
	sight := func(pin, name, definition string) {
		buffer := []byte(definition)
		c.Sighted(Ref{Name: pin}, "a", Sighting{Kind: "tool", Name: name, Definition: buffer})
		clear(buffer)
	}
	expect := func(want string) call {
		t.Helper()
		request := next(t, s.reports).want(t, "Authorization", "Bearer first")
		var r Sightings
		must(t, json.Unmarshal(request.body, &r))
		got := r.Namespace + "/" + r.Pin.Name
		for _, d := range r.Definitions {
			got += " " + d.Name + "=" + string(d.Definition)
		}
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		return request
	}
	sight("p", "x", `"<1>"`)
	held := expect(`a/p x="<1>"`)
	sight("q", "x", "1")
	sight("q", "y", "1")
	held.hangUp()
	held = expect("a/q x=1 y=1")
	sight("q", "y", "2")
	held.reply(http.StatusTooManyRequests, nil)
	expect(`a/p x="<1>"`).reply(http.StatusForbidden, nil)
	expect("a/q x=1 y=2").reply(http.StatusNoContent, nil)
	sight("q", "x", "1")
	sight("q", "y", "1")
	expect("a/q y=1").reply(http.StatusNoContent, nil)
}
