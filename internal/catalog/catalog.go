// Package catalog remembers the definitions that MCP servers have listed. A call
// carries only a name, so this is all that is known of what it calls.
package catalog

import (
	"crypto/sha256"
	"slices"

	"github.com/maypok86/otter/v2"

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
)

// Catalog is safe for concurrent use.
type Catalog struct {
	entries *otter.Cache[[sha256.Size]byte, Entry]
	schemas *otter.Cache[[sha256.Size]byte, compiled]
}

// Entry is a definition as it was last listed.
type Entry struct {
	Definition []byte
	// Findings are those that only its list could show, such as a repeated name.
	Findings []detect.Finding
	// Pinned entries are never evicted, or a server could have its drift
	// forgotten by listing a great many tools.
	Pinned bool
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
			Weigher: func(_ [sha256.Size]byte, e Entry) uint32 {
				if e.Pinned {
					return 0
				}
				return uint32(entryOverhead + len(e.Definition))
			},
		}),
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
		e.Definition = []byte("{}")
	}
	e.Definition = slices.Clone(e.Definition)
	c.entries.Set(key(server, kind, name), e)
}

// Get returns the entry for a name, or the zero Entry. The caller must not change it.
func (c *Catalog) Get(server string, kind pin.Kind, name string) Entry {
	e, _ := c.entries.GetIfPresent(key(server, kind, name))
	return e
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
