package main

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/bundle"
)

// logLines is a log that a test can wait on. Lines that nobody reads in time are lost.
type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	select {
	case l <- string(line):
	default:
	}
	return len(line), nil
}

var adminAddress = regexp.MustCompile(`admin=(\S+)`)

// adminAfter waits for a line with the message, and returns the admin port's URL.
func (l logLines) adminAfter(t *testing.T, message string) string {
	t.Helper()
	for {
		select {
		case line := <-l:
			if strings.Contains(line, message) {
				return "http://" + adminAddress.FindStringSubmatch(line)[1]
			}
		case <-time.After(time.Minute):
			t.Fatalf("the log never said %q", message)
		}
	}
}

func start(t *testing.T, args ...string) (log logLines, stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	log, done := make(logLines, 256), make(chan struct{})
	cmd := newCommand()
	cmd.SetArgs(append(args, "--admin", "127.0.0.1:0"))
	cmd.SetErr(log)
	go func() {
		defer close(done)
		if err := cmd.ExecuteContext(ctx); err != nil {
			t.Error(err)
		}
	}()
	stop = func() { cancel(); <-done }
	t.Cleanup(stop)
	return log, stop
}

func wantPage(t *testing.T, url string, code int, text string) {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); response.StatusCode != code || !strings.Contains(string(body), text) {
		t.Errorf("%s: got %d %.200q, want %d %q", url, response.StatusCode, body, code, text)
	}
}

func TestReadyOnlyWithASnapshotAndThenWithoutTheOperator(t *testing.T) {
	encoded, err := bundle.Encode(&bundle.Snapshot{Policies: []bundle.Policy{{Refused: "not here"}}})
	if err != nil {
		t.Fatal(err)
	}
	release := make(chan struct{}, 1) // The operator answers once, when it is told to.
	operator := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-release:
			_, _ = w.Write(encoded)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(operator.Close)
	t.Setenv(caVariable, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: operator.Certificate().Raw})))
	socket := filepath.Join(t.TempDir(), "s")
	args := []string{"--operator", operator.URL, "--token-file", writeFile(t, "token", "t"), "--state-dir", t.TempDir(), "--listen", "unix://" + socket}
	listens := func() bool {
		conn, err := net.Dial("unix", socket)
		return err == nil && conn.Close() == nil
	}

	log, stop := start(t, args...)
	admin := log.adminAfter(t, "waiting for the first snapshot")
	wantPage(t, admin+"/healthz", http.StatusOK, "ok")
	if wantPage(t, admin+"/readyz", http.StatusServiceUnavailable, "no policies"); listens() {
		t.Error("it listens for Envoy before it has a snapshot")
	}
	release <- struct{}{}
	wantPage(t, log.adminAfter(t, "msg=ready")+"/readyz", http.StatusOK, "ok")
	stop()

	log, _ = start(t, args...)
	if wantPage(t, log.adminAfter(t, "msg=ready")+"/metrics", http.StatusOK, "shieldmesh_rejected_objects 1"); !listens() {
		t.Error("it does not listen for Envoy")
	}
}

func TestOperatorFlagErrorsNameTheCause(t *testing.T) {
	operator := httptest.NewTLSServer(http.NotFoundHandler())
	defer operator.Close()
	t.Setenv(caVariable, "")
	ca := writeFile(t, "ca", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: operator.Certificate().Raw})))
	token := writeFile(t, "token", "t")
	with := func(args ...string) []string {
		return append([]string{"--operator", operator.URL, "--operator-ca", ca, "--token-file", token}, args...)
	}
	for want, args := range map[string][]string{
		"need --operator":               {"--state-dir", t.TempDir()},
		"--operator is empty":           {"--operator", ""},
		"--policy exclude each other":   with("--policy", ca),
		"--label exclude each other":    with("--label", "a=b"),
		"needs --token-file":            with("--token-file", ""),
		"or the PEM in " + caVariable:   with("--operator-ca", ""),
		"not a URL such as https://":    with("--operator", strings.Replace(operator.URL, "https", "http", 1)),
		"holds no PEM certificate":      with("--operator-ca", token),
		"reading the token":             with("--token-file", token+".missing"),
		"preparing the state directory": with("--state-dir", token),
	} {
		if _, err := execute(t, args...); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
