package main

import (
	"bytes"
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/version"
)

// execute runs the filter on free ports, and stops it as soon as it is ready.
func execute(t *testing.T, args ...string) (stdout string, err error) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var out bytes.Buffer
	cmd := newCommand()
	cmd.SetArgs(append([]string{"--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0"}, args...))
	cmd.SetOut(&out)
	cmd.SetErr(whenReady(stop))
	err = cmd.ExecuteContext(ctx)
	return out.String(), err
}

// whenReady is a log that calls itself at the line that says so.
type whenReady func()

func (f whenReady) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("msg=ready")) {
		f()
	}
	return len(line), nil
}

func writeFile(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestHelpAndVersion(t *testing.T) {
	help, err := execute(t, "--help")
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"Examples:", "--listen address", `(default "127.0.0.1:9002")`, "--max-body size", "(default 32Mi)", "(default 16Mi)"} {
		if !strings.Contains(help, want) {
			t.Errorf("%q is not in:\n%s", want, help)
		}
	}
	if got, err := execute(t, "--version"); err != nil || got != "extproc version "+version.Version+"\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestStartsAndStopsWithNothingOnStandardOutput(t *testing.T) {
	key := writeFile(t, "key", "sixteen bytes or more\r\n")
	if out, err := execute(t, "--canary-key-file", key, "--label", "app=a,tier=b", "--assume-body-mode", "BUFFERED", "--drain-timeout", "0"); err != nil || out != "" {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestStartUpErrorsNameTheCause(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	missing, short := filepath.Join(t.TempDir(), "missing"), writeFile(t, "short", "too short\n")
	policy := writeFile(t, "policy.yaml", "apiVersion: shieldmesh.io/v1alpha1\nkind: ShieldPolicy\nmetadata: {name: a}\nspec:\n  mode: Sometimes\n")
	for want, args := range map[string][]string{
		"unknown flag: --polcy":              {"--polcy", policy},
		"policy.yaml\" with --policy":        {policy},
		"use default or pass":                {"--unmatched", "block"},
		"go together":                        {"--tls-cert", short},
		"--tls-client-ca needs":              {"--tls-client-ca", short},
		"reading --tls-cert and --tls-key":   {"--tls-cert", short, "--tls-key", short},
		"use a size such as":                 {"--max-body", "lots"},
		"at most 1Gi":                        {"--max-event", "2Gi"},
		"--max-depth must be from 1":         {"--max-depth", "0"},
		"--rego-timeout must be above zero":  {"--rego-timeout", "0"},
		"--drain-timeout cannot be negative": {"--drain-timeout", "-1s"},
		`--assume-body-mode: "NONE" is not`:  {"--assume-body-mode", "NONE"},
		"reading the canary key":             {"--canary-key-file", missing},
		"fewer than 16 bytes":                {"--canary-key-file", short},
		missing:                              {"--policy", missing},
		"policy.yaml:5: spec.mode":           {"--policy", policy},
		"--listen: listen tcp 127.0.0.1":     {"--listen", taken.Addr().String()},
		"--admin: listen tcp 127.0.0.1":      {"--admin", taken.Addr().String()},
		"missing port in address":            {"--listen", "9002"},
		"--listen: listen unix":              {"--listen", "unix://" + short},
		"--listen: unix:// needs a path":     {"--listen", "unix://"},
		"--admin: the address is empty":      {"--admin", ""},
	} {
		if out, err := execute(t, args...); err == nil || !strings.Contains(err.Error(), want) || out != "" {
			t.Errorf("%q: got %v and output %q, want %q", args, err, out, want)
		}
	}
}

func TestByteSize(t *testing.T) {
	for text, want := range map[string]byteSize{
		"65536": 65536, "512Ki": 512 << 10, "32MiB": 32 << 20, "32 MiB": 32 << 20, "1MB": 1e6, "1.5Gi": 3 << 29, "0.5Mi": 1 << 19,
		"": 0, "0": 0, "-1Ki": 0, "1.5": 0, "32m": 0, "Mi": 0, "1e30": 0,
	} {
		var got byteSize
		if err := got.Set(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
	}
}
