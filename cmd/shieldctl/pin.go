package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shieldmesh/shieldmesh/internal/inventory"
	"github.com/shieldmesh/shieldmesh/internal/jsonvalue"
	"github.com/shieldmesh/shieldmesh/internal/pin"
	"github.com/shieldmesh/shieldmesh/internal/visible"
)

func newPinCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pin",
		Short: "Approve the definitions of an MCP server, and find out when they change",
		// Without these, a mistyped subcommand would pass in CI.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newPinCreateCommand(), newPinDiffCommand(), newPinApproveCommand())
	return cmd
}

func (o *dialOptions) fetch(ctx context.Context, rawURL string) (*inventory.Inventory, error) {
	header, err := o.check()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, o.timeout, fmt.Errorf("no answer within the --timeout of %s", o.timeout))
	defer cancel()
	live, err := inventory.Fetch(ctx, rawURL, inventory.Options{Header: header})
	if err != nil {
		return nil, errors.New(visible.Escape(strings.TrimPrefix(publicURL(rawURL)+": "+err.Error(), ": ")))
	}
	return live, nil
}

// publicURL returns a URL without the parts that may hold a credential, or "".
func publicURL(rawURL string) string {
	u, err := url.Parse(rawURL)
	if err != nil || u.Host == "" {
		return ""
	}
	return u.Scheme + "://" + u.Host + u.EscapedPath()
}

// offer is one thing that a live server offers.
type offer struct {
	kind pin.Kind
	inventory.Definition
}

// offers lists the tools first, so that they keep their indexes.
func offers(live *inventory.Inventory) []offer {
	var all []offer
	for _, tool := range live.Tools {
		all = append(all, offer{pin.Tool, tool})
	}
	for _, prompt := range live.Prompts {
		all = append(all, offer{pin.Prompt, prompt})
	}
	return append(all, offer{pin.Instructions, inventory.Definition{JSON: []byte(jsonvalue.Canonical(live.Instructions))}})
}

func (o offer) String() string { return label(o.kind, o.Name) }

// label spells a name in ASCII, so that one which poses as another does not.
func label(kind pin.Kind, name string) string {
	if kind == pin.Instructions {
		return string(kind)
	}
	return fmt.Sprintf("%s %+.*q", kind, pin.MaxNameBytes, name)
}

func versionText(version string) string {
	if version == "" {
		return "unknown"
	}
	return strconv.Quote(shortVersion(version))
}

func shortVersion(version string) string { return fmt.Sprintf("%.128s", version) }
