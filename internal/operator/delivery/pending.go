package delivery

import "sync"

// pending collects keys for one consumer, so that a burst is handled once.
type pending[K comparable] struct {
	// filled receives after an add.
	filled chan struct{}

	mu   sync.Mutex
	keys map[K]struct{}
}

func newPending[K comparable]() *pending[K] {
	return &pending[K]{filled: make(chan struct{}, 1), keys: map[K]struct{}{}}
}

func (p *pending[K]) add(key K) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.keys[key] = struct{}{}
	signal(p.filled)
}

func (p *pending[K]) take() map[K]struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	keys := p.keys
	p.keys = map[K]struct{}{}
	return keys
}

// signal never blocks: a signal that is already waiting says the same.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
