package delivery

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/internal/cache"
)

const (
	maxCachedBytes = 48 << 20
	// cachedFor covers a rollout. A filter that is current needs no bytes.
	cachedFor = time.Minute
	// entryBytes is roughly what a cached bundle, or one of its policies, costs beside the body.
	entryBytes = 128
)

// edition describes an encoded snapshot, and outlives its bytes. It never changes.
type edition struct {
	key      planKey
	revision string
	// policies are those that the operator let run.
	policies []stampedPolicy
}

type stampedPolicy struct {
	ref   *bundle.Ref
	stamp stamp
}

type publication struct {
	*edition
	body []byte
}

// publisher encodes each plan once, however many filters share it. It is safe for
// concurrent use.
type publisher struct {
	cache cache.Of[planKey, publication]
	// slots bounds the memory of encoders when every filter is woken at once.
	slots chan struct{}
}

func newPublisher() *publisher {
	return &publisher{
		slots: make(chan struct{}, runtime.GOMAXPROCS(0)),
		cache: otter.Must(&otter.Options[planKey, publication]{
			MaximumWeight:    maxCachedBytes,
			Weigher:          func(_ planKey, p publication) uint32 { return uint32(cap(p.body) + entryBytes*(1+len(p.policies))) },
			ExpiryCalculator: otter.ExpiryAccessing[planKey, publication](cachedFor),
		}),
	}
}

func (p *publisher) publish(ctx context.Context, key planKey, plan *plan, checker *checker) (publication, error) {
	return p.cache.Get(ctx, key, otter.LoaderFunc[planKey, publication](func(context.Context, planKey) (publication, error) {
		snapshot, err := plan.snapshot(checker)
		if err != nil {
			return publication{}, err
		}
		e := &edition{key: key}
		for i, planned := range plan.policies {
			if snapshot.Policies[i].Refused == "" {
				e.policies = append(e.policies, stampedPolicy{&planned.ref, planned.deliveredStamp()})
			}
		}
		p.slots <- struct{}{}
		defer func() { <-p.slots }()
		body, err := bundle.Encode(snapshot)
		if err != nil {
			return publication{}, fmt.Errorf("encoding the snapshot for %q: %w", plan.workload.Namespace, err)
		}
		e.revision = snapshot.Revision
		return publication{e, body}, nil
	}))
}
