// Package catalog remembers the definitions that MCP servers have listed. A call
// carries only a name, so this is all that is known of what it calls.
package catalog

import (
	"crypto/sha256"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/maypok86/otter/v2"

	"github.com/shieldmesh/shieldmesh/internal/cache"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/pin"
	"github.com/shieldmesh/shieldmesh/internal/schema"
)

const (
	// MaxDefinitionBytes bounds one definition.
	MaxDefinitionBytes = 1 << 20
	maxBytes           = 32 << 20
	// compiledFactor is roughly how much larger a schema is once compiled.
	compiledFactor = 24
	entryOverhead  = 192
	maxCursors     = 16384
	// standIn takes the place of a definition that was not kept. No pin approves it.
	standIn = "{}"
)

// Catalog is safe for concurrent use.
type Catalog struct {
	entries cache.Of[[sha256.Size]byte, Entry]
	schemas cache.Of[[sha256.Size]byte, compiled]
	pages   cache.Of[[sha256.Size]byte, Page]
	serial  atomic.Uint64
	// drifted has the key of each drifted entry. Only a pinned name can drift, which bounds it.
	drifted sync.Map
}

// Entry is a definition as it was last listed.
type Entry struct {
	Definition []byte
	// Findings are those that only its list could show, such as a repeated name.
	Findings []detect.Finding
	// Drifted marks a definition that differs from its pin. That outlasts eviction,
	// or a server could have its drift forgotten by listing a great many tools.
	Drifted bool
	// Page is where it was listed.
	Page Page
	// Serial differs after each Put, which sets it.
	Serial uint64
}

// Page is a place in one pass over a list.
type Page struct {
	Pass uint64
	// Index counts from 0. It is negative if the start of the pass was not seen.
	Index int
}

type compiled struct {
	schema *schema.Schema
	err    error
	size   int
}

// New returns an empty catalog.
func New() *Catalog {
	return &Catalog{
		entries: otter.Must(&otter.Options[[sha256.Size]byte, Entry]{
			MaximumWeight: maxBytes,
			Weigher:       func(_ [sha256.Size]byte, e Entry) uint32 { return uint32(entryOverhead + len(e.Definition)) },
		}),
		pages: otter.Must(&otter.Options[[sha256.Size]byte, Page]{MaximumSize: maxCursors}),
		schemas: otter.Must(&otter.Options[[sha256.Size]byte, compiled]{
			MaximumWeight: maxBytes,
			Weigher:       func(_ [sha256.Size]byte, c compiled) uint32 { return uint32(entryOverhead + c.size*compiledFactor) },
		}),
	}
}

// Put replaces what is known of a name. It copies the definition, and keeps an
// empty one in place of one that is over [MaxDefinitionBytes].
func (c *Catalog) Put(server string, kind pin.Kind, name string, e Entry) {
	if len(e.Definition) > MaxDefinitionBytes {
		e.Definition = []byte(standIn)
	}
	e.Definition, e.Serial = slices.Clone(e.Definition), c.serial.Add(1)
	k := key(server, kind, name)
	if e.Drifted {
		c.drifted.Store(k, true)
	} else {
		c.drifted.Delete(k)
	}
	c.entries.Set(k, e)
}

// Get returns the entry for a name, or the zero Entry. The caller must not change it.
func (c *Catalog) Get(server string, kind pin.Kind, name string) Entry {
	k := key(server, kind, name)
	e, ok := c.entries.GetIfPresent(k)
	if _, drifted := c.drifted.Load(k); drifted && !ok {
		return Entry{Definition: []byte(standIn), Drifted: true}
	}
	return e
}

// Turn returns the page that cursor leads to, and remembers that next leads to the
// one after. first says that the page is known to start its list.
func (c *Catalog) Turn(server string, kind pin.Kind, first bool, cursor, next string) Page {
	page, known := c.pages.GetIfPresent(key(server, kind, cursor))
	if !known {
		if page = (Page{Pass: c.serial.Add(1)}); !first {
			page.Index = math.MinInt
		}
	}
	if next != "" {
		c.pages.Set(key(server, kind, next), Page{page.Pass, page.Index + 1})
	}
	return page
}

// Schema compiles a schema, unless it did so recently.
func (c *Catalog) Schema(raw []byte) (*schema.Schema, error) {
	digest := sha256.Sum256(raw)
	result, ok := c.schemas.GetIfPresent(digest)
	if !ok {
		result.schema, result.err = schema.Compile(raw)
		result.size = len(raw)
		c.schemas.Set(digest, result)
	}
	return result.schema, result.err
}

func key(server string, kind pin.Kind, name string) [sha256.Size]byte {
	serverDigest := sha256.Sum256([]byte(server))
	return sha256.Sum256(slices.Concat(serverDigest[:], []byte(kind), []byte{0}, []byte(name)))
}
