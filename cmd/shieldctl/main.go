// Command shieldctl is the ShieldMesh command line.
package main

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/shieldmesh/shieldmesh/internal/version"
)

// Exit statuses, as diff and grep have them.
const (
	exitFound = 1
	exitError = 2
)

// errFound ends a command that has worked, and has reported something wrong.
var errFound = errors.New("found something")

func main() {
	os.Exit(run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "shieldctl",
		Short:         "Work with ShieldMesh's detectors, policies and pins",
		Version:       version.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(newAttachCommand(), newScanCommand(), newEvalCommand(), newPinCommand())
	root.AddCommand(newExplainCommand(), newTestCommand(), newReplayCommand(), newRegoCommand())
	root.AddCommand(newReportCommand(), newDoctorCommand())
	presentAs(root, os.Args[0])
	completeFlags(root)
	root.SetArgs(completingFor(os.Args[0], args))
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return 0
	case errors.Is(err, errFound):
		return exitFound
	default:
		say(stderr, "%s: %v", root.DisplayName(), err)
		return exitError
	}
}
