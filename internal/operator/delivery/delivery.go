// Package delivery serves each filter the snapshot that applies to it, and learns
// what the filters have loaded.
//
// Every replica keeps a catalog of the cluster, authenticates callers and answers
// their long polls. It relays what they have loaded to the leader's [Fleet].
package delivery

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"time"

	authenticationclient "k8s.io/client-go/kubernetes/typed/authentication/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/shieldmesh/shieldmesh/internal/operator/config"
)

// +kubebuilder:rbac:groups=shieldmesh.io,resources=shieldpolicies;clustershieldpolicies;mcpserverpins;clustermcpserverpins,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=pods;namespaces,verbs=get;list;watch
// +kubebuilder:rbac:groups=gateway.networking.k8s.io,resources=httproutes,verbs=get;list;watch
// +kubebuilder:rbac:groups=authentication.k8s.io,resources=tokenreviews,verbs=create
// +kubebuilder:rbac:groups=coordination.k8s.io,namespace=shieldmesh-system,resources=leases,verbs=get;create;patch

// Keys is the operator's key material, the same on every replica.
type Keys interface {
	GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error)
	// CA is the PEM of the authorities that sign the certificate.
	CA() []byte
	// RootKey is the secret from which other keys are derived.
	RootKey() []byte
}

// timing says how quickly the leader learns that nothing has changed, or that a filter is gone.
type timing struct {
	// heartbeat is how often a replica repeats what its filters have loaded.
	heartbeat time.Duration
	// expiry is how long the leader believes it, and so how long a filter has to
	// find another replica.
	expiry time.Duration
}

// Setup has this replica serve filters, and be ready once it does. The fleet knows
// what filters have loaded only while this replica leads.
func Setup(mgr ctrl.Manager, cfg *config.Config, keys Keys, sightings SightingsFunc) (*Fleet, error) {
	return setup(mgr, cfg, keys, sightings, timing{heartbeat: 5 * time.Second, expiry: 30 * time.Second})
}

func setup(mgr ctrl.Manager, cfg *config.Config, keys Keys, sightings SightingsFunc, t timing) (*Fleet, error) {
	public, err := url.Parse(cfg.BundleURL)
	if err != nil || public.Hostname() == "" {
		return nil, fmt.Errorf("the bundle URL %q has no host", cfg.BundleURL)
	}
	// The authenticator bounds its own calls. The client's limit would only slow a mass start.
	unlimited := rest.CopyConfig(mgr.GetConfig())
	unlimited.QPS, unlimited.RateLimiter = -1, nil
	authentication, err := authenticationclient.NewForConfigAndClient(unlimited, mgr.GetHTTPClient())
	if err != nil {
		return nil, fmt.Errorf("creating the client for token reviews: %w", err)
	}
	coordination, err := coordinationclient.NewForConfigAndClient(unlimited, mgr.GetHTTPClient())
	if err != nil {
		return nil, fmt.Errorf("creating the client for leases: %w", err)
	}

	log := mgr.GetLogger().WithName("delivery")
	catalog, roster := newCatalog(cfg), newRoster()
	fleet := newFleet(catalog, t.expiry)
	s := &server{
		mgr: mgr, cfg: cfg, log: log, keys: keys, catalog: catalog, roster: roster,
		authenticator: newAuthenticator(authentication.TokenReviews(), catalog),
		publisher:     newPublisher(),
		sightings:     sightings,
		intake:        newIntake(),
		sightingSlots: make(chan struct{}, maxSightingsAtOnce),
		relay: &relay{
			log: log, keys: keys, roster: roster, fleet: fleet, heartbeat: t.heartbeat,
			client:   newPeerClient(keys, public.Hostname()),
			signpost: signpost{leases: coordination.Leases(cfg.Namespace), namespace: cfg.Namespace, name: cfg.Name + "-reports"},
		},
	}
	return fleet, errors.Join(mgr.Add(s), mgr.AddReadyzCheck("delivery", s.checkReady))
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
