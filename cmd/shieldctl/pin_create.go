package main

import (
	"cmp"
	"errors"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/address"
	"github.com/shieldmesh/shieldmesh/internal/inventory"
	"github.com/shieldmesh/shieldmesh/internal/manifest"
	"github.com/shieldmesh/shieldmesh/internal/pin"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

type createOptions struct {
	dialOptions
	name, namespace string
	url             string
	aliases         []string
	ignoreMeta      []string
}

func newPinCreateCommand() *cobra.Command {
	var o createOptions
	cmd := &cobra.Command{
		Use:   "create URL",
		Short: "Print an MCPServerPin for a live server",
		Long: `Create prints a manifest that approves all that the server offers now: read it
before you use it. Notes go to standard error: findings, tools without an output
schema, and strings of any length.`,
		Example: `  shieldctl pin create http://tickets.tools:8080/mcp > tickets.yaml
  shieldctl pin create https://mcp.example.com/mcp -H "Authorization: Bearer $TOKEN"
  shieldctl pin create http://localhost:8080/mcp --url http://tickets.tools:8080/mcp`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(cmd, args[0]) },
	}
	o.addDialFlags(cmd)
	f := cmd.Flags()
	f.StringVar(&o.name, "name", "", "`name` of the pin (default: made from its URL)")
	f.StringVarP(&o.namespace, "namespace", "n", "", "`namespace` of the pin")
	f.StringVar(&o.url, "url", "", "`URL` at which agents reach the server, if it is not the one to dial")
	f.StringArrayVar(&o.aliases, "alias", nil, "another `URL` of the server; may be repeated")
	f.StringSliceVar(&o.ignoreMeta, "ignore-meta", nil, "`key` of a definition's _meta to leave out of digests; may be repeated")
	return cmd
}

func (o *createOptions) run(cmd *cobra.Command, dialURL string) error {
	live, err := o.fetch(cmd.Context(), dialURL)
	if err != nil {
		return err
	}
	all, notes := offers(live), cmd.ErrOrStderr()
	object := o.newPin(dialURL, live)
	for _, offer := range all {
		approve(&object.Spec, offer, notes)
	}
	text, err := formatPin(object, notes)
	if err != nil {
		return err
	}
	findings, err := findingsOf(all)
	if err != nil {
		return err
	}
	for i, offer := range all {
		for _, note := range append(findings[i], schemaNotes(offer)...) {
			say(notes, "%s: %s", offer, note)
		}
	}
	noteAlias(notes, &object.Spec, live.PostPath)
	say(notes, "pinned %s and %s of %s, version %s",
		count(len(object.Spec.Tools), "tool"), count(len(object.Spec.Prompts), "prompt"), object.Spec.URL, versionText(live.Version))
	_, err = cmd.OutOrStdout().Write(text)
	return err
}

func (o *createOptions) newPin(dialURL string, live *inventory.Inventory) *v1alpha1.MCPServerPin {
	// What is not a URL is left for validation to refuse.
	public := func(rawURL string) string { return cmp.Or(publicURL(rawURL), rawURL) }
	object := &v1alpha1.MCPServerPin{Spec: v1alpha1.MCPServerPinSpec{
		URL: public(cmp.Or(o.url, dialURL)), ServerVersion: shortVersion(live.Version), IgnoreMeta: o.ignoreMeta,
		Prompts: []v1alpha1.PinnedDefinition{},
	}}
	for _, alias := range o.aliases {
		object.Spec.Aliases = append(object.Spec.Aliases, public(alias))
	}
	object.Name, object.Namespace = cmp.Or(o.name, nameFor(object.Spec.URL)), o.namespace
	object.Spec.Instructions = &v1alpha1.PinnedInstructions{Text: live.Instructions}
	return object
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// nameFor turns http://tickets.tools:8080/mcp into tickets-tools-8080.
func nameFor(rawURL string) string {
	const maxLength = 63
	var name string
	if u, err := url.Parse(rawURL); err == nil {
		name = strings.TrimSuffix(address.Server(u.Host, u.Path), "/mcp")
	}
	name = notInName.ReplaceAllString(name, "-")
	return cmp.Or(strings.Trim(name[:min(len(name), maxLength)], "-"), "server")
}

// approve adds an offer to a pin, or notes why it cannot.
func approve(spec *v1alpha1.MCPServerPinSpec, o offer, notes io.Writer) {
	list := &spec.Tools
	if o.kind == pin.Prompt {
		list = &spec.Prompts
	}
	switch digest, err := pin.Digest(o.kind, o.JSON, spec.IgnoreMeta); {
	case err != nil:
		say(notes, "%s: not pinned: %v", o, err)
	case o.kind == pin.Instructions:
		spec.Instructions.Digests = []string{digest}
	case len(o.Name) > pin.MaxNameBytes:
		say(notes, "%s: not pinned: its name is over the limit of %d bytes", o, pin.MaxNameBytes)
	case slices.ContainsFunc(*list, func(d v1alpha1.PinnedDefinition) bool { return d.Name == o.Name }):
		say(notes, "%s: listed again; only the first is pinned", o)
	case !manifest.FitsAsDefinition(o.JSON):
		say(notes, "%s: nested too deeply for a manifest; only its digest is stored", o)
		*list = append(*list, v1alpha1.PinnedDefinition{Name: o.Name, Digests: []string{digest}})
	default:
		*list = append(*list, v1alpha1.PinnedDefinition{
			Name: o.Name, Digests: []string{digest}, Definition: &runtime.RawExtension{Raw: o.JSON},
		})
	}
}

// formatPin falls back on digests alone for a server that is too large.
func formatPin(object *v1alpha1.MCPServerPin, notes io.Writer) ([]byte, error) {
	// The order of a server's lists should not show in version control.
	lists := [][]v1alpha1.PinnedDefinition{object.Spec.Tools, object.Spec.Prompts}
	for _, list := range lists {
		slices.SortFunc(list, func(a, b v1alpha1.PinnedDefinition) int { return strings.Compare(a.Name, b.Name) })
	}
	text, err := manifest.FormatPin(object)
	if !errors.Is(err, manifest.ErrTooLarge) {
		return text, err
	}
	say(notes, "with definitions, %v; only digests are stored", err)
	object.Spec.Instructions.Text = ""
	for _, list := range lists {
		for i := range list {
			list[i].Definition = nil
		}
	}
	return manifest.FormatPin(object)
}

// noteAlias only suggests the alias, since a server has no say in its identity.
func noteAlias(notes io.Writer, spec *v1alpha1.MCPServerPinSpec, postPath string) {
	u, urlErr := url.Parse(spec.URL)
	compiled, err := pin.Compile(&v1alpha1.MCPServerPinSpec{URL: spec.URL, Aliases: spec.Aliases})
	if postPath == "" || urlErr != nil || err != nil ||
		slices.Contains(compiled.Servers(), address.Server(u.Host, wire.CleanPath(postPath))) {
		return
	}
	say(notes, "the server speaks HTTP+SSE; if several filters share its traffic, add --alias %.300q", u.Scheme+"://"+u.Host+postPath)
}
