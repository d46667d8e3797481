package main

import (
	"github.com/shieldmesh/shieldmesh/internal/guard"
	"github.com/shieldmesh/shieldmesh/internal/manifest"
	"github.com/shieldmesh/shieldmesh/internal/scan"
)

const cacheBytes = 16 << 20

// newEngine returns the filter's own engine, with the policies in paths.
func newEngine(paths []string) (*guard.Engine, error) {
	set, err := manifest.Load(paths...)
	if err != nil {
		return nil, err
	}
	library, err := scan.NewLibrary(cacheBytes)
	if err != nil {
		return nil, err
	}
	engine := guard.NewEngine(guard.Config{Library: library, Limits: guard.DefaultLimits()})
	_, err = engine.Load(set)
	return engine, err
}
