package stack

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
)

const (
	bootstrapFile    = "envoy.json"
	adminAddressFile = "envoy-admin"
)

func (s *Stack) writeBootstrap() error {
	root, err := Root()
	if err != nil {
		return err
	}
	bootstrap, err := newBootstrap(root, s.opts, s.Processor)
	if err != nil {
		return err
	}
	text, err := json.Marshal(bootstrap.Object)
	if err != nil {
		return fmt.Errorf("encode Envoy's configuration: %w", err)
	}
	return os.WriteFile(s.file(bootstrapFile), text, 0o600)
}

func (s *Stack) startEnvoy(ctx context.Context) error {
	binary, err := FindEnvoy(ctx, s.opts.EnvoyVersion)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(context.WithoutCancel(ctx), binary,
		"--config-path", s.file(bootstrapFile),
		"--admin-address-path", s.file(adminAddressFile),
		"--concurrency", strconv.Itoa(max(s.opts.Concurrency, 1)),
		"--log-level", "error",
		"--disable-hot-restart")
	if s.Envoy, err = startProcess("Envoy", cmd, s.file("envoy.log")); err != nil {
		return err
	}
	return s.Envoy.awaitReady(ctx, s.findEnvoyPorts)
}

// findEnvoyPorts succeeds once Envoy is serving. Envoy picks its own ports, so
// there is no race for them.
func (s *Stack) findEnvoyPorts(ctx context.Context) error {
	written, err := os.ReadFile(s.file(adminAddressFile))
	if err != nil {
		return err
	}
	admin := strings.TrimSpace(string(written))
	if !strings.HasPrefix(admin, loopback+":") {
		return fmt.Errorf("unexpected admin address %q", admin)
	}
	s.EnvoyAdminURL = "http://" + admin
	if _, err := get(ctx, s.EnvoyAdminURL+"/ready"); err != nil {
		return err
	}
	listeners, err := get(ctx, s.EnvoyAdminURL+"/listeners")
	if err != nil {
		return err
	}
	// Each line reads NAME::ADDRESS.
	for line := range strings.Lines(string(listeners)) {
		if address, ok := strings.CutPrefix(strings.TrimSpace(line), "agents::"); ok {
			s.URL = "http://" + address
			return nil
		}
	}
	return fmt.Errorf("no listener named agents in %q", listeners)
}
