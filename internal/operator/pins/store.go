package pins

import (
	"context"
	"encoding/json"
	"hash/maphash"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/manifest"
	"github.com/shieldmesh/shieldmesh/internal/pin"
)

const (
	// maxCompiled bounds the specs that are kept compiled, each of up to 1.5 MiB.
	maxCompiled = 32
	// maxRemembered bounds each of the other things that a replica keeps in memory.
	maxRemembered = 1 << 15
	rememberFor   = 10 * time.Minute
)

// store is the one way in which a pin's status changes. It is safe for concurrent
// use, and beside the stores of other replicas.
type store struct {
	cached client.Client
	live   client.Reader
	events events.EventRecorder
	clock  cache.Clock

	// locks spare the API server the conflicts within one replica.
	locks [256]sync.Mutex
	seed  maphash.Seed
	// compiled holds a *compiledSpec, and written the last resource version, by UID.
	compiled, written *cache.LRUExpireCache
	// flapping holds the names that a rollback has cleared of late, by flapKey.
	flapping *cache.LRUExpireCache
	// allowances holds a *rate.Limiter for each namespace that reports.
	allowances *cache.LRUExpireCache
}

func newStore(cached client.Client, live client.Reader, recorder events.EventRecorder, clock cache.Clock) *store {
	return &store{
		cached: cached, live: live, events: recorder, clock: clock, seed: maphash.MakeSeed(),
		compiled:   cache.NewLRUExpireCacheWithClock(maxCompiled, clock),
		written:    cache.NewLRUExpireCacheWithClock(maxRemembered, clock),
		flapping:   cache.NewLRUExpireCacheWithClock(maxRemembered, clock),
		allowances: cache.NewLRUExpireCacheWithClock(maxRemembered, clock),
	}
}

// draft is a pin of either kind, whose status is being changed.
type draft struct {
	object client.Object
	spec   *v1alpha1.MCPServerPinSpec
	status *v1alpha1.PinStatus
	*compiledSpec
	now time.Time
	// mayWrite can refuse a write. It is not asked when nothing has changed.
	mayWrite func() error
	// afterWrite runs once the status is stored.
	afterWrite []func()
}

// compiledSpec is what follows from one generation of a spec.
type compiledSpec struct {
	generation int64
	// pin is nil if there are faults.
	pin    *pin.Pin
	faults []manifest.Fault
	bytes  int
}

func emptyDraft(key client.ObjectKey) *draft {
	if key.Namespace == "" {
		p := &v1alpha1.ClusterMCPServerPin{}
		return &draft{object: p, spec: &p.Spec, status: &p.Status}
	}
	p := &v1alpha1.MCPServerPin{}
	return &draft{object: p, spec: &p.Spec, status: &p.Status}
}

// read uses the cache unless that is known to be behind.
func (s *store) read(ctx context.Context, key client.ObjectKey, behind bool) (*draft, error) {
	d, reader := emptyDraft(key), client.Reader(s.cached)
	if behind {
		reader = s.live
	}
	err := reader.Get(ctx, key, d.object)
	if !behind && (apierrors.IsNotFound(err) || err == nil && s.hasWrittenSince(d.object)) {
		return s.read(ctx, key, true)
	} else if err != nil {
		return nil, err
	}
	d.compiledSpec, d.now, d.mayWrite = s.compile(d), s.clock.Now(), func() error { return nil }
	return d, nil
}

func (s *store) hasWrittenSince(object client.Object) bool {
	remembered, _ := s.written.Get(object.GetUID())
	written, _ := remembered.(string)
	order, err := resourceversion.CompareResourceVersion(written, object.GetResourceVersion())
	return err == nil && order > 0
}

func (s *store) compile(d *draft) *compiledSpec {
	remembered, _ := s.compiled.Get(d.object.GetUID())
	if c, ok := remembered.(*compiledSpec); ok && c.generation == d.object.GetGeneration() {
		return c
	}
	spec, check := d.spec.DeepCopy(), manifest.CheckPin // A write decodes its answer into d.spec.
	if d.object.GetNamespace() == "" {
		check = manifest.CheckClusterPin
	}
	c := &compiledSpec{generation: d.object.GetGeneration(), faults: check(spec), bytes: encodedBytes(spec)}
	if len(c.faults) == 0 {
		c.pin, _ = pin.Compile(spec) // Its errors are among the faults.
	}
	s.compiled.Add(d.object.GetUID(), c, rememberFor)
	return c
}

// encodedBytes is the size in etcd of a part of an object that came from there.
func encodedBytes(value any) int {
	encoded, _ := json.Marshal(value)
	return len(encoded)
}

// update applies change to the newest status, again after a conflict, and writes
// the result if it differs.
func (s *store) update(ctx context.Context, key client.ObjectKey, change func(*draft) error) error {
	lock := &s.locks[maphash.Comparable(s.seed, key)%uint64(len(s.locks))]
	lock.Lock()
	defer lock.Unlock()
	attempts := 0
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		attempts++
		d, err := s.read(ctx, key, attempts > 1)
		if err != nil {
			return err
		}
		before := d.status.DeepCopy()
		d.review()
		if err := change(d); err != nil {
			return err
		}
		d.fit()
		d.summarize()
		if equality.Semantic.DeepEqual(before, d.status) {
			return nil
		}
		return s.write(ctx, d, before)
	})
}

func (s *store) write(ctx context.Context, d *draft, before *v1alpha1.PinStatus) error {
	if err := d.mayWrite(); err != nil {
		return err
	}
	news := transitions(before.Conditions, d.status.Conditions)
	if err := s.cached.Status().Update(ctx, d.object, client.FieldOwner(fieldManager)); err != nil {
		return err
	}
	s.written.Add(d.object.GetUID(), d.object.GetResourceVersion(), rememberFor)
	for _, f := range d.afterWrite {
		f()
	}
	for _, c := range news {
		s.events.Eventf(d.object, nil, eventType(c), c.Reason, "Check", "%s", c.Message)
	}
	return nil
}
