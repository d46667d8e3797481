package judge

import (
	"context"
	"crypto/sha256"
	"errors"
	"sync"
	"time"
	"unsafe"

	"github.com/maypok86/otter/v2"

	"github.com/shieldmesh/shieldmesh/internal/cache"
	"github.com/shieldmesh/shieldmesh/internal/endpoint"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

const (
	maxVerdicts    = 50_000
	maxLayoutBytes = 8 << 20
	// patience bounds all the questions about one message, unless one endpoint alone
	// may take longer. It is below the message timeout that Envoy is given.
	patience = 25 * time.Second
)

var errPanic = errors.New("a judge panicked")

// Court is what all policies' judges share. It is safe for concurrent use.
type Court struct {
	score    func(text string, on surface.Surface) float64
	layouts  cache.Of[layoutKey, []window]
	verdicts cache.Of[verdictKey, verdict]

	mu      sync.Mutex
	flights map[verdictKey]*flight
	// spare holds, for each endpoint, a token for each call that nobody waits for.
	spare map[*endpoint.Endpoint]chan struct{}
}

type verdictKey struct {
	endpoint *endpoint.Endpoint
	on       surface.Surface
	tenant   string
	text     [sha256.Size]byte
}

type verdict struct {
	score float64
	given time.Time
}

// flight is a call that all who ask the same question share. It ends when the last of them leaves.
type flight struct {
	done    chan struct{}
	score   float64
	err     error
	waiting int
	cancel  context.CancelFunc
}

// NewCourt returns a court. score is the embedded classifier.
func NewCourt(score func(text string, on surface.Surface) float64) *Court {
	const overhead = 256
	return &Court{
		score: score, flights: map[verdictKey]*flight{}, spare: map[*endpoint.Endpoint]chan struct{}{},
		verdicts: otter.Must(&otter.Options[verdictKey, verdict]{MaximumSize: maxVerdicts}),
		layouts: otter.Must(&otter.Options[layoutKey, []window]{
			MaximumWeight: maxLayoutBytes,
			Weigher:       func(_ layoutKey, w []window) uint32 { return uint32(overhead + cap(w)*int(unsafe.Sizeof(window{}))) },
		}),
	}
}

func (c *Court) recall(q *Question) (score float64, ok bool) {
	v, ok := c.verdicts.GetIfPresent(q.key)
	if !ok || time.Since(v.given) >= q.lifetime {
		return 0, false
	}
	return v.score, true
}

// Priority says whether traffic waits for an answer.
type Priority bool

// Background questions together take at most half of an endpoint's concurrency.
const (
	Awaited    Priority = true
	Background Priority = false
)

// Ask puts the questions to their endpoints, all at once and each in order, and
// returns without waiting. It calls answered with each index exactly once, from any
// goroutine. Until then, that question must be left alone.
func (c *Court) Ask(ctx context.Context, questions []*Question, priority Priority, answered func(index int)) {
	limit := patience
	queues := map[*endpoint.Endpoint]chan int{}
	for i, q := range questions {
		if queues[q.Endpoint] == nil {
			queues[q.Endpoint], limit = make(chan int, len(questions)), max(limit, q.Endpoint.Timeout())
		}
		queues[q.Endpoint] <- i
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	var workers sync.WaitGroup
	for e, queue := range queues {
		close(queue)
		// One message takes no more places in an endpoint's queue than it can use.
		for range min(len(queue), e.Concurrency()) {
			workers.Go(func() {
				for i := range queue {
					q := questions[i]
					q.Score, q.Err = c.answer(ctx, q, priority)
					q.Answered, q.text = true, ""
					answered(i)
				}
			})
		}
	}
	go func() {
		workers.Wait()
		cancel()
	}()
}

func (c *Court) answer(ctx context.Context, q *Question, priority Priority) (float64, error) {
	if priority == Background {
		spare := c.spareOf(q.Endpoint)
		select {
		case spare <- struct{}{}:
			defer func() { <-spare }()
		case <-ctx.Done():
		}
	}
	if ctx.Err() == nil {
		f := c.board(ctx, q)
		defer c.leave(q.key, f)
		select {
		case <-f.done:
			return f.score, f.err
		case <-ctx.Done():
		}
	}
	return 0, q.Endpoint.Fault(ctx.Err())
}

func (c *Court) spareOf(e *endpoint.Endpoint) chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.spare[e] == nil {
		c.spare[e] = make(chan struct{}, max(1, e.Concurrency()/2))
	}
	return c.spare[e]
}

// board returns the flight for a question, and starts it if need be.
func (c *Court) board(ctx context.Context, q *Question) *flight {
	c.mu.Lock()
	defer c.mu.Unlock()
	f := c.flights[q.key]
	if f == nil {
		f = &flight{done: make(chan struct{})}
		ctx, f.cancel = context.WithCancel(context.WithoutCancel(ctx))
		c.flights[q.key] = f
		go c.fly(ctx, *q, f)
	}
	f.waiting++
	return f
}

func (c *Court) fly(ctx context.Context, q Question, f *flight) {
	defer func() {
		if recover() != nil {
			f.err = errPanic
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.ground(q.key, f)
		close(f.done)
	}()
	var known bool
	if f.score, known = c.recall(&q); known { // It came while the question waited.
		return
	}
	if f.score, f.err = consult(ctx, q.Endpoint, q.text, q.key.on, maxHalvings); f.err == nil {
		c.verdicts.Set(q.key, verdict{f.score, time.Now()})
	}
}

func (c *Court) leave(key verdictKey, f *flight) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f.waiting--; f.waiting == 0 {
		f.cancel()
		c.ground(key, f)
	}
}

// ground keeps newcomers off a flight. The caller holds mu.
func (c *Court) ground(key verdictKey, f *flight) {
	if c.flights[key] == f {
		delete(c.flights, key)
	}
}
