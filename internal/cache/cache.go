// Package cache names what ShieldMesh uses of an otter cache.
//
// A field of type *otter.Cache makes the compiler instantiate the whole library again
// in every package that can reach the field, which takes seconds for each. Behind an
// interface, only the package that builds the cache pays.
package cache

import (
	"context"

	"github.com/maypok86/otter/v2"
)

// Of is implemented by [otter.Cache], which documents the methods.
type Of[K comparable, V any] interface {
	GetIfPresent(key K) (V, bool)
	Get(ctx context.Context, key K, loader otter.Loader[K, V]) (V, error)
	Set(key K, value V) (V, bool)
	SetIfAbsent(key K, value V) (V, bool)
	ComputeIfAbsent(key K, compute func() (value V, cancel bool)) (V, bool)
	InvalidateAll()
	CleanUp()
}
