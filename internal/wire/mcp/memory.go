package mcp

import (
	"crypto/sha256"
	"strings"

	"github.com/maypok86/otter/v2"

	"github.com/shieldmesh/shieldmesh/internal/cache"
)

const (
	maxMemoryBytes = 4 << 20
	// maxRememberedBytes bounds a remembered name. Tool names have at most 128.
	maxRememberedBytes = 1024
)

// origin is what a later message needs to know about an earlier one.
type origin struct {
	// method, tool and cursor are a request's.
	method, tool, cursor string
	// path, query and session are those of an HTTP+SSE stream.
	path, query, session string
}

// memory maps request IDs, tasks and sessions to their origins. Forgetting one
// costs only the tool's name: results are also recognised by their shape.
type memory struct {
	cache cache.Of[[sha256.Size]byte, origin]
}

func newMemory() *memory {
	return &memory{otter.Must(&otter.Options[[sha256.Size]byte, origin]{
		MaximumWeight: maxMemoryBytes,
		Weigher:       func(_ [sha256.Size]byte, o origin) uint32 { return uint32(256 + o.size()) },
	})}
}

func (o origin) size() int {
	return len(o.method) + len(o.tool) + len(o.cursor) + len(o.path) + len(o.query) + len(o.session)
}

func (m *memory) remember(o origin, key ...string) {
	if o.size() <= maxRememberedBytes {
		m.cache.Set(digest(key), o)
	}
}

func (m *memory) recall(key ...string) origin {
	o, _ := m.cache.GetIfPresent(digest(key))
	return o
}

// fingerprint stands for a text of any length, which may be a credential.
func fingerprint(text string) string {
	if text == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(text))
	return string(sum[:])
}

func digest(key []string) [sha256.Size]byte { return sha256.Sum256([]byte(strings.Join(key, "\x00"))) }
