package delivery

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/internal/operator/config"
)

const (
	maxHeaderBytes = 128 << 10
	// transferTimeout bounds the reading of a request and the writing of an answer.
	transferTimeout = 30 * time.Second
	shutdownTimeout = 5 * time.Second
)

// server is the part of a replica that filters and other replicas talk to.
type server struct {
	mgr  ctrl.Manager
	cfg  *config.Config
	log  logr.Logger
	keys Keys

	catalog       *catalog
	roster        *roster
	authenticator *authenticator
	publisher     *publisher
	relay         *relay
	sightings     SightingsFunc
	intake        *intake
	sightingSlots chan struct{}

	ready atomic.Bool
}

// NeedLeaderElection has the server run on every replica.
func (*server) NeedLeaderElection() bool { return false }

func (s *server) checkReady(*http.Request) error {
	if !s.ready.Load() {
		return errors.New("not serving filters")
	}
	return nil
}

// Start serves until ctx ends. It does not listen before the catalog is complete,
// since a partial snapshot would lift policies.
func (s *server) Start(ctx context.Context) error {
	if err := s.catalog.follow(ctx, s.mgr); err != nil {
		return unlessStopped(ctx, err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.cfg.BundleAddress)
	if err != nil {
		return unlessStopped(ctx, fmt.Errorf("listening for filters: %w", err))
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.serve(ctx, listener) })
	group.Go(func() error { s.relay.run(ctx); return nil })
	group.Go(func() error {
		select {
		case <-s.mgr.Elected():
			s.relay.lead(ctx, peerAddress(s.cfg.PodIP, listener.Addr()))
		case <-ctx.Done():
		}
		return nil
	})
	return group.Wait()
}

func (s *server) serve(ctx context.Context, listener net.Listener) error {
	mux := http.NewServeMux()
	mux.Handle("GET "+bundle.PathBundle, s.forFilters(s.poll))
	mux.Handle("POST "+bundle.PathSightings, s.forFilters(s.takeSightings))
	mux.HandleFunc("POST "+pathReports, s.relay.receive)
	web := &http.Server{
		Handler:           mux,
		TLSConfig:         &tls.Config{MinVersion: tls.VersionTLS13, GetCertificate: s.keys.GetCertificate},
		BaseContext:       func(net.Listener) context.Context { return ctx }, // Ends the long polls.
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       maxWait + transferTimeout,
		WriteTimeout:      maxWait + transferTimeout,
		IdleTimeout:       2 * maxWait,
		MaxHeaderBytes:    maxHeaderBytes,
	}
	failed := make(chan error, 1)
	go func() { failed <- web.ServeTLS(listener, "", "") }()
	s.ready.Store(true)
	defer web.Close()
	select {
	case err := <-failed:
		s.ready.Store(false)
		return fmt.Errorf("serving filters: %w", err)
	case <-ctx.Done():
		s.ready.Store(false)
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	_ = web.Shutdown(grace) // Whoever is left is cut off, and polls another replica.
	return nil
}

func unlessStopped(ctx context.Context, err error) error {
	select {
	case <-ctx.Done():
		return nil
	default:
		return err
	}
}

// requestError is an answer that the caller may read. It never quotes the request.
type requestError struct {
	status int
	text   string
}

func (e *requestError) Error() string { return e.text }

var errTooMany = &requestError{http.StatusTooManyRequests, "too many requests from this pod"}

// forFilters authenticates the caller, and answers for a handler that fails.
func (s *server) forFilters(handle func(http.ResponseWriter, *http.Request, *corev1.Pod) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		pod, err := s.authenticator.identify(r)
		if err == nil {
			err = handle(w, r, pod)
		}
		if err == nil {
			return
		}
		answer, ok := errors.AsType[*requestError](err)
		if !ok {
			answer = &requestError{http.StatusServiceUnavailable, "the operator cannot answer now: see its log"}
			if r.Context().Err() == nil {
				s.log.Error(err, "Cannot answer a filter", "path", r.Pattern)
			}
		}
		switch answer.status {
		case http.StatusUnauthorized:
			w.Header().Set("WWW-Authenticate", "Bearer")
		case http.StatusTooManyRequests, http.StatusServiceUnavailable:
			w.Header().Set("Retry-After", "1")
		}
		http.Error(w, answer.text, answer.status)
	}
}
