package endpoint

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync/atomic"
	"time"
)

// Set is the declared endpoints. It is safe for concurrent use. A nil Set has none.
type Set struct {
	specs     []Spec
	endpoints []*Endpoint
	// key signs markers.
	key             []byte
	calls, failures atomic.Uint64
}

// Load returns the endpoints declared in a file, or without one in $[Variable].
// key is as for [New].
func Load(file string, key []byte) (*Set, error) {
	source, data := "$"+Variable, []byte(os.Getenv(Variable))
	if file != "" {
		var err error
		if data, err = os.ReadFile(file); err != nil {
			return nil, fmt.Errorf("reading the endpoints: %w", err)
		}
		source = file
	}
	specs, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return New(specs, key)
}

// New returns a set. Filters that share a key know each other's calls; if it is
// empty, the set knows only its own.
func New(specs []Spec, key []byte) (*Set, error) {
	if err := check(specs); err != nil {
		return nil, err
	}
	if len(key) == 0 {
		key = []byte(rand.Text())
	}
	derived := hmac.New(sha256.New, key)
	derived.Write([]byte(MarkerHeader))
	s := &Set{specs: specs, key: derived.Sum(nil)}
	for i := range specs {
		e, err := s.newEndpoint(&specs[i])
		if err != nil {
			return nil, fmt.Errorf("endpoint %q: %w", specs[i].Name, err)
		}
		s.endpoints = append(s.endpoints, e)
	}
	return s, nil
}

func (s *Set) newEndpoint(spec *Spec) (*Endpoint, error) {
	route, routeErr := spec.route()
	timeout, timeoutErr := spec.timeout()
	roots, rootsErr := spec.authorities()
	if err := cmp.Or(routeErr, timeoutErr, rootsErr); err != nil {
		return nil, err
	}
	concurrency := cmp.Or(spec.Concurrency, defaultConcurrency)
	return &Endpoint{
		set: s, spec: spec, route: route, timeout: timeout,
		slots: make(chan struct{}, concurrency), room: int64(concurrency + cmp.Or(spec.Queue, defaultQueue)),
		client: &http.Client{
			// A redirect would take the text and the credential where nobody declared.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
			Transport: &http.Transport{
				Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true,
				TLSClientConfig:     &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
				MaxIdleConnsPerHost: concurrency, IdleConnTimeout: time.Minute, MaxResponseHeaderBytes: 64 << 10,
			},
		},
	}, nil
}

// authorities returns nil for the system's.
func (s *Spec) authorities() (*x509.CertPool, error) {
	pem := []byte(s.CA)
	if s.CAFile != "" {
		var err error
		if pem, err = os.ReadFile(s.CAFile); err != nil { //nolint:gosec // The administrator names the file.
			return nil, err
		}
	} else if len(pem) == 0 {
		return nil, nil //nolint:nilnil // TLS reads nil as the system's.
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(pem) {
		return nil, errors.New("its CA holds no PEM certificate")
	}
	return pool, nil
}

// Get returns the endpoint that a policy names. Its arguments are those of [Find].
func (s *Set) Get(name, namespace string, kinds ...Kind) (*Endpoint, error) {
	if s == nil {
		s = new(Set)
	}
	i, err := Find(s.specs, name, namespace, kinds...)
	if err != nil {
		return nil, err
	}
	return s.endpoints[i], nil
}

// Calls counts the calls so far.
func (s *Set) Calls() uint64 { return s.calls.Load() }

// Failures counts the calls that got no reply with the status 200, unless their caller had left.
func (s *Set) Failures() uint64 { return s.failures.Load() }
