package main

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"sync/atomic"
	"time"

	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/shieldmesh/shieldmesh/extproc"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	"github.com/shieldmesh/shieldmesh/internal/version"
)

// abortGrace is the time that Envoy gets to take the last replies of aborted exchanges.
const abortGrace = time.Second

// serve answers Envoy and the admin port until ctx ends, and then drains. It
// listens for Envoy only once loaded is closed.
func serve(ctx context.Context, o *options, engine *guard.Engine, r *recorder, loaded <-chan struct{}) error {
	mode, err := extproc.ParseBodyMode(o.bodyMode)
	if err != nil {
		return fmt.Errorf("--assume-body-mode: %w", err)
	}
	serverOptions := extproc.ServerOptions(o.limits.Body)
	if o.tlsCert != "" {
		config, err := tlsConfig(o)
		if err != nil {
			return err
		}
		serverOptions = append(serverOptions, grpc.Creds(credentials.NewTLS(config)))
	}
	server, processor, checks := grpc.NewServer(serverOptions...), extproc.NewServer(engine, mode), health.NewServer()
	defer server.Stop()
	processor.Observe(r.observe)
	extprocv3.RegisterExternalProcessorServer(server, processor)
	grpc_health_v1.RegisterHealthServer(server, checks)
	checks.SetServingStatus(extprocv3.ExternalProcessor_ServiceDesc.ServiceName, grpc_health_v1.HealthCheckResponse_SERVING)
	var listening atomic.Bool
	routes := healthRoutes(ctx, &listening)
	admin := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	defer admin.Close()

	adminListener, err := listen(ctx, o.admin)
	if err != nil {
		return fmt.Errorf("--admin: %w", err)
	}
	r.addRoutes(routes, adminListener.Addr(), o)
	failed := make(chan error, 2)
	go func() { failed <- admin.Serve(adminListener) }()
	if o.operator.url != "" {
		slog.Info("waiting for the first snapshot", "admin", adminListener.Addr().String())
	}
	select {
	case <-loaded:
	case <-ctx.Done():
		return nil
	}
	debug.FreeOSMemory() // Building the detectors leaves garbage that an idle sidecar would keep for minutes.
	listener, err := listen(ctx, o.listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	go func() { failed <- server.Serve(listener) }()
	listening.Store(true)
	slog.Info("ready", "listen", listener.Addr().String(), "admin", adminListener.Addr().String(), "version", version.Version)

	select {
	case err := <-failed:
		return fmt.Errorf("serving: %w", err)
	case <-ctx.Done():
	}
	checks.Shutdown()
	drain(server, processor, o.drainTimeout)
	return nil
}

// drain lets open exchanges finish, and aborts those that outlast the timeout.
func drain(server *grpc.Server, processor *extproc.Server, timeout time.Duration) {
	slog.Info("draining", "timeout", timeout)
	defer time.AfterFunc(timeout, func() {
		slog.Warn("aborting the exchanges that are still open")
		processor.Abort()
	}).Stop()
	defer time.AfterFunc(timeout+abortGrace, server.Stop).Stop()
	server.GracefulStop()
}

func healthRoutes(serving context.Context, listening *atomic.Bool) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		switch {
		case serving.Err() != nil:
			http.Error(w, "draining", http.StatusServiceUnavailable)
		case !listening.Load():
			http.Error(w, "no policies are loaded yet", http.StatusServiceUnavailable)
		default:
			fmt.Fprintln(w, "ok")
		}
	})
	return mux
}
