package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"github.com/shieldmesh/shieldmesh/internal/endpoint"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	"github.com/shieldmesh/shieldmesh/internal/scan"
)

// sharedLibrary prepares the detectors once in a process, as that is slow.
var sharedLibrary = sync.OnceValues(func() (*scan.Library, error) { return scan.NewLibrary(cacheBytes) })

// offlineOptions are the flags of the commands that take whole exchanges through the guard.
type offlineOptions struct {
	policies           []string
	endpoints, keyFile string
	enforce            bool
}

func (o *offlineOptions) addOfflineFlags(cmd *cobra.Command, policyUsage string) {
	f := cmd.Flags()
	f.StringArrayVar(&o.policies, "policy", nil, policyUsage)
	f.BoolVar(&o.enforce, "enforce", false, "run policies that are in Audit mode as if they enforced")
	f.StringVar(&o.endpoints, "endpoints", "", endpointsUsage)
	f.StringVar(&o.keyFile, "canary-key-file", "", "`file` with the filter's key, for its canaries and keyed fingerprints")
}

func (o *offlineOptions) guardConfig() (config guard.Config, err error) {
	config = guard.Config{Limits: guard.DefaultLimits(), CanaryKey: []byte(rand.Text()), KeyIsShared: o.keyFile != ""}
	if config.KeyIsShared {
		key, err := os.ReadFile(o.keyFile)
		if err != nil {
			return config, fmt.Errorf("reading the canary key: %w", err)
		}
		config.CanaryKey = bytes.TrimSpace(key)
	}
	if config.Endpoints, err = endpoint.Load(o.endpoints, nil); err != nil {
		return config, err
	}
	config.Library, err = sharedLibrary()
	return config, err
}

// openInput opens a file, or standard input for "-", and returns its name for messages.
func openInput(cmd *cobra.Command, path string) (string, io.ReadCloser, error) {
	if path == "-" {
		return "stdin", io.NopCloser(cmd.InOrStdin()), nil
	}
	file, err := os.Open(path)
	return path, file, err
}
