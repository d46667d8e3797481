package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/endpoint"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	"github.com/shieldmesh/shieldmesh/internal/manifest"
	"github.com/shieldmesh/shieldmesh/internal/scan"
	"github.com/shieldmesh/shieldmesh/internal/wire/protocols"
)

const reloadInterval = 250 * time.Millisecond

// run serves until ctx ends. It listens for Envoy only once the policies are
// loaded and the detectors are warm.
func run(ctx context.Context, o *options, stdout, stderr io.Writer) error {
	slog.SetDefault(slog.New(slog.NewTextHandler(stderr, nil)))
	watcher, set, err := manifest.NewWatcher(o.policies...)
	if err != nil {
		return err
	}
	client, err := o.operator.client()
	if err != nil {
		return err
	}
	canaryKey, err := readCanaryKey(o.canaryKeyFile)
	if err != nil {
		return err
	}
	endpoints, err := endpoint.Load(o.endpointsFile, canaryKey)
	if err != nil {
		return err
	}
	library, err := scan.NewLibrary(int64(o.cacheBytes))
	if err != nil {
		return err
	}
	r, err := newRecorder(ctx, o, stdout)
	if err != nil {
		return err
	}
	defer r.close()
	config := guard.Config{
		Protocols: protocols.All(), Library: library, Limits: o.limits, Workload: o.workload,
		PassUnmatched: o.unmatched == "pass", CanaryKey: canaryKey, Recorder: r,
		KeyIsShared: o.canaryKeyFile != "" || client != nil, Endpoints: endpoints,
	}
	if client != nil {
		config.Sighted = client.Sighted
	}
	engine := guard.NewEngine(config)
	r.publish(engine, library)
	r.Counter("shieldmesh_endpoint_calls_total", "Calls to model endpoints.", endpoints.Calls)
	r.Counter("shieldmesh_endpoint_failures_total", "Calls to model endpoints that were refused, timed out or could not connect.", endpoints.Failures)
	if client != nil {
		return serveDelivered(ctx, o, engine, client, r)
	}
	if err := load(engine, set, o); err != nil {
		return err
	}
	if len(o.policies) > 0 {
		go watcher.Run(ctx, reloadInterval, func(set *manifest.Set, err error) {
			if err == nil {
				err = load(engine, set, o)
			}
			if r.Reloaded(err); err != nil {
				slog.Error("the policy files were not reloaded; the last good ones stay in force", "error", err)
			}
		})
	}
	loaded := make(chan struct{})
	close(loaded)
	return serve(ctx, o, engine, r, loaded)
}

func load(engine *guard.Engine, set *manifest.Set, o *options) error {
	names, err := engine.Load(set)
	if err != nil {
		return err
	}
	slog.Info("loaded the policies", "selected", names, "read", len(set.Policies))
	for _, p := range set.Policies {
		for _, warning := range manifest.Warnings(&p.Object.Spec) {
			slog.Warn(warning, "policy", p.Source)
		}
	}
	if o.canaryKeyFile == "" && slices.ContainsFunc(set.Policies, generatesCanary) {
		slog.Warn("the canary key is this process's own, so other replicas and restarts will plant other canaries; set --canary-key-file")
	}
	return nil
}

func generatesCanary(p manifest.Policy) bool {
	return p.Object.Spec.Harden.Canary && p.Object.Spec.Detectors.Canary.Token == ""
}

func readCanaryKey(file string) ([]byte, error) {
	const minBytes = 16
	if file == "" {
		return []byte(rand.Text()), nil
	}
	key, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("reading the canary key: %w", err)
	}
	if key = bytes.TrimSpace(key); len(key) < minBytes {
		return nil, fmt.Errorf("the canary key in %s has fewer than %d bytes", file, minBytes)
	}
	return key, nil
}
