// Package scan runs the detectors that a policy asks for, and remembers their
// findings, so that a history that is resent on every turn is scanned once.
package scan

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"unsafe"

	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/errgroup"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/cache"
	"github.com/shieldmesh/shieldmesh/internal/cachekey"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/injection"
	"github.com/shieldmesh/shieldmesh/internal/detect/leak"
	"github.com/shieldmesh/shieldmesh/internal/detect/secret"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// Library holds what all policies share: the detectors that have no settings,
// and the caches. It is safe for concurrent use.
type Library struct {
	injection *injection.Detector
	secret    detect.Detector

	findings     cache.Of[findingsKey, []detect.Finding]
	prompts      cache.Of[cachekey.Key, *leak.Detector]
	hits, misses atomic.Uint64
}

// findingsKey must not collide, or hostile text would get a clean result.
type findingsKey struct {
	text     cachekey.Key
	settings [16]byte
	on       surface.Surface
	form     byte
}

// entryOverhead is roughly what a cache spends on an entry beside its value.
const entryOverhead = 192

// NewLibrary returns a library whose detectors are warm. Its caches hold at most
// cacheBytes, half for findings and half for indexed system prompts.
func NewLibrary(cacheBytes int64) (*Library, error) {
	l := new(Library)
	var warm errgroup.Group
	warm.Go(func() (err error) { l.injection, err = injection.New(); return err })
	warm.Go(func() (err error) { l.secret, err = secret.New(); return err })
	if err := warm.Wait(); err != nil {
		return nil, fmt.Errorf("building the detectors: %w", err)
	}
	share := uint64(max(cacheBytes/2, 1))
	l.findings = otter.Must(&otter.Options[findingsKey, []detect.Finding]{
		MaximumWeight: share,
		Weigher: func(_ findingsKey, found []detect.Finding) uint32 {
			return uint32(entryOverhead + cap(found)*int(unsafe.Sizeof(detect.Finding{})))
		},
	})
	l.prompts = otter.Must(&otter.Options[cachekey.Key, *leak.Detector]{
		MaximumWeight: share,
		Weigher:       func(_ cachekey.Key, d *leak.Detector) uint32 { return uint32(entryOverhead + d.Size()) },
	})
	return l, nil
}

// CacheHits returns how often findings were in the cache.
func (l *Library) CacheHits() uint64 { return l.hits.Load() }

// CacheMisses returns how often they were not.
func (l *Library) CacheMisses() uint64 { return l.misses.Load() }

// SettingsError is a fault in one detector's settings.
type SettingsError struct {
	// Field is its path under spec.detectors.
	Field string
	Err   error
}

func (e *SettingsError) Error() string { return e.Field + ": " + e.Err.Error() }
func (e *SettingsError) Unwrap() error { return e.Err }

// Scanner returns a scanner with the detectors of spec, which must not change.
// The policy's rules can add to the surfaces that are searched for personal data.
func (l *Library) Scanner(spec *v1alpha1.Detectors, rules ...v1alpha1.Rule) (*Scanner, error) {
	spec = withNamedPIISurfaces(spec, rules)
	settings, err := json.Marshal(spec)
	if err != nil {
		return nil, fmt.Errorf("encoding detector settings: %w", err)
	}
	digest := sha256.Sum256(settings)
	s := &Scanner{library: l, settings: [16]byte(digest[:16])}
	for _, e := range l.catalog(spec) {
		if enabled := e.settings.Enabled; enabled == nil && !e.on || enabled != nil && !*enabled {
			continue
		}
		u, err := e.build()
		if fault, ok := errors.AsType[*SettingsError](err); ok {
			return nil, fault
		} else if err != nil {
			return nil, &SettingsError{e.field, err}
		}
		u.name = e.field
		for _, name := range e.settings.Surfaces {
			u.surfaces = append(u.surfaces, surface.Surface(name))
		}
		if u.surfaces == nil {
			u.surfaces = e.surfaces
		}
		if u.detector != nil {
			s.fixed = append(s.fixed, u)
		}
		if u.bind != nil {
			s.unbound = append(s.unbound, u)
		}
	}
	return s, nil
}

func (l *Library) leakDetector(prompts []string, minWords int) *leak.Detector {
	var key cachekey.Key
	key.SetStrings(append([]string{strconv.Itoa(minWords)}, prompts...)...)
	d, ok := l.prompts.GetIfPresent(key)
	if !ok {
		d = leak.New(prompts, minWords)
		l.prompts.Set(key, d)
	}
	return d
}
