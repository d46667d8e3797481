package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shieldmesh/shieldmesh/internal/manifest"
	"github.com/shieldmesh/shieldmesh/policies"
)

func newRegoCommand() *cobra.Command {
	var name string
	extract := &cobra.Command{
		Use: "extract POLICY_FILE", Short: "Print a policy's Rego", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := onePolicy(args[0], name)
			if err != nil {
				return err
			}
			if !p.Program.HasRego() {
				return fmt.Errorf("%s: the policy has no spec.rego", p.Source)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), p.Object.Spec.Rego)
			return err
		},
	}
	embed := &cobra.Command{
		Use: "embed REGO_FILE POLICY_FILE", Short: "Check a module, and write it into a policy's file as spec.rego", Args: cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, args []string) error { return embedRego(args[0], args[1], name) },
	}
	schema := &cobra.Command{
		Use: "schema", Short: "Print the JSON Schema of Rego's input", Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := io.WriteString(cmd.OutOrStdout(), policies.InputSchema)
			return err
		},
	}
	for _, cmd := range []*cobra.Command{extract, embed} {
		cmd.Flags().StringVar(&name, "name", "", "`name` of the policy, if the file has several")
	}
	cmd := &cobra.Command{
		Use:   "rego",
		Short: "Move Rego between a policy and the files that OPA's tools take",
		Example: `  shieldctl rego extract support.yaml > support.rego
  shieldctl rego schema > input.schema.json
  opa test --schema input.schema.json support.rego support_test.rego
  shieldctl rego embed support.rego support.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(extract, embed, schema)
	return cmd
}

func onePolicy(path, name string) (manifest.Policy, error) {
	set, err := manifest.Load(path)
	if err != nil {
		return manifest.Policy{}, err
	}
	var names []string
	named := slices.DeleteFunc(set.Policies, func(p manifest.Policy) bool {
		full := strings.TrimPrefix(p.Object.Namespace+"/"+p.Object.Name, "/")
		names = append(names, full)
		return name != "" && name != p.Object.Name && name != full
	})
	if len(named) != 1 {
		return manifest.Policy{}, fmt.Errorf("%s has the policies %v; pick one with --name", path, names)
	}
	return named[0], nil
}

func embedRego(regoFile, policyFile, name string) error {
	module, err := manifest.ReadRego(regoFile)
	if err != nil {
		return err
	}
	p, err := onePolicy(policyFile, name)
	if err != nil {
		return err
	}
	text, err := p.WithRego(module)
	if err != nil {
		return err
	}
	file, _ := p.RegoPlace()
	return os.WriteFile(file, []byte(text), 0o600) // It exists, and keeps its mode.
}
