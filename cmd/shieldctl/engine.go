package main

import (
	"github.com/shieldmesh/shieldmesh/internal/endpoint"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	"github.com/shieldmesh/shieldmesh/internal/manifest"
	"github.com/shieldmesh/shieldmesh/internal/scan"
)

const cacheBytes = 16 << 20

// newEngine returns the filter's own engine, with the policies in paths.
func newEngine(paths []string) (*guard.Engine, error) { return newEngineWith(paths, "") }

// endpointsUsage describes the --endpoints flag.
const endpointsUsage = "`file` that declares the model endpoints that policies may name; without it, $" + endpoint.Variable

// newEngineWith also reads a file of endpoints.
func newEngineWith(paths []string, endpointsFile string) (*guard.Engine, error) {
	endpoints, err := endpoint.Load(endpointsFile, nil)
	if err != nil {
		return nil, err
	}
	set, err := manifest.Load(paths...)
	if err != nil {
		return nil, err
	}
	library, err := scan.NewLibrary(cacheBytes)
	if err != nil {
		return nil, err
	}
	engine := guard.NewEngine(guard.Config{Library: library, Limits: guard.DefaultLimits(), Endpoints: endpoints})
	_, err = engine.Load(set)
	return engine, err
}
