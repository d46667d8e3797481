package endpoint

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/version"
)

const maxReplyBytes = 1 << 20

// Errors that a caller can do something about.
var (
	// ErrTooLong says that the model could not read all that it was sent.
	ErrTooLong = errors.New("the text is too long for the model")
	// ErrUnusableAnswer says that the server works, and the model did not answer as asked.
	ErrUnusableAnswer = errors.New("the model's answer")
	// ErrJailbreak says that the provider's own filter refused the text as an attack.
	ErrJailbreak = errors.New("the provider refused the text as a jailbreak")
)

var (
	errBusy       = errors.New("its queue is full")
	errLoop       = errors.New("the call would be about another filter's call")
	errUnreadable = errors.New("its reply is not in the format of its kind")

	// How OpenAI, vLLM, llama.cpp and TEI word an input that is too long, and Azure an attack.
	tooLongPattern   = regexp.MustCompile(`context[_ ](length|size)|must have less than \d+ (tokens|characters)`)
	jailbreakPattern = regexp.MustCompile(`"jailbreak"\s*:\s*\{[^{}]*"(detected|filtered)"\s*:\s*true`)
)

// Endpoint is one model on one server. It is safe for concurrent use.
type Endpoint struct {
	set     *Set
	spec    *Spec
	route   *url.URL
	timeout time.Duration
	client  *http.Client
	// slots holds a token for each call under way. admitted also counts those
	// that wait, up to room.
	slots    chan struct{}
	admitted atomic.Int64
	room     int64
}

// Name returns the name that policies know it by.
func (e *Endpoint) Name() string { return e.spec.Name }

// Kind returns the API that it speaks.
func (e *Endpoint) Kind() Kind { return e.spec.Kind }

// Concurrency returns how many calls it takes at once.
func (e *Endpoint) Concurrency() int { return cap(e.slots) }

// Timeout returns how long one call may take.
func (e *Endpoint) Timeout() time.Duration { return e.timeout }

// Fault names the endpoint in an error.
func (e *Endpoint) Fault(err error) error { return fmt.Errorf("endpoint %s: %w", e.spec.Name, err) }

// call posts the request, with the endpoint's parameters, and decodes the reply.
func (e *Endpoint) call(ctx context.Context, request map[string]any, reply any) error {
	if hopsOf(ctx) > maxHops {
		return e.Fault(errLoop)
	}
	for name, value := range e.spec.Parameters {
		if request[name] = value; string(value) == "null" {
			delete(request, name)
		}
	}
	body, err := json.Marshal(request)
	if err != nil {
		return e.Fault(errors.New("the request is not JSON"))
	}
	e.set.calls.Add(1)
	if body, err = e.queueAndPost(ctx, body); err != nil {
		if !errors.Is(err, context.Canceled) {
			e.set.failures.Add(1)
		}
		return e.Fault(err)
	}
	if json.Unmarshal(body, reply) != nil {
		return e.Fault(errUnreadable)
	}
	return nil
}

func (e *Endpoint) queueAndPost(ctx context.Context, body []byte) ([]byte, error) {
	defer e.admitted.Add(-1)
	if e.admitted.Add(1) > e.room {
		return nil, errBusy
	}
	ctx, cancel := context.WithTimeout(ctx, e.timeout)
	defer cancel()
	select {
	case e.slots <- struct{}{}:
		defer func() { <-e.slots }()
		return e.post(ctx, body)
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting in its queue: %w", ctx.Err())
	}
}

func (e *Endpoint) post(ctx context.Context, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.route.String(), bytes.NewReader(body))
	if err != nil {
		return nil, transportFault(ctx, err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "shieldmesh/"+version.Version)
	request.Header.Set(MarkerHeader, e.set.mark(ctx, request.Host, body, time.Now().Add(e.timeout+clockSkew)))
	// This lets the transport try again on an idle connection that the server has closed. It is not sent.
	request.Header["Idempotency-Key"] = nil
	if err := e.authorize(request.Header); err != nil {
		return nil, err
	}
	response, err := e.client.Do(request)
	if err != nil {
		return nil, transportFault(ctx, err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	switch {
	case err != nil:
		return nil, transportFault(ctx, err)
	case response.StatusCode != http.StatusOK:
		return nil, statusFault(response.StatusCode, reply)
	case len(reply) > maxReplyBytes:
		return nil, fmt.Errorf("its reply is over %d bytes", maxReplyBytes)
	default:
		return reply, nil
	}
}

func (e *Endpoint) authorize(header http.Header) error {
	c := &e.spec.Credential
	if *c == (Credential{}) {
		return nil
	}
	key := os.Getenv(c.Env)
	if c.Env == "" {
		content, err := os.ReadFile(cmp.Or(c.File, filepath.Join(SecretDir, e.spec.Name)))
		if err != nil {
			return errors.New("its credential is missing or cannot be read")
		}
		key = string(content)
	}
	switch key = strings.TrimSpace(strings.TrimPrefix(key, "\ufeff")); {
	case key == "":
		return errors.New("its credential is empty")
	case strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }):
		return errors.New("its credential is not one line of ASCII")
	case c.Header != "":
		header.Set(c.Header, key)
	default:
		header.Set("Authorization", "Bearer "+key)
	}
	return nil
}

// transportFault keeps only the class of err, whose text has the URL and can quote the reply.
func transportFault(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("waiting for its reply: %w", ctx.Err())
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("its certificate is not trusted")
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("its host name does not resolve")
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return errors.New("the connection failed")
}

func statusFault(status int, reply []byte) error {
	refused := status == http.StatusBadRequest || status == http.StatusUnprocessableEntity
	switch {
	case status == http.StatusRequestEntityTooLarge || refused && tooLongPattern.Match(reply):
		return ErrTooLong
	case refused && jailbreakPattern.Match(reply):
		return ErrJailbreak
	case status/100 == 3:
		return fmt.Errorf("it answered %d, and redirects are not followed", status)
	default:
		return fmt.Errorf("it answered %d", status)
	}
}
