package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/inventory"
	"github.com/shieldmesh/shieldmesh/internal/manifest"
	"github.com/shieldmesh/shieldmesh/internal/pin"
)

type diffOptions struct {
	dialOptions
	kubeOptions
	name string
}

func newPinDiffCommand() *cobra.Command {
	var o diffOptions
	cmd := &cobra.Command{
		Use:   "diff FILE|NAME [URL]",
		Short: "Show how a server differs from its pin",
		Long: `Diff shows each definition that has changed or is new, with the digest that
would approve it. It exits with 1 if there is one, and 2 on an error. A pinned
definition that the server does not list is noted, but is not drift.

For a FILE, it dials URL, or else the pin's own. FILE may be a directory, and may
hold several pins; with URL or --header, pick one with --name.

For the NAME of a pin in the cluster, it shows the drift that the operator has
recorded, and dials only if there is a URL. Name a ClusterMCPServerPin as
cpin/NAME, and a pin that has the name of a file as pin/NAME.`,
		Example: `  shieldctl pin diff tickets.yaml
  shieldctl pin diff tickets.yaml http://localhost:8080/mcp -H "Authorization: Bearer $TOKEN"
  shieldctl pin diff tickets -n agents`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			args = append(args, "")
			return o.run(cmd, args[0], args[1])
		},
	}
	o.addDialFlags(cmd)
	o.addKubeFlags(cmd)
	cmd.Flags().StringVar(&o.name, "name", "", "compare only the pin with this `name`")
	return cmd
}

func (o *diffOptions) run(cmd *cobra.Command, arg, dialURL string) error {
	if o.namesFile(arg) {
		pins, err := o.choose(arg, dialURL)
		if err != nil {
			return err
		}
		return o.compare(cmd, pins, dialURL)
	}
	if o.name != "" || len(o.headers) > 0 && dialURL == "" {
		return fmt.Errorf("%q is taken for a pin in the cluster, where --name does not apply and --header needs a URL", arg)
	}
	stored, err := o.openPin(cmd, arg)
	if err != nil {
		return err
	}
	if dialURL != "" {
		return o.compare(cmd, []manifest.Pin{stored.Pin}, dialURL)
	}
	out := bufio.NewWriter(cmd.OutOrStdout())
	drifted := reportRecorded(out, cmd.Root().DisplayName(), stored)
	if err := out.Flush(); err != nil || !drifted {
		return err
	}
	return errFound
}

// compare dials each pin's server.
func (o *diffOptions) compare(cmd *cobra.Command, pins []manifest.Pin, dialURL string) (err error) {
	out := bufio.NewWriter(cmd.OutOrStdout())
	drifted := false
	for _, p := range pins {
		live, pinErr := o.fetch(cmd.Context(), cmp.Or(dialURL, p.Object.Spec.URL))
		if pinErr == nil {
			var differs bool
			differs, pinErr = reportDrift(out, p, live)
			drifted = drifted || differs
		}
		err = errors.Join(err, pinErr, out.Flush())
	}
	if err == nil && drifted {
		return errFound
	}
	return err
}

func (o *diffOptions) choose(file, dialURL string) ([]manifest.Pin, error) {
	set, err := manifest.Load(file)
	if err != nil {
		return nil, err
	}
	pins := slices.DeleteFunc(set.Pins, func(p manifest.Pin) bool {
		return o.name != "" && p.Object.Name != o.name || o.namespace != "" && p.Object.Namespace != o.namespace
	})
	switch {
	case len(pins) == 0 && o.name+o.namespace != "":
		return nil, fmt.Errorf("%s has no %s with that name and namespace", file, v1alpha1.MCPServerPinKind)
	case len(pins) == 0:
		return nil, fmt.Errorf("%s has no %s", file, v1alpha1.MCPServerPinKind)
	case len(pins) > 1 && (dialURL != "" || len(o.headers) > 0):
		// One server's credentials must not go to the others.
		return nil, fmt.Errorf("%s has %d pins, and a URL or a header is for one; pick it with --name", file, len(pins))
	}
	return pins, nil
}

// reportDrift prints how a server differs from its pin, and says whether it does.
func reportDrift(out io.Writer, p manifest.Pin, live *inventory.Inventory) (bool, error) {
	spec, all := &p.Object.Spec, offers(live)
	findings, err := findingsOf(all)
	if err != nil {
		return false, err
	}
	say(out, "%s: %s, version %s (pinned at %s)",
		p.Object.Name, publicURL(spec.URL), versionText(live.Version), versionText(spec.ServerVersion))
	states := map[pin.State]int{}
	for i, o := range all {
		status := p.Pin.Check(o.kind, o.Name, o.JSON)
		states[status.State]++
		if status.State == pin.Changed || status.State == pin.Unknown {
			say(out, "\n%s: %s (%s)", o, status.State, status.Severity)
			reportChange(out, p, o, status.State, findings[i])
		} else if len(findings[i]) > 0 {
			say(out, "\n%s: %s", o, map[pin.State]string{pin.Approved: "approved", pin.None: "not pinned"}[status.State])
			sayIndented(out, findings[i])
		}
	}
	reportAbsent(out, pin.Tool, spec.Tools, live.Tools)
	reportAbsent(out, pin.Prompt, spec.Prompts, live.Prompts)

	drifted, verdict := states[pin.Changed]+states[pin.Unknown] > 0, "no drift"
	if drifted {
		verdict = "drift"
	}
	say(out, "\n%s: %d approved, %d changed, %d unknown, %d not pinned",
		verdict, states[pin.Approved], states[pin.Changed], states[pin.Unknown], states[pin.None])
	return drifted, nil
}

func reportChange(out io.Writer, p manifest.Pin, o offer, state pin.State, findings []string) {
	ignoreMeta := p.Object.Spec.IgnoreMeta
	after, err := pin.Normalize(o.kind, o.JSON, ignoreMeta)
	if err != nil {
		say(out, "  it cannot be approved: %v", err)
		return
	}
	before, err := pin.Normalize(o.kind, p.Pin.Definition(o.kind, o.Name), ignoreMeta)
	if err != nil && state == pin.Changed {
		say(out, "  the pin stores no definition with an approved digest, so this is all of the new one")
	}
	sayIndented(out, describeChange(before, after))
	sayIndented(out, findings)
	if digest, err := pin.Digest(o.kind, o.JSON, ignoreMeta); err == nil {
		say(out, "  digest to approve: %s", digest)
	}
}

func reportAbsent(out io.Writer, kind pin.Kind, pinned []v1alpha1.PinnedDefinition, live []inventory.Definition) {
	listed := make(map[string]bool, len(live))
	for _, definition := range live {
		listed[definition.Name] = true
	}
	for _, definition := range pinned {
		if !listed[definition.Name] {
			say(out, "\n%s: absent, which is not drift", label(kind, definition.Name))
		}
	}
}

func sayIndented(out io.Writer, lines []string) {
	for _, line := range lines {
		say(out, "  %s", line)
	}
}
