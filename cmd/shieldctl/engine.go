package main

import (
	"sync"

	"github.com/shieldmesh/shieldmesh/internal/endpoint"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	"github.com/shieldmesh/shieldmesh/internal/manifest"
	"github.com/shieldmesh/shieldmesh/internal/scan"
)

// sharedLibrary prepares the detectors once in a process, as that is slow.
var sharedLibrary = sync.OnceValues(func() (*scan.Library, error) { return scan.NewLibrary(16 << 20) })

// endpointsUsage describes the --endpoints flag.
const endpointsUsage = "`file` that declares the model endpoints that policies may name; without it, $" + endpoint.Variable

// newEngine returns the filter's own engine, with the policies in paths.
func newEngine(paths []string, endpointsFile string) (*guard.Engine, error) {
	endpoints, err := endpoint.Load(endpointsFile, nil)
	if err != nil {
		return nil, err
	}
	set, err := manifest.Load(paths...)
	if err != nil {
		return nil, err
	}
	library, err := sharedLibrary()
	if err != nil {
		return nil, err
	}
	engine := guard.NewEngine(guard.Config{Library: library, Limits: guard.DefaultLimits(), Endpoints: endpoints})
	_, err = engine.Load(set)
	return engine, err
}
