package main

import (
	"fmt"
	"iter"
	"time"

	"github.com/spf13/cobra"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/lookup"
	"github.com/shieldmesh/shieldmesh/internal/recording"
)

// clusterLogOptions say which of a cluster's decision logs to read.
type clusterLogOptions struct {
	kubeOptions
	allNamespaces   bool
	sharedNamespace string
	since           time.Duration
}

func (o *clusterLogOptions) addClusterLogFlags(cmd *cobra.Command, sinceUsage string) {
	o.requestTimeout = 10 * time.Minute // It covers the reading of a whole log.
	o.addKubeFlags(cmd)
	f := cmd.Flags()
	f.BoolVarP(&o.allNamespaces, "all-namespaces", "A", false, "read every namespace")
	f.StringVar(&o.sharedNamespace, "shared-namespace", "shieldmesh-system", "`namespace` of the shared filter")
	f.DurationVar(&o.since, "since", 0, sinceUsage)
}

func (o *clusterLogOptions) clusterLogs(cmd *cobra.Command) (lookup.Cluster, error) {
	config, namespace, err := o.restConfig(cmd)
	if o.allNamespaces {
		namespace = ""
	}
	return lookup.Cluster{Config: config, Namespace: namespace, SharedNamespace: o.sharedNamespace, Since: o.since}, err
}

// recordsOfLogs yields the records of files, plain or in gzip. It goes on after an error.
func recordsOfLogs(cmd *cobra.Command, paths []string) iter.Seq2[*decision.Record, error] {
	return func(yield func(*decision.Record, error) bool) {
		for _, path := range paths {
			if !yieldLog(cmd, path, yield) {
				return
			}
		}
	}
}

func yieldLog(cmd *cobra.Command, path string, yield func(*decision.Record, error) bool) bool {
	name, file, err := openInput(cmd, path)
	if err != nil {
		return yield(nil, err)
	}
	defer file.Close()
	log, err := recording.Gunzip(file)
	if err != nil {
		return yield(nil, fmt.Errorf("%s: %w", name, err))
	}
	for r, err := range decision.Read(log) {
		if err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
		if !yield(r, err) {
			return false
		}
	}
	return true
}
