package manifest

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
)

func named(name string) string {
	return "apiVersion: shieldmesh.io/v1alpha1\nkind: ShieldPolicy\nmetadata: {name: " + name + "}\n"
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
}

func loadText(content string) (*Set, error) {
	set, _, err := load([]file{{path: "p.yaml", content: content, explicit: true}})
	return set, err
}

func names(set *Set) string {
	var all []string
	for _, p := range set.Policies {
		all = append(all, p.Object.Name)
	}
	return strings.Join(all, " ")
}

func utf16LE(text string) string {
	data := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(text)) {
		data = binary.LittleEndian.AppendUint16(data, unit)
	}
	return string(data)
}

func TestFormsOfOnePolicy(t *testing.T) {
	plain := named("a") + `spec:
  detectors:
    pii: {enabled: true, surfaces: [output]}
    secrets: {enabled: true, surfaces: [output]}
    promptLeak: {minWords: 8}
  redaction: {text: "🔒"}
  rego: |
    package shield
    block contains "a/b" if {
    	input.model == "old"
    }
`
	asJSON := `{
	"apiVersion": "shieldmesh.io/v1alpha1", "kind": "ShieldPolicy", "metadata": {"name": "a", "creationTimestamp": null},
	"spec": {
		"rego": "package shield\nblock contains \"a\/b\" if {\n\tinput.model == \"old\"\n}\n",
		"redaction": {"text": "\ud83d\udd12"},
		"detectors": {"pii": {"enabled": true, "surfaces": ["output"]}, "secrets": {"enabled": true, "surfaces": ["output"]},
			"promptLeak": {"minWords": 8}}
	}
}`
	fromServer := strings.Replace(plain, "metadata: {name: a}\n", `metadata:
  name: a
  creationTimestamp: 2026-01-02T03:04:05Z
  generation: 2
  resourceVersion: "17"
  uid: 0b7c
  annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}"}
  ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: c, uid: "1", controller: true}]
  managedFields: [{manager: kubectl, fieldsV1: {"f:spec": {".": {}}}}]
status: {conditions: [{type: Ready, status: "True"}]}
`, 1)
	const other = "apiVersion: apps/v1\nkind: Deployment\nspec: {anything: 1}\n"
	want, err := loadText(plain)
	must(t, err)
	for name, content := range map[string]string{
		"CRLF":            strings.ReplaceAll(plain, "\n", "\r\n"),
		"BOM":             "\uFEFF" + plain,
		"UTF-16":          utf16LE(strings.ReplaceAll(plain, "\n", "\r\n")),
		"empty documents": "---\n# comment\n---\n" + plain + "---\n---\n",
		"other groups":    other + "---\n\uFEFF" + plain + "---\n" + other,
		"bare yes":        strings.ReplaceAll(plain, "true", "yes"),
		"merge key": strings.NewReplacer("pii: {", "pii: &on {",
			"secrets: {enabled: true, surfaces: [output]}", "secrets: {<<: *on, enabled: true}").Replace(plain),
		"JSON":           asJSON,
		"JSON with BOM":  "\uFEFF" + strings.ReplaceAll(asJSON, "\n", "\r\n"),
		"JSON values":    `{"apiVersion":"v1","kind":"Namespace"}` + asJSON,
		"JSON list":      `{"apiVersion":"shieldmesh.io/v1alpha1","kind":"ShieldPolicyList","items":[` + asJSON + `]}`,
		"JSON then YAML": `{"apiVersion":"v1","kind":"Namespace"}` + "\n---\n" + plain,
		"kubectl get":    "apiVersion: v1\nkind: List\nmetadata: {resourceVersion: \"\"}\nitems:\n- " + strings.ReplaceAll(fromServer, "\n", "\n  "),
	} {
		got, err := loadText(content)
		if err != nil || names(got) != "a" {
			t.Errorf("%s: %v, %v", name, got, err)
			continue
		}
		p := got.Policies[0]
		if diff := cmp.Diff(want.Policies[0].Object.Spec, p.Object.Spec); diff != "" || p.Revision != want.Policies[0].Revision || !p.Program.HasRego() {
			t.Errorf("%s: revision %s, spec (-want +got):\n%s", name, p.Revision, diff)
		}
	}
}

func TestRevisionSourceAndErrorAt(t *testing.T) {
	set, err := loadText(named("a") + "---\n" + named("a, namespace: other") + "spec: {}\n---\n" + named("c") + `spec:
  detectors:
    pii:
      kinds:
      - email
      - passport
`)
	must(t, err)
	a, b, c := set.Policies[0], set.Policies[1], set.Policies[2]
	if a.Revision != b.Revision || a.Revision == c.Revision || b.Source != "p.yaml:5" {
		t.Errorf("revisions %s %s %s, source %s", a.Revision, b.Revision, c.Revision, b.Source)
	}
	cause := errors.New("cause")
	for path, want := range map[string]string{
		"spec.detectors.pii.kinds[1]": "p.yaml:18: spec.detectors.pii.kinds[1]: cause",
		"spec.detectors.pii.kinds[2]": "p.yaml:16: spec.detectors.pii.kinds[2]: cause",
		"spec.detectors.canary.token": "p.yaml:14: spec.detectors.canary.token: cause",
		"":                            "p.yaml:10: cause",
	} {
		if err := c.ErrorAt(path, cause); err.Error() != want || !errors.Is(err, cause) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if err := (Policy{}).ErrorAt("spec", cause); err.Error() != "spec: cause" {
		t.Errorf("without a file: %v", err)
	}
}

func TestDirectory(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"b.yml": named("b"), "a.YAML": named("a"), "empty.yaml": "",
		"c.json":    `{"apiVersion":"shieldmesh.io/v1alpha1","kind":"ShieldPolicy","metadata":{"name":"c"}}`,
		"README.md": "[", ".hidden.yaml": "[", "a.yaml~": "[", "sub.yaml/d.yaml": "[",
	} {
		write(t, filepath.Join(dir, name), content)
	}
	set, err := Load(dir, filepath.Join(dir, "b.yml"), dir+"/")
	if err != nil || names(set) != "a b c" {
		t.Fatalf("got %v, %v", set, err)
	}
	if set, err := Load(t.TempDir()); err != nil || len(set.Policies) > 0 {
		t.Errorf("an empty directory: %v, %v", set, err)
	}
}

func BenchmarkLoadThousandPolicies(b *testing.B) {
	var content strings.Builder
	for i := range 1000 {
		content.WriteString(named("p"+strconv.Itoa(i)) + "spec:\n  rules: [{match: {kinds: [aws_*]}, action: Block}]\n---\n")
	}
	for b.Loop() {
		if _, err := loadText(content.String()); err != nil {
			b.Fatal(err)
		}
	}
}

func TestFileErrors(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "empty.yaml", "# nothing\n")
	write(t, "large.yaml", strings.Repeat("#", maxFileBytes+1))
	write(t, "twice/a.yaml", named("a"))
	write(t, "twice/b.yaml", "\n"+named("a"))
	for path, want := range map[string]string{
		"absent.yaml": "absent.yaml: no such file",
		"empty.yaml":  "empty.yaml:1: the file has no manifest",
		"large.yaml":  "large.yaml:1: the file is over the limit of 4 MiB",
		"twice":       `twice/b.yaml:4: metadata.name: ShieldPolicy "a" is already defined at twice/a.yaml:1`,
		os.DevNull:    os.DevNull + ": not a regular file",
	} {
		if set, err := Load(path); set != nil || err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
