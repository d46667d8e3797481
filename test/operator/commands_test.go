package operator

import (
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/dev/release"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

func eventually(t *testing.T, try func() error) {
	t.Helper()
	harness.Must(t, release.Await(t.Context(), try))
}

// manifest returns the path of a file of testdata, from where kubectl runs.
func manifest(name string) string { return "test/operator/testdata/" + name + ".yaml" }

// kubectl runs as the administrator.
func (s *story) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	out, err := s.Kubectl(t.Context(), "", args...)
	harness.Must(t, err)
	return out
}

// apply runs kubectl apply as a tenant's developer, who has the role shieldmesh-edit.
func (s *story) apply(t *testing.T, namespace, name string) error {
	_, err := s.Kubectl(t.Context(), "", "apply", "--namespace", namespace, "--filename", manifest(name),
		"--as", "system:serviceaccount:"+namespace+":developer")
	return err
}

// awaitRow waits until kubectl get shows a row like the pattern, and the status is
// that of the latest spec. A space in the pattern stands for the gap between columns.
func (s *story) awaitRow(t *testing.T, namespace, object, pattern string) {
	t.Helper()
	generation := s.kubectl(t, "get", object, "--namespace", namespace, "--output=jsonpath={.metadata.generation}")
	s.kubectl(t, "wait", object, "--namespace", namespace, "--for=jsonpath={.status.observedGeneration}="+generation, "--timeout=2m")
	want := regexp.MustCompile(strings.ReplaceAll(pattern, " ", " +"))
	eventually(t, func() error {
		if table := s.kubectl(t, "get", object, "--namespace", namespace, "--output=wide"); !want.MatchString(table) {
			return fmt.Errorf("want a row like %q in:\n%s", pattern, table)
		}
		return nil
	})
}

// shieldctl runs as one of red's service accounts, and must exit with that status.
// It returns the standard output and the standard error.
func (s *story) shieldctl(t *testing.T, account string, status int, args ...string) (stdout, stderr string) {
	t.Helper()
	binary, err := stack.Build(t.Context(), "./cmd/shieldctl")
	harness.Must(t, err)
	kubeconfig, err := s.KubeconfigOf(t.Context(), "red", account)
	harness.Must(t, err)
	var out, notes strings.Builder
	cmd := exec.CommandContext(t.Context(), binary, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"KUBECONFIG=" + kubeconfig}, &out, &notes
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		harness.Must(t, err)
	}
	if got := cmd.ProcessState.ExitCode(); got != status {
		t.Fatalf("shieldctl %s exited with %d, want %d:\n%s%s", args, got, status, &out, &notes)
	}
	return out.String(), notes.String()
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Fatalf("want %q in:\n%s", part, got)
		}
	}
}
