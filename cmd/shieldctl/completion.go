package main

import (
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// completingFor returns the arguments of the program. kubectl completes a plugin by
// running kubectl_complete-NAME with the words so far.
func completingFor(program string, args []string) []string {
	if isRunAs(program, "kubectl_complete-shield") {
		return append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	return args
}

// completeFlags offers values for the flags that several commands share. It never asks a cluster.
func completeFlags(cmd *cobra.Command) {
	var surfaces []string
	for _, s := range surface.All() {
		surfaces = append(surfaces, string(s))
	}
	for flag, complete := range map[string]cobra.CompletionFunc{
		"surface":   cobra.FixedCompletions(surfaces, cobra.ShellCompDirectiveNoFileComp),
		"context":   fromKubeconfig(func(context, _ string) string { return context }),
		"namespace": fromKubeconfig(func(_, namespace string) string { return namespace }),
	} {
		_ = cmd.RegisterFlagCompletionFunc(flag, complete) // It fails where the command has no such flag.
	}
	for _, child := range cmd.Commands() {
		completeFlags(child)
	}
}

func fromKubeconfig(pick func(context, namespace string) string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		rules := clientcmd.NewDefaultClientConfigLoadingRules()
		rules.ExplicitPath, _ = cmd.Flags().GetString("kubeconfig")
		names := map[string]bool{}
		if config, err := rules.Load(); err == nil {
			for name, context := range config.Contexts {
				names[pick(name, context.Namespace)] = true
			}
		}
		delete(names, "")
		return slices.Sorted(maps.Keys(names)), cobra.ShellCompDirectiveNoFileComp
	}
}
