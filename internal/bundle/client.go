package bundle

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"
)

const (
	connectTimeout = 5 * time.Second
	minBackoff     = 100 * time.Millisecond
	// maxBackoff is well within the time for which the operator counts a silent filter.
	maxBackoff = 8 * time.Second
)

// ClientConfig says how a filter reaches the operator.
type ClientConfig struct {
	// URL is the operator's, with https.
	URL string
	// CA returns the PEM of its authorities, for each connection.
	CA func() ([]byte, error)
	// TokenFile is read for each request, since the kubelet replaces it.
	TokenFile string
	// StateDir, if it is set, keeps the last good snapshot.
	StateDir string
}

// Client is a filter's side of the exchange with the operator.
type Client struct {
	config ClientConfig
	base   *url.URL
	http   *http.Client
	outbox *outbox
	health health
}

// NewClient checks config, and connects to nothing yet.
func NewClient(config ClientConfig) (*Client, error) {
	base, err := url.Parse(config.URL)
	if err != nil || base.Scheme != "https" || base.Hostname() == "" || base.User != nil {
		return nil, errors.New("the operator's address is not a URL such as https://shieldmesh.shieldmesh-system.svc:8443")
	}
	c := &Client{config: config, base: base, outbox: newOutbox()}
	if _, err := c.authorities(); err != nil {
		return nil, err
	}
	if _, err := c.token(); err != nil {
		return nil, err
	}
	if err := c.prepareState(); err != nil {
		return nil, err
	}
	c.http = &http.Client{
		Transport: &http.Transport{DialTLSContext: c.dial, IdleConnTimeout: time.Minute, DisableCompression: true},
		// The token is for the operator alone.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return c, nil
}

func (c *Client) authorities() (*x509.CertPool, error) {
	pem, err := c.config.CA()
	if err != nil {
		return nil, fmt.Errorf("reading the operator's CA: %w", err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(pem) {
		return nil, errors.New("the operator's CA holds no PEM certificate")
	}
	return pool, nil
}

func (c *Client) token() (string, error) {
	content, err := os.ReadFile(c.config.TokenFile)
	if err != nil {
		return "", fmt.Errorf("reading the token: %w", err)
	}
	token := strings.TrimSpace(string(content))
	if token == "" {
		return "", fmt.Errorf("the token file %s is empty", c.config.TokenFile)
	}
	return token, nil
}

func (c *Client) dial(ctx context.Context, network, address string) (net.Conn, error) {
	roots, err := c.authorities()
	if err != nil {
		return nil, err
	}
	// A poll is silent while it waits, so only probes show that the operator's node is gone.
	probes := net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 2 * time.Second, Count: 3}
	dialer := tls.Dialer{
		NetDialer: &net.Dialer{Timeout: connectTimeout, KeepAliveConfig: probes},
		Config:    &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS13},
	}
	return dialer.DialContext(ctx, network, address)
}

// do sends a request with the filter's token.
func (c *Client) do(ctx context.Context, method, path string, header http.Header, body io.Reader) (*http.Response, error) {
	token, err := c.token()
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, c.base.JoinPath(path).String(), body)
	if err != nil {
		return nil, err
	}
	request.Header = header
	request.Header.Set("Authorization", "Bearer "+token)
	return c.http.Do(request)
}

// statusError is an answer other than the one that was hoped for.
type statusError struct {
	code       int
	message    string
	retryAfter time.Duration
}

func newStatusError(response *http.Response) *statusError {
	message, _ := io.ReadAll(io.LimitReader(response.Body, 256))                // The code says enough without it.
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16) // Without one, it is 0.
	return &statusError{response.StatusCode, strings.TrimSpace(string(message)), time.Duration(seconds) * time.Second}
}

func (e *statusError) Error() string {
	return fmt.Sprintf("the operator answered %d %s: %q", e.code, http.StatusText(e.code), e.message)
}

// backoff spaces retries. Its zero value starts afresh.
type backoff struct{ ceiling time.Duration }

// after returns how long to wait after err: a random time, so that filters do not
// all return at once.
func (b *backoff) after(err error) time.Duration {
	b.ceiling = max(2*b.ceiling, minBackoff)
	if status, ok := errors.AsType[*statusError](err); ok {
		b.ceiling = max(b.ceiling, 2*status.retryAfter)
	}
	b.ceiling = min(b.ceiling, maxBackoff)
	return b.ceiling/2 + rand.N(b.ceiling/2) //nolint:gosec // Jitter is no secret.
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
