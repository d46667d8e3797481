package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
)

const (
	defaultMaxBytes = 32 << 20
	maxHeaderBytes  = 256 << 10
)

var (
	// ErrTooLarge means that the server sent more than [Options.MaxBytes].
	ErrTooLarge = errors.New("the server sent over the limit")
	// ErrRedirect means that the server answered with a redirect.
	ErrRedirect = errors.New("redirects are not followed")

	errHungUp      = errors.New("the server closed the connection without an answer")
	errOtherOrigin = finalError{errors.New("the server asks for messages at another origin")}
)

// finalError is a failure that does not come from the choice of transport.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// StatusError is an HTTP status that is not a success.
type StatusError int

func (e StatusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the server answered with HTTP %d %s", int(e), http.StatusText(int(e))))
}

// link is the [http.RoundTripper] of a session. It adds the headers, keeps to one
// origin, and remembers why a request failed.
type link struct {
	// ctx also bounds the requests that the SDK detaches from it.
	ctx    context.Context
	base   *http.Transport
	target *url.URL
	limit  int64
	read   atomic.Int64

	mu       sync.Mutex
	header   http.Header
	postPath string
	failure  error
}

func newLink(ctx context.Context, target *url.URL, opts Options) *link {
	l := &link{ctx: ctx, target: target, limit: cmp.Or(opts.MaxBytes, defaultMaxBytes), header: http.Header{}}
	l.base = &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxResponseHeaderBytes: maxHeaderBytes}
	if opts.Dialer != nil {
		l.base.Proxy, l.base.DialContext = nil, opts.Dialer.DialContext
	}
	maps.Copy(l.header, opts.Header)
	return l
}

func (l *link) setRevision(revision string) { l.setHeader("Mcp-Protocol-Version", revision) }
func (l *link) setMethod(method string)     { l.setHeader("Mcp-Method", method) }

func (l *link) setHeader(name, value string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.header.Set(name, value)
}

func (l *link) lastPostPath() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.postPath
}

func (l *link) lastFailure() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.failure
}

func (l *link) forgetFailure() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failure = nil
}

// fail keeps the first failure, which later ones follow from.
func (l *link) fail(err error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failure == nil {
		l.failure = err
	}
	return err
}

func (l *link) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != l.target.Scheme || !strings.EqualFold(request.URL.Host, l.target.Host) {
		return nil, l.fail(errOtherOrigin)
	}
	response, err := l.base.RoundTrip(l.prepare(request))
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		return nil, l.fail(errHungUp) // Some servers do so on a method that they do not know.
	}
	if err != nil {
		return nil, l.fail(finalError{explainTransport(err)})
	}
	if err := checkStatus(response); err != nil {
		return nil, errors.Join(l.fail(err), response.Body.Close())
	}
	response.Body = &countedBody{response.Body, l}
	return response, nil
}

func (l *link) prepare(request *http.Request) *http.Request {
	l.mu.Lock()
	defer l.mu.Unlock()
	request = request.Clone(l.ctx)
	maps.Copy(request.Header, l.header.Clone())
	if host := l.header.Get("Host"); host != "" {
		request.Host = host
	}
	if request.Method == http.MethodPost {
		l.postPath = request.URL.EscapedPath()
	}
	return request
}

// explainTransport drops the part of an error that quotes a reply which is not HTTP.
func explainTransport(err error) error {
	if strings.Contains(err.Error(), "malformed") {
		return errors.New("the reply is not HTTP")
	}
	return err
}

func checkStatus(response *http.Response) error {
	switch status := response.StatusCode; {
	case status < http.StatusMultipleChoices:
		return nil
	case status == http.StatusUnauthorized:
		return finalError{fmt.Errorf("%w; it needs a header with valid credentials", StatusError(status))}
	case status < http.StatusBadRequest:
		to, err := response.Location()
		if err != nil {
			return StatusError(status)
		}
		return finalError{fmt.Errorf("the server redirects to %.200q, and %w",
			to.Scheme+"://"+to.Host+to.EscapedPath(), ErrRedirect)}
	default:
		return StatusError(status)
	}
}

type countedBody struct {
	io.ReadCloser
	link *link
}

func (b *countedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.link.read.Add(int64(n)) > b.link.limit {
		return 0, b.link.fail(finalError{fmt.Errorf("%w of %d MiB", ErrTooLarge, b.link.limit>>20)})
	}
	return n, err
}
