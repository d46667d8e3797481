package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/shieldmesh/shieldmesh/internal/endpoint"
	"github.com/shieldmesh/shieldmesh/internal/operator/certs"
	"github.com/shieldmesh/shieldmesh/internal/operator/config"
	"github.com/shieldmesh/shieldmesh/internal/version"
)

var otelVariable = regexp.MustCompile(`^OTEL_[A-Z0-9_]+$`)

type options struct {
	config.Config
	certs certs.Options

	kubeconfig                                    string
	webhookAddress, healthAddress, metricsAddress string
	leaderElect                                   bool
	filterResources, filterEndpoints, logLevel    string
	filterOTel, pollNetworks                      []string

	// Set by complete.
	webhookHost string
	webhookPort int
	level       slog.Level
}

func newCommand() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:   "operator",
		Short: "The ShieldMesh operator",
		Long: `The ShieldMesh operator checks policies and pins as they are applied, delivers
them to the filters, and attaches the filters to Istio or Envoy Gateway.

The Helm chart sets these flags. Logs are JSON lines on standard error.`,
		Example: `  operator --kubeconfig ~/.kube/config --filter-image shieldmesh/extproc:dev \
    --bundle-address 127.0.0.1:8443 --bundle-url https://127.0.0.1:8443 --pod-ip 127.0.0.1`,
		Version:       version.Version,
		Args:          cobra.NoArgs,
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := o.complete(); err != nil {
				return err
			}
			return run(cmd.Context(), &o, cmd.ErrOrStderr())
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&o.kubeconfig, "kubeconfig", "", "`file` that names the cluster; without it, the pod's own service account is used")
	f.StringVar(&o.Namespace, "namespace", "shieldmesh-system", "`name` of the operator's own namespace")
	f.StringVar(&o.Name, "name", "shieldmesh", "`name` of its Service and its webhook configurations")
	f.StringVar(&o.PodIP, "pod-ip", "", "`address` at which the other replicas reach this one")
	f.BoolVar(&o.leaderElect, "leader-elect", true, "elect the one replica that writes status and attachments")
	f.StringVar(&o.logLevel, "log-level", "info", "`level`: debug, info or error")

	f.StringVar(&o.BundleAddress, "bundle-address", ":8443", "`address` that serves filters")
	f.StringVar(&o.BundleURL, "bundle-url", "", "`URL` at which filters reach it (default https://NAME.NAMESPACE.svc:8443)")
	f.StringVar(&o.webhookAddress, "webhook-address", ":9443", "`address` that serves the admission webhooks")
	f.StringVar(&o.healthAddress, "health-address", ":8081", "`address` for /healthz and /readyz, or 0 for none")
	f.StringVar(&o.metricsAddress, "metrics-address", ":8080", "`address` for /metrics, or 0 for none")
	f.StringVar(&o.certs.Dir, "cert-dir", "", "`directory` with tls.crt, tls.key and ca.crt; without it, the operator is its own CA")
	f.StringSliceVar(&o.certs.ExtraNames, "cert-name", nil, "further DNS `name` or IP address for its own certificate; may be repeated")

	f.StringVar(&o.FilterImage, "filter-image", "", "`image` of the sidecar (required)")
	f.StringVar((*string)(&o.FilterPullPolicy), "filter-pull-policy", string(corev1.PullIfNotPresent), "pull `policy` of that image")
	f.StringVar(&o.filterResources, "filter-resources", "{requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 512Mi}}", "resources of the sidecar, as `YAML` or JSON")
	f.StringVar(&o.filterEndpoints, "filter-endpoints", "", "model endpoints that policies may name, as the `YAML` or JSON of the filter's --endpoints file")
	f.StringArrayVar(&o.filterOTel, "filter-otel", nil, "`OTEL_NAME=value` for the sidecar's environment; may be repeated")
	f.StringVar(&o.SharedFilter, "shared-filter", "", "`name` of the Service and ServiceAccount of the filters that gateways share")
	f.BoolVar(&o.AllowTenantRego, "allow-tenant-rego", false, "let shared filters run the Rego of namespaced policies")
	f.StringVar(&o.IstioRootNamespace, "istio-root-namespace", "istio-system", "`name` of Istio's root namespace")
	f.StringSliceVar(&o.ExemptNamespaces, "exempt-namespace", nil, "`name` of a namespace in which injection is never required; may be repeated")
	f.StringSliceVar(&o.PollHosts, "poll-host", nil, "`host` that pins may have the operator poll; may be repeated")
	f.StringSliceVar(&o.pollNetworks, "poll-network", nil, "private network, as a `CIDR`, that those hosts may resolve to; may be repeated")

	// Manifests of the first release pass it.
	f.String("pod-name", "", "has no effect")
	f.Lookup("pod-name").Hidden = true
	return cmd
}

// complete checks the flags, and derives what follows from them.
func (o *options) complete() error {
	if o.FilterImage == "" {
		return errors.New("--filter-image is required")
	}
	if !slices.Contains([]corev1.PullPolicy{corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever}, o.FilterPullPolicy) {
		return fmt.Errorf("--filter-pull-policy is %q; use Always, IfNotPresent or Never", o.FilterPullPolicy)
	}
	if err := yaml.UnmarshalStrict([]byte(o.filterResources), &o.FilterResources); err != nil {
		return fmt.Errorf("--filter-resources: %w", err)
	}
	endpoints, err := endpoint.Parse([]byte(o.filterEndpoints))
	if err == nil {
		_, err = endpoint.New(endpoints, nil) // What a sidecar could not load would keep its pod from starting.
	}
	if err != nil {
		return fmt.Errorf("--filter-endpoints: %w", err)
	}
	o.Endpoints = endpoints
	for _, setting := range o.filterOTel {
		name, value, ok := strings.Cut(setting, "=")
		if !ok || !otelVariable.MatchString(name) {
			return errors.New("--filter-otel must be like OTEL_SERVICE_NAME=shieldmesh")
		}
		o.FilterOTel = append(o.FilterOTel, corev1.EnvVar{Name: name, Value: value})
	}
	if o.level.UnmarshalText([]byte(o.logLevel)) != nil {
		return fmt.Errorf("--log-level is %q; use debug, info or error", o.logLevel)
	}
	for _, cidr := range o.pollNetworks {
		network, err := netip.ParsePrefix(cidr)
		if err != nil {
			return fmt.Errorf("--poll-network is %q; use a CIDR such as 10.96.0.0/12", cidr)
		}
		o.PollNetworks = append(o.PollNetworks, network)
	}
	host, port, _ := net.SplitHostPort(o.webhookAddress)
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return fmt.Errorf("--webhook-address is %q; use HOST:PORT or :PORT", o.webhookAddress)
	}
	o.webhookHost, o.webhookPort = host, int(number)

	if o.BundleURL == "" {
		o.BundleURL = "https://" + o.Name + "." + o.Namespace + ".svc:8443"
	}
	bundles, err := url.Parse(o.BundleURL)
	if err != nil || bundles.Scheme != "https" || bundles.Hostname() == "" {
		return errors.New("--bundle-url must be like https://HOST:PORT")
	}
	o.certs.ExtraNames = append(o.certs.ExtraNames, bundles.Hostname())
	return nil
}
