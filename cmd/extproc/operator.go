package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/internal/guard"
)

const caVariable = "SHIELDMESH_OPERATOR_CA"

type operatorOptions struct {
	url, caFile, tokenFile, stateDir string
}

func (o *operatorOptions) validate(isSet func(flag string) bool) error {
	if o.url == "" {
		if isSet("operator") {
			return errors.New("--operator is empty")
		}
		if o.caFile+o.tokenFile+o.stateDir != "" {
			return errors.New("--operator-ca, --token-file and --state-dir need --operator")
		}
		return nil
	}
	for _, flag := range []string{"policy", "namespace", "workload", "label", "canary-key-file"} {
		if isSet(flag) {
			return fmt.Errorf("--operator and --%s exclude each other: the operator supplies that", flag)
		}
	}
	switch {
	case o.tokenFile == "":
		return errors.New("--operator needs --token-file")
	case o.caFile == "" && os.Getenv(caVariable) == "":
		return fmt.Errorf("--operator needs --operator-ca, or the PEM in %s", caVariable)
	default:
		return nil
	}
}

// client returns nil if there is no operator.
func (o *operatorOptions) client() (*bundle.Client, error) {
	if o.url == "" {
		return nil, nil //nolint:nilnil // The policies come from files.
	}
	return bundle.NewClient(bundle.ClientConfig{URL: o.url, TokenFile: o.tokenFile, StateDir: o.stateDir, CA: func() ([]byte, error) {
		if o.caFile == "" {
			return []byte(os.Getenv(caVariable)), nil
		}
		return os.ReadFile(o.caFile)
	}})
}

// serveDelivered serves with the operator's snapshots, from the first one on.
func serveDelivered(ctx context.Context, o *options, engine *guard.Engine, client *bundle.Client, m *recorder) error {
	var rejected atomic.Int64
	m.Gauge("shieldmesh_rejected_objects", "Policies and pins of the snapshot that could not be loaded.",
		func() float64 { return float64(rejected.Load()) })
	m.Counter("shieldmesh_sightings_dropped_total", "Definitions that there was no room to report.", client.DroppedSightings)
	m.Counter("shieldmesh_operator_poll_failures_total", "Polls of the operator that brought an error.", client.FailedPolls)
	m.Gauge("shieldmesh_operator_last_contact_timestamp_seconds", "When a poll last left the filter up to date, or 0.", client.LastContact)
	var revision atomic.Value
	m.Info("shieldmesh_snapshot_info", "The operator's snapshot that is in force.", []string{"revision"}, func() (rows [][]string) {
		if current, ok := revision.Load().(string); ok {
			rows = append(rows, []string{current})
		}
		return rows
	})

	loaded := make(chan struct{})
	markLoaded := sync.OnceFunc(func() { close(loaded) })
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() {
		client.Run(ctx, func(s *bundle.Snapshot) ([]bundle.Rejection, error) {
			rejections, err := engine.LoadSnapshot(s)
			if m.Reloaded(err); err == nil {
				rejected.Store(int64(len(rejections)))
				revision.Store(s.Revision)
				markLoaded()
			}
			return rejections, err
		})
	})
	return serve(ctx, o, engine, m, loaded)
}
