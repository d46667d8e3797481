package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/manifest"
	"github.com/shieldmesh/shieldmesh/internal/mesh"
)

type attachOptions struct {
	policies, namespaces, providers []string
	rootNamespace, address          string
	shared                          mesh.SharedFilter
	egressOnly                      bool
}

func newAttachCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "attach",
		Short: "Print what sends traffic to the filter",
		Long: `Print, as YAML, what sends the traffic of some policies to the filter. For a mesh,
these are the objects that the operator writes. No cluster is contacted.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return errors.New("attach needs istio, envoy-gateway or envoy") },
	}
	var o attachOptions
	cmd.PersistentFlags().StringArrayVar(&o.policies, "policy", nil, "`file` or directory of manifests; may be repeated (default: the default policy)")
	add := func(use, short, example string, build func([]manifest.Policy) ([]any, error)) *cobra.Command {
		sub := &cobra.Command{
			Use: use, Short: short, Example: "  shieldctl attach " + use + " " + example, Args: cobra.NoArgs,
			RunE: func(cmd *cobra.Command, _ []string) error { return o.writeTo(cmd.OutOrStdout(), build) },
		}
		cmd.AddCommand(sub)
		return sub
	}
	istio := add("istio", "Print EnvoyFilters, and egress rules for providers", "--policy policy.yaml --provider api.openai.com", o.istio)
	istio.Flags().StringSliceVar(&o.providers, "provider", nil, "`host` to which Istio originates TLS, and denies the pods' own; may be repeated")
	istio.Flags().BoolVar(&o.egressOnly, "egress-only", false, "leave out the EnvoyFilters, where the operator writes them")
	istio.Flags().StringVar(&o.rootNamespace, "istio-root-namespace", "istio-system", "`name` of Istio's root namespace")

	gateway := add("envoy-gateway", "Print EnvoyExtensionPolicies and their ReferenceGrants", "--policy policy.yaml", o.envoyGateway)
	gateway.Flags().StringVar(&o.shared.Name, "filter-service", "shieldmesh-filter", "`name` of the shared filter's Service")
	gateway.Flags().StringVar(&o.shared.Namespace, "filter-namespace", "shieldmesh-system", "`name` of its namespace")
	for _, sub := range []*cobra.Command{istio, gateway} {
		sub.Flags().StringSliceVarP(&o.namespaces, "namespace", "n", nil, "`name` of the namespace for policies that state none, and for those with a namespaceSelector; may be repeated")
	}

	envoy := add("envoy", "Print the parts to add to a plain Envoy's configuration", "--address 127.0.0.1:9002", o.envoy)
	envoy.Flags().StringVar(&o.address, "address", "127.0.0.1:9002", "`IP:PORT` on which the filter listens")
	return cmd
}

// writeTo writes nothing unless it can write everything.
func (o *attachOptions) writeTo(w io.Writer, build func([]manifest.Policy) ([]any, error)) error {
	for _, name := range slices.Concat(o.namespaces, []string{o.rootNamespace, o.shared.Namespace, o.shared.Name}) {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return fmt.Errorf("%q is not a valid name for a namespace or a Service", name)
		}
	}
	policies := []manifest.Policy{{Object: &v1alpha1.ShieldPolicy{}, Source: "the default policy"}}
	if len(o.policies) > 0 {
		set, err := manifest.Load(o.policies...)
		if err != nil {
			return err
		}
		policies = set.Policies
	}
	documents, err := build(policies)
	if err != nil {
		return err
	}
	texts := make([][]byte, len(documents))
	for i, document := range documents {
		if texts[i], err = yaml.Marshal(document); err != nil {
			return err
		}
	}
	_, err = w.Write(bytes.Join(texts, []byte("---\n")))
	return err
}

// namespacesOf returns a policy's own namespace, or else those of --namespace.
func (o *attachOptions) namespacesOf(p manifest.Policy) ([]string, error) {
	if p.Object.Namespace != "" && p.Object.Kind != v1alpha1.ClusterShieldPolicyKind {
		return []string{p.Object.Namespace}, nil
	}
	if len(o.namespaces) == 0 {
		return nil, fmt.Errorf("%s: say with --namespace where it applies", p.Source)
	}
	return o.namespaces, nil
}

func (o *attachOptions) envoy(policies []manifest.Policy) ([]any, error) {
	address, err := netip.ParseAddrPort(o.address)
	if err != nil || address.Port() == 0 {
		return nil, fmt.Errorf("--address is %q; use IP:PORT", o.address)
	}
	var specs []*v1alpha1.ShieldPolicySpec
	for _, p := range policies {
		specs = append(specs, &p.Object.Spec)
	}
	parts, err := mesh.Envoy(address, mesh.OnlyAudit(specs))
	return []any{parts}, err
}
