package main

import (
	"cmp"
	"errors"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/shieldmesh/shieldmesh/internal/version"
)

// presentAs makes help and hints say "kubectl shield" when that is how the program is run.
func presentAs(root *cobra.Command, program string) {
	if !isRunAs(program, "kubectl-shield") {
		return
	}
	const name = "kubectl shield"
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: name}
	root.CompletionOptions.DisableDefaultCmd = true // Its scripts would be for another command.
	var reword func(*cobra.Command)
	reword = func(cmd *cobra.Command) {
		cmd.Example = strings.ReplaceAll(cmd.Example, root.Name()+" ", name+" ")
		for _, child := range cmd.Commands() {
			reword(child)
		}
	}
	reword(root)
}

func isRunAs(program, name string) bool {
	return strings.TrimSuffix(filepath.Base(program), ".exe") == name
}

// kubeOptions are kubectl's flags for choosing a cluster and a namespace.
type kubeOptions struct {
	kubeconfig, context, namespace string
	requestTimeout                 time.Duration
}

func (o *kubeOptions) addKubeFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&o.kubeconfig, "kubeconfig", "", "kubeconfig `file` (default: $KUBECONFIG, or else ~/.kube/config)")
	f.StringVar(&o.context, "context", "", "`name` of the kubeconfig's context")
	f.StringVarP(&o.namespace, "namespace", "n", "", "`namespace` (default in a cluster: the context's)")
	f.DurationVar(&o.requestTimeout, "request-timeout", cmp.Or(o.requestTimeout, 30*time.Second), "longest `time` to wait for the API server")
}

// connect also returns the namespace that the flags or the context name.
func (o *kubeOptions) connect(cmd *cobra.Command) (dynamic.Interface, string, error) {
	config, namespace, err := o.restConfig(cmd)
	if err != nil {
		return nil, "", err
	}
	client, err := dynamic.NewForConfig(config)
	return client, namespace, err
}

// restConfig is connect for a caller that makes its own client.
func (o *kubeOptions) restConfig(cmd *cobra.Command) (*rest.Config, string, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = o.kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: o.context}
	overrides.Context.Namespace = o.namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", errors.New("no cluster is configured; give --kubeconfig or set KUBECONFIG")
	} else if err != nil {
		return nil, "", err
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, "", err
	}
	config.UserAgent, config.Timeout = "shieldctl/"+version.Version, o.requestTimeout
	config.WarningHandler = rest.NewWarningWriter(cmd.ErrOrStderr(), rest.WarningWriterOptions{Deduplicate: true})
	return config, namespace, nil
}

// clusterFlags repeats the flags that chose the cluster.
func (o *kubeOptions) clusterFlags() []string {
	var flags []string
	if o.kubeconfig != "" {
		flags = append(flags, "--kubeconfig", shellWord(o.kubeconfig))
	}
	if o.context != "" {
		flags = append(flags, "--context", shellWord(o.context))
	}
	return flags
}

var plainWord = regexp.MustCompile(`^[\w@:./-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
