package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/inventory"
	"github.com/shieldmesh/shieldmesh/internal/manifest"
	"github.com/shieldmesh/shieldmesh/internal/pin"
)

const (
	pinResource        = "mcpserverpins"
	clusterPinResource = "clustermcpserverpins"
)

// parsePinName takes NAME or KIND/NAME, as kubectl spells kinds. The resource is
// empty for anything else.
func parsePinName(arg string) (resource, name string) {
	kind, name, hasKind := strings.Cut(arg, "/")
	if !hasKind {
		return pinResource, arg
	}
	switch strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(kind), "."+v1alpha1.GroupVersion.Group), "s") {
	case "pin", "mcpserverpin":
		return pinResource, name
	case "cpin", "clustermcpserverpin":
		return clusterPinResource, name
	default:
		return "", ""
	}
}

// namesFile tells a file from a pin in the cluster. A mistyped file is still a file.
func (o *kubeOptions) namesFile(arg string) bool {
	if len(o.clusterFlags()) > 0 {
		return false
	}
	_, err := os.Stat(arg)
	resource, _ := parsePinName(arg)
	return err == nil || resource == "" || slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(arg))
}

// storedPin is a pin of either kind in a cluster.
type storedPin struct {
	manifest.Pin
	client dynamic.ResourceInterface
	// args name it on a command line, with its cluster.
	args []string
}

func (o *kubeOptions) openPin(cmd *cobra.Command, arg string) (*storedPin, error) {
	resource, name := parsePinName(arg)
	if resource == "" || name == "" {
		return nil, fmt.Errorf("%q is not NAME, pin/NAME or cpin/NAME", arg)
	}
	client, namespace, err := o.connect(cmd)
	if err != nil {
		return nil, fmt.Errorf("looking for the pin %q: %w", name, err)
	}
	p := &storedPin{args: []string{shellWord(name), "-n", shellWord(namespace)}}
	if resource == clusterPinResource {
		namespace, p.args = "", []string{"cpin/" + shellWord(name)}
	}
	p.client = client.Resource(v1alpha1.GroupVersion.WithResource(resource)).Namespace(namespace)
	p.args = append(p.args, o.clusterFlags()...)
	if err = p.load(cmd.Context(), name); apierrors.IsNotFound(err) && namespace != "" {
		err = fmt.Errorf("in the namespace %q: %w; a cluster pin is named cpin/NAME", namespace, err)
	}
	return p, err
}

func (p *storedPin) load(ctx context.Context, name string) error {
	found, err := p.client.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	data, err := found.MarshalJSON()
	if err != nil {
		return err
	}
	p.Object = &v1alpha1.MCPServerPin{}
	if err := json.Unmarshal(data, p.Object); err != nil {
		return err
	}
	if p.Pin.Pin, err = pin.Compile(&p.Object.Spec); err != nil {
		return fmt.Errorf("the pin is not valid: %w", err)
	}
	return nil
}

// recorded is one version of a definition in a pin's status. Its JSON is nil unless
// status holds one that has the digest.
type recorded struct {
	offer
	digest string
	state  pin.State
	// entries has one for each namespace that saw it.
	entries []v1alpha1.Drift
}

// pending returns the recorded drift that the spec does not approve.
func (p *storedPin) pending() []*recorded {
	var all []*recorded
	versions := map[[3]string]*recorded{}
	for _, entry := range p.Object.Status.Drift {
		kind, key := pin.Kind(entry.Kind), [3]string{entry.Kind, entry.Name, entry.Digest}
		state := p.Pin.Pin.CheckDigest(kind, entry.Name, entry.Digest)
		if state != pin.Changed && state != pin.Unknown {
			continue
		}
		r := versions[key]
		if r == nil {
			r = &recorded{offer: offer{kind, inventory.Definition{Name: entry.Name}}, digest: entry.Digest, state: state}
			versions[key], all = r, append(all, r)
		}
		r.entries = append(r.entries, entry)
		if definition := []byte(entry.Definition); p.hasDigest(kind, definition, r.digest) {
			r.JSON = definition
		}
	}
	return all
}

func (p *storedPin) hasDigest(kind pin.Kind, definition []byte, digest string) bool {
	actual, err := pin.Digest(kind, definition, p.Object.Spec.IgnoreMeta)
	return err == nil && actual == digest
}
