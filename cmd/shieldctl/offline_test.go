package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/visible"
)

// invoke runs shieldctl, and checks its exit status and that it shows no secret and
// no hidden character.
func invoke(t *testing.T, wantStatus int, stdin string, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	status := run(t.Context(), args, strings.NewReader(stdin), &out, &errs)
	all := out.String() + errs.String()
	if status != wantStatus {
		t.Fatalf("%q: exit %d, want %d\n%s", args, status, wantStatus, all)
	}
	if strings.Contains(all, gt.Secret[4:20]) || strings.ContainsFunc(all, visible.IsHidden) {
		t.Errorf("%q shows a secret or a hidden character: %q", args, all)
	}
	return out.String(), errs.String()
}

// workIn makes a new directory with these files the working one.
func workIn(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range files {
		noError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		noError(t, os.WriteFile(name, []byte(content), 0o600))
	}
}

func wantMatch(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Errorf("no %s in\n%s", pattern, text)
	}
}

// waysToSave are what editors and shells do to a file.
var waysToSave = map[string]func(string) string{
	"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
	"BOM":              func(s string) string { return "\uFEFF" + s },
	"trailing blanks":  func(s string) string { return s + "\n\n  \n" },
	"no final newline": func(s string) string { return strings.TrimRight(s, "\n") },
	"PowerShell": func(s string) string {
		saved, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(s, "\n", "\r\n"))
		return saved
	},
}

// sameHoweverSaved checks that args print the same after each of waysToSave.
func sameHoweverSaved(t *testing.T, files map[string]string, status int, args ...string) {
	t.Helper()
	workIn(t, files)
	want, _ := invoke(t, status, "", args...)
	for name, save := range waysToSave {
		saved := map[string]string{}
		for file, content := range files {
			saved[file] = save(content)
		}
		workIn(t, saved)
		if got, _ := invoke(t, status, "", args...); got != want {
			t.Errorf("with %s, it prints\n%s\nand not\n%s", name, got, want)
		}
	}
}

func TestCompletion(t *testing.T) {
	workIn(t, map[string]string{"config": "contexts: [{name: staging, context: {namespace: agents}}]"})
	t.Setenv("KUBECONFIG", "config")
	for words, want := range map[string]string{
		"expl": "explain\t", "explain -o ": "yaml\n", "explain --context ": "staging\n", "explain -n ": "agents\n", "scan --surface ": "tool_result\n",
	} {
		var out strings.Builder
		run(t.Context(), completingFor("/bin/kubectl_complete-shield", strings.Split(words, " ")), nil, &out, new(strings.Builder))
		wantLines(t, out.String(), want)
	}
}
