package pins

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/internal/inventory"
	"github.com/shieldmesh/shieldmesh/internal/jsonvalue"
	"github.com/shieldmesh/shieldmesh/internal/operator/config"
	"github.com/shieldmesh/shieldmesh/internal/pin"
)

const (
	defaultInterval = 5 * time.Minute
	// minInterval also holds for a pin that is edited, or deleted and made again.
	minInterval  = 10 * time.Second
	pollTimeout  = 20 * time.Second
	maxPollBytes = 8 << 20

	listedReason  = "Listed"
	hostReason    = "HostNotAllowed"
	addressReason = "AddressNotAllowed"
	secretReason  = "SecretUnusable"
	failedReason  = "PollFailed"
)

// pollError is a failure in the operator's own words, with nothing of the reply.
type pollError struct{ reason, message string }

// poller lists the servers of the pins that ask for it.
type poller struct {
	*store
	reach   reach
	account string
	timeout time.Duration
	// recent holds the pins that were polled within minInterval, by key.
	recent *cache.LRUExpireCache
}

func newPoller(s *store, cfg *config.Config) *poller {
	return &poller{
		store: s, reach: reach{cfg.PollHosts, cfg.PollNetworks}, account: cfg.Namespace + "/" + cfg.Name, timeout: pollTimeout,
		recent: cache.NewLRUExpireCacheWithClock(maxRemembered, s.clock),
	}
}

func (p *poller) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	asked, err := p.read(ctx, req.NamespacedName, false)
	if err != nil || asked.spec.Poll == nil || asked.pin == nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if _, tooSoon := p.recent.Get(req.NamespacedName); tooSoon {
		return ctrl.Result{RequeueAfter: minInterval}, nil
	}
	sightings, failure := p.poll(ctx, asked)
	err = p.update(ctx, req.NamespacedName, func(d *draft) error {
		switch {
		case d.object.GetUID() != asked.object.GetUID() || d.generation != asked.generation:
			return nil // The new spec has its own poll.
		case failure != nil:
			d.set(v1alpha1.PolledCondition, false, failure.reason, failure.message)
			return nil
		default:
			d.set(v1alpha1.PolledCondition, true, listedReason, "The last poll listed the server's definitions")
			return p.record(ctx, d, witness{namespace: polled}, sightings)
		}
	})
	if err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	interval := defaultInterval
	if asked.spec.Poll.Interval != nil {
		interval = max(asked.spec.Poll.Interval.Duration, minInterval)
	}
	return ctrl.Result{RequeueAfter: interval}, nil
}

func (p *poller) poll(ctx context.Context, d *draft) ([]bundle.Sighting, *pollError) {
	if !p.reach.hasHost(d.spec.URL) {
		return nil, &pollError{hostReason, "The administrator has not listed this host in the operator's polling.hosts"}
	}
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	header, failure := p.headers(ctx, d)
	if failure != nil {
		return nil, failure
	}
	p.recent.Add(client.ObjectKeyFromObject(d.object), nil, minInterval)
	live, err := inventory.Fetch(ctx, d.spec.URL, inventory.Options{Header: header, Dialer: p.reach.dialer(), MaxBytes: maxPollBytes})
	if err != nil {
		return nil, p.explain(err)
	}
	sightings := []bundle.Sighting{{Kind: string(pin.Instructions), Definition: []byte(jsonvalue.Canonical(live.Instructions))}}
	add := func(kind pin.Kind, definitions []inventory.Definition) {
		for _, definition := range definitions {
			sightings = append(sightings, bundle.Sighting{Kind: string(kind), Name: definition.Name, Definition: definition.JSON})
		}
	}
	add(pin.Tool, live.Tools)
	add(pin.Prompt, live.Prompts)
	return sightings, nil
}

// explain never uses an error's text, which may hold a redirect's target, a
// certificate's names or an internal address.
func (p *poller) explain(err error) *pollError {
	status, refused := errors.AsType[inventory.StatusError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, unreachable := errors.AsType[*net.OpError](err)
	message := "The reply is not a valid list of MCP definitions"
	switch {
	case errors.Is(err, errAddress):
		return &pollError{addressReason, "The host resolves to an address that is neither public nor in the operator's polling.networks"}
	case errors.Is(err, context.DeadlineExceeded):
		message = fmt.Sprintf("The server did not finish within %s", p.timeout)
	case errors.Is(err, inventory.ErrRedirect):
		message = "The server answered with a redirect, which is not followed"
	case errors.Is(err, inventory.ErrTooLarge):
		message = fmt.Sprintf("The server sent over the limit of %d MiB", maxPollBytes>>20)
	case refused:
		message = fmt.Sprintf("The server answered with HTTP %d", int(status))
	case untrusted:
		message = "The server's certificate is not trusted"
	case unreachable:
		message = "The server cannot be reached"
	}
	return &pollError{failedReason, message}
}
