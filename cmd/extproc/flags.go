package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/shieldmesh/shieldmesh/internal/endpoint"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/version"
)

type options struct {
	listen, admin             string
	tlsCert, tlsKey, clientCA string
	policies                  []string
	operator                  operatorOptions
	unmatched                 string
	bodyMode                  string
	canaryKeyFile             string
	endpointsFile             string
	logAllowed, pprof         bool
	captureFile               string
	captureBytes              int
	drainTimeout              time.Duration
	workload                  policy.Workload
	limits                    guard.Limits
	cacheBytes                int
}

func newCommand() *cobra.Command {
	o := options{limits: guard.DefaultLimits(), cacheBytes: 32 << 20, captureBytes: 1 << 30}
	cmd := &cobra.Command{
		Use:   "extproc",
		Short: "The ShieldMesh filter",
		Long: `The ShieldMesh filter is an Envoy external processor. It inspects LLM and MCP
traffic, and lets Rego decide whether to block, redact or warn.

Decisions are JSON lines on standard output. Logs go to standard error. The
standard OTEL_* variables turn on the export of spans, metrics and decisions.`,
		Example: `  extproc
  extproc --policy policies/examples/strict.yaml
  extproc --listen unix:///run/shieldmesh/filter.sock --policy /etc/shieldmesh`,
		Version:       version.Version,
		Args:          cobra.ArbitraryArgs,
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("there are no arguments; if it is a policy, pass %q with --policy", args[0])
			}
			if err := cmp.Or(o.validate(), o.operator.validate(cmd.Flags().Changed)); err != nil {
				return err
			}
			if !o.pprof {
				runtime.MemProfileRate = 0 // Nobody could read the samples.
			}
			return run(cmd.Context(), &o, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&o.listen, "listen", "127.0.0.1:9002", "`address` for Envoy: HOST:PORT, or unix://PATH for all who can enter its directory")
	f.StringVar(&o.admin, "admin", "127.0.0.1:9003", "`address` for /healthz, /readyz and /metrics")
	f.StringArrayVar(&o.policies, "policy", nil, "`file` or directory of manifests, reloaded when it changes; may be repeated")
	f.StringVar(&o.unmatched, "unmatched", "default", "what an exchange that no policy selects gets: the `default` policy, or pass")
	f.StringVar(&o.workload.Namespace, "namespace", "", "`name` of the guarded workload's namespace; manifests of others are ignored")
	f.StringVar(&o.workload.Name, "workload", "", "`name` of the guarded workload, for Rego and decisions")
	f.StringToStringVar(&o.workload.Labels, "label", nil, "`key=value` label of the guarded workload, for selectors; without any, every selector matches")
	f.StringVar(&o.canaryKeyFile, "canary-key-file", "", "`file` with the key that derives canaries, at least 16 bytes; replicas must share it")
	f.StringVar(&o.endpointsFile, "endpoints", "", "`file` that declares the model endpoints that policies may name; without it, $"+endpoint.Variable)
	f.BoolVar(&o.logAllowed, "log-allowed", false, "also print the decisions that allow")
	f.StringVar(&o.captureFile, "capture", "", "`file` to append raw exchanges to, for shieldctl replay; it holds every prompt and secret")
	f.Var((*byteSize)(&o.captureBytes), "capture-size", "size at which that file stops growing")
	f.BoolVar(&o.pprof, "pprof", false, "serve Go's profiles under /debug/pprof/ on the admin port")

	f.StringVar(&o.operator.url, "operator", "", "https `URL` of the operator, which then supplies the policies, the identity and the canary key")
	f.StringVar(&o.operator.caFile, "operator-ca", "", "PEM `file` with the operator's authorities; without it, the PEM in $"+caVariable)
	f.StringVar(&o.operator.tokenFile, "token-file", "", "`file` with the service-account token for the operator, read again for each request")
	f.StringVar(&o.operator.stateDir, "state-dir", "", "`directory` that keeps the operator's last snapshot through a restart")

	f.StringVar(&o.tlsCert, "tls-cert", "", "PEM `file` with the certificate for --listen, read again for each connection")
	f.StringVar(&o.tlsKey, "tls-key", "", "PEM `file` with its key")
	f.StringVar(&o.clientCA, "tls-client-ca", "", "PEM `file` with the authorities of Envoy's certificate, which is then required")
	f.StringVar(&o.bodyMode, "assume-body-mode", "FULL_DUPLEX_STREAMED", "body `mode` of an Envoy that does not state its own")
	f.DurationVar(&o.drainTimeout, "drain-timeout", 25*time.Second, "how long open exchanges may go on after SIGTERM")

	f.Var((*byteSize)(&o.limits.Body), "max-body", "largest body, after decompression")
	f.Var((*byteSize)(&o.limits.Event), "max-event", "largest event of a stream")
	f.Var((*byteSize)(&o.limits.Held), "max-held", "most bytes of one stream that may wait for a verdict")
	f.Var((*byteSize)(&o.limits.Buffered), "max-buffered", "most bytes that all exchanges may hold together")
	f.IntVar(&o.limits.Depth, "max-depth", o.limits.Depth, "deepest nesting of JSON, in `levels`")
	f.DurationVar(&o.limits.Rego, "rego-timeout", o.limits.Rego, "deadline for one evaluation of one policy")
	f.Var((*byteSize)(&o.cacheBytes), "cache-size", "memory for cached findings and indexed system prompts")
	return cmd
}

func (o *options) validate() error {
	const maxDocument, maxDepth = 1 << 30, 10_000
	switch {
	case o.unmatched != "default" && o.unmatched != "pass":
		return fmt.Errorf("--unmatched is %q; use default or pass", o.unmatched)
	case (o.tlsCert == "") != (o.tlsKey == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case o.clientCA != "" && o.tlsCert == "":
		return errors.New("--tls-client-ca needs --tls-cert and --tls-key")
	case max(o.limits.Body, o.limits.Event) > maxDocument:
		return errors.New("--max-body and --max-event can be at most 1Gi")
	case o.limits.Depth < 1 || o.limits.Depth > maxDepth:
		return fmt.Errorf("--max-depth must be from 1 to %d", maxDepth)
	case o.limits.Rego <= 0:
		return errors.New("--rego-timeout must be above zero")
	case o.drainTimeout < 0:
		return errors.New("--drain-timeout cannot be negative")
	default:
		return nil
	}
}

// byteSize is a flag that reads sizes as Kubernetes writes them, or with a final B.
type byteSize int

func (s *byteSize) Set(text string) error {
	quantity, err := resource.ParseQuantity(strings.TrimSuffix(strings.ReplaceAll(text, " ", ""), "B"))
	size := quantity.Value() // It rounds, and overflows.
	if err != nil || quantity.CmpInt64(size) != 0 || size <= 0 || size > math.MaxInt {
		return errors.New("use a size such as 65536, 512Ki or 32Mi")
	}
	*s = byteSize(size)
	return nil
}

func (s *byteSize) String() string {
	return resource.NewQuantity(int64(*s), resource.BinarySI).String()
}
func (*byteSize) Type() string { return "size" }
