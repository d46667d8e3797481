// Command helm runs the helm that the tests use, for the Makefile.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"

	"github.com/shieldmesh/shieldmesh/internal/dev/cluster"
)

func main() {
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "helm:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	binaries, err := cluster.FindBinaries(ctx)
	if err != nil {
		return err
	}
	helm := exec.CommandContext(ctx, binaries.HelmPath, os.Args[1:]...)
	helm.Stdout, helm.Stderr = os.Stdout, os.Stderr
	return helm.Run()
}
