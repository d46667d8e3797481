package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// releasedLine is a record as the first release wrote it, with no input and no count of resent findings.
func releasedLine(name string) string {
	quoted, _ := json.Marshal(name)
	return fmt.Sprintf(`{"version":1,"time":"2026-01-02T03:04:05Z","id":"dd3af336011f27646af1dc81","phase":"request","api":"mcp",`+
		`"action":"allow","host":"10.1.2.3","tool":%[1]s,"workload":{"name":%[1]s},"policies":[{"name":"trial","revision":"1","enforced":false,`+
		`"action":"block","reasons":[{"action":"block","rule":%[1]s,"reason":%[1]s,"finding":"f1"}],`+
		`"findings":[{"id":"f1","type":"uninspected","kind":"too_large","count":1}]}]}`+"\n", quoted)
}

func runReport(t *testing.T, wantStatus int, stdin string, args ...string) string {
	t.Helper()
	var out strings.Builder
	if status := run(t.Context(), append([]string{"report"}, args...), strings.NewReader(stdin), &out, &out); status != wantStatus {
		t.Fatalf("status %d: %s", status, &out)
	}
	return out.String()
}

func TestReportSaysThatItsFlagsLeftEverythingOut(t *testing.T) {
	wantLines(t, runReport(t, 0, releasedLine("support"), "-", "-n", "other"), "left out 1 decision.")
}

func TestReportOfOnlyDamagedLinesIsAnError(t *testing.T) {
	wantLines(t, runReport(t, exitError, releasedLine("support")[:90], "-"), "stdin: line 1: the record is cut short")
}

func TestReportHoweverTheLogIsSaved(t *testing.T) {
	log := releasedLine("support") + releasedLine("support")
	want := runReport(t, 0, log, "-")
	wantLines(t, want, "would have blocked 2,", "dd3af336011f27646af1dc81", "too_large", "10.1.2.3", "earlier version")
	for _, saved := range []string{gzipped(t, log), "\ufeff" + strings.ReplaceAll(log, "\n", "\r\n\r\nlevel=INFO\r\n")} {
		if got := runReport(t, 0, "", scanInput(t, saved)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	wantLines(t, runReport(t, exitError, log, "-", "missing.jsonl"), "would have blocked 2,", "incomplete")
	wantLines(t, runReport(t, 0, log, "-", "--since", "1h"), "No decisions")
}

func TestReportKeepsNamesAsTextAndSecretsOut(t *testing.T) {
	secret := "ghp_" + "x7Kq2MvR9tLw4ZcB8n" + "Yd3FhJ6sPa1GeU5oTi"
	log := releasedLine("<script>alert(1)</script>\x1b[2J\u202e\nforged") + releasedLine("a "+secret)
	for format, banned := range map[string]string{formatTable: "\nforged", formatJSON: "\nforged", formatHTML: "<script"} {
		out := runReport(t, 0, log, "-", "-o", format)
		if strings.ContainsAny(out, "\x1b\u202e") || strings.Contains(out, banned) || strings.Contains(out, secret) || !strings.Contains(out, "alert(1)") {
			t.Errorf("%s: %s", format, out)
		}
	}
}
