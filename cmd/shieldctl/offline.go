package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/shieldmesh/shieldmesh/internal/endpoint"
	"github.com/shieldmesh/shieldmesh/internal/guard"
)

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
