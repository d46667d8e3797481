package cluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	setupEnvtest   = "sigs.k8s.io/controller-runtime/tools/setup-envtest@release-0.25"
	envtestVersion = "1.34.x"
	// condaPins lists the conda-forge packages, with their versions.
	condaPins = "tools/kubernetes.txt"
)

// Binaries holds the paths of the Kubernetes programs.
type Binaries struct {
	KubectlPath, HelmPath string

	apiServer, etcd, controllerManager string
}

// FindBinaries looks in KUBEBUILDER_ASSETS. Without that, it installs the pinned
// conda-forge packages into .tools if there is a micromamba, and else asks
// setup-envtest. What the directory lacks, such as helm, comes from the PATH.
func FindBinaries(ctx context.Context) (Binaries, error) {
	dir := os.Getenv("KUBEBUILDER_ASSETS")
	if dir == "" {
		var err error
		if dir, err = download(ctx); err != nil {
			return Binaries{}, fmt.Errorf("get kube-apiserver and etcd (or set KUBEBUILDER_ASSETS to your own): %w", err)
		}
	}
	find := func(name string) string {
		if path := filepath.Join(dir, name); exists(path) {
			return path
		}
		return name
	}
	b := Binaries{
		KubectlPath: find("kubectl"), HelmPath: find("helm"),
		apiServer: find("kube-apiserver"), etcd: find("etcd"), controllerManager: find("kube-controller-manager"),
	}
	for _, needed := range []string{b.apiServer, b.etcd, b.KubectlPath} {
		if _, err := exec.LookPath(needed); err != nil {
			return Binaries{}, fmt.Errorf("not in %s: %w", dir, err)
		}
	}
	return b, nil
}

func download(ctx context.Context) (dir string, err error) {
	root, err := checkout()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(root, ".tools", "kubernetes")
	if err := os.MkdirAll(filepath.Dir(prefix), 0o755); err != nil {
		return "", err
	}
	// Test packages run side by side.
	lock, err := os.Create(prefix + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", fmt.Errorf("lock %s: %w", lock.Name(), err)
	}
	if _, err := exec.LookPath("micromamba"); err == nil {
		return filepath.Join(prefix, "bin"), installFromConda(ctx, filepath.Join(root, condaPins), prefix)
	}
	dir, err = output(exec.CommandContext(ctx, "go", "run", setupEnvtest, "use", envtestVersion, "--bin-dir", prefix, "--print", "path"))
	return strings.TrimSpace(dir), err
}

func installFromConda(ctx context.Context, pins, prefix string) error {
	wanted, err := os.ReadFile(pins)
	if err != nil {
		return err
	}
	stamp := filepath.Join(prefix, "installed.txt")
	if installed, _ := os.ReadFile(stamp); string(installed) == string(wanted) {
		return nil
	}
	if err := os.RemoveAll(prefix); err != nil {
		return err
	}
	if _, err := output(exec.CommandContext(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge", "--file", pins)); err != nil {
		return err
	}
	return os.WriteFile(stamp, wanted, 0o600)
}

// checkout returns the checkout that holds the working directory.
func checkout() (string, error) {
	start, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, condaPins)) {
			return dir, nil
		}
	}
	return "", fmt.Errorf("%s is not inside a ShieldMesh checkout", start)
}

// output returns what cmd printed. An error includes its standard error.
func output(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", filepath.Base(cmd.Path), strings.Join(cmd.Args[1:], " "), err, stderr.String())
	}
	return string(stdout), err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
