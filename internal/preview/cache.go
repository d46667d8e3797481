package preview

import (
	"strconv"

	"github.com/maypok86/otter/v2"

	"github.com/shieldmesh/shieldmesh/internal/cache"
	"github.com/shieldmesh/shieldmesh/internal/cachekey"
)

// maxCached bounds the previews of a [Cache], each of a few hundred bytes.
const maxCached = 4096

// Cache remembers previews, as the findings in a history come back on every turn.
// It keeps no excerpt, and is safe for concurrent use.
type Cache struct {
	previews cache.Of[cachekey.Key, string]
}

// NewCache returns an empty cache.
func NewCache() *Cache {
	return &Cache{otter.Must(&otter.Options[cachekey.Key, string]{MaximumSize: maxCached})}
}

// Get returns what render makes of e. setting must stand for all else that it depends on.
// An empty preview is not kept.
func (c *Cache) Get(e Excerpt, setting string, render func() string) string {
	var key cachekey.Key
	key.SetStrings(setting, e.Text, strconv.Itoa(e.Match.Start), strconv.Itoa(e.Match.End), strconv.Itoa(e.length))
	preview, known := c.previews.GetIfPresent(key)
	if !known {
		if preview = render(); preview != "" {
			c.previews.Set(key, preview)
		}
	}
	return preview
}
