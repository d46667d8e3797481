package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/open-policy-agent/opa/v1/ast"
	"sigs.k8s.io/yaml"

	"github.com/shieldmesh/shieldmesh/internal/endpoint"
	"github.com/shieldmesh/shieldmesh/internal/manifest"
)

const checkout = "../.."

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	inlineCode  = regexp.MustCompile("`[^`\n]+`")
)

// manualPages returns the text of each page, by its path.
func manualPages(t *testing.T) map[string]string {
	t.Helper()
	pages := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		names, err := fs.Glob(os.DirFS(checkout), pattern)
		noError(t, err)
		for _, name := range names {
			text, err := os.ReadFile(filepath.Join(checkout, name))
			noError(t, err)
			pages[name] = string(text)
		}
	}
	if pages["README.md"] == "" {
		t.Fatal("the manual was not found")
	}
	return pages
}

func TestManualSamplesLoad(t *testing.T) {
	for name, text := range manualPages(t) {
		for _, block := range fencedBlock.FindAllStringSubmatch(text, -1) {
			if err := loadSample(t, block[1], block[2]); err != nil {
				t.Errorf("%s: %v, in\n%s", name, err, block[2])
			}
		}
	}
}

// loadSample takes YAML of no known kind as part of a policy's spec.
func loadSample(t *testing.T, language, sample string) error {
	t.Helper()
	const head = "apiVersion: shieldmesh.io/v1alpha1\nkind: ShieldPolicy\nmetadata: {name: sample}\n"
	indent := func(text string) string { return "\n  " + strings.ReplaceAll(text, "\n", "\n  ") }
	has := func(start string) bool { return strings.Contains("\n"+sample, "\n"+start) }
	switch {
	case language == "rego" && has("package shield_test"): // It compiles only beside its module.
		_, err := ast.ParseModule("sample", sample)
		return err
	case language == "rego" && has("package "):
		sample = head + "spec:" + indent("rego: |"+indent(sample))
	case language == "rego":
		sample = head + "spec:" + indent("rego: |"+indent("package shield\n"+sample))
	case language != "yaml":
		return nil
	case has("endpoints:") && !strings.Contains(sample, "namespaces:") && !strings.Contains(sample, "ecret"):
		_, err := endpoint.Parse([]byte(sample))
		return err
	case has("endpoints:") || has("cases:") || has("apiVersion:") && !has("apiVersion: shieldmesh.io/"):
		return yaml.UnmarshalStrict([]byte(sample), new(any))
	case has("spec:") && !has("apiVersion:"):
		sample = head + sample
	case !has("apiVersion:"):
		sample = head + "spec:" + indent(sample)
	}
	_, err := manifest.Load(scanInput(t, sample))
	return err
}

func anchorsOf(page string) (anchors []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(fencedBlock.ReplaceAllString(page, ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return anchors
}

func TestManualLinksResolve(t *testing.T) {
	pages, link := manualPages(t), regexp.MustCompile(`\]\(([^):\s]+)\)`)
	for name, text := range pages {
		for _, found := range link.FindAllStringSubmatch(inlineCode.ReplaceAllString(fencedBlock.ReplaceAllString(text, ""), ""), -1) {
			file, anchor, _ := strings.Cut(found[1], "#")
			target := name
			if file != "" {
				target = filepath.ToSlash(filepath.Join(filepath.Dir(name), file))
			}
			if _, err := os.Stat(filepath.Join(checkout, target)); err != nil || anchor != "" && !slices.Contains(anchorsOf(pages[target]), anchor) {
				t.Errorf("%s: the link %s leads nowhere", name, found[1])
			}
		}
	}
}

func TestManualCommandsExist(t *testing.T) {
	call := regexp.MustCompile("(?:^|[\\s`/(])(?:shieldctl|kubectl shield) +([a-z][^|;&#)`\n]*)")
	quoted := regexp.MustCompile(`'[^']*'|"[^"]*"`)
	for name, text := range manualPages(t) {
		code := slices.Concat(fencedBlock.FindAllString(text, -1), inlineCode.FindAllString(fencedBlock.ReplaceAllString(text, ""), -1))
		for _, found := range call.FindAllStringSubmatch(strings.ReplaceAll(strings.Join(code, "\n"), "\\\n", " "), -1) {
			if word := unknownWord(t, strings.Fields(quoted.ReplaceAllString(found[1], "TEXT"))); word != "" {
				t.Errorf("%s: there is no %s in shieldctl %s", name, word, found[1])
			}
		}
	}
	for _, words := range [][]string{{"nurse"}, {"pin", "nurse"}, {"doctor", "--nurse"}} {
		if unknownWord(t, words) == "" {
			t.Errorf("%q passed", words)
		}
	}
}

// unknownWord returns the first command or flag that the help does not list.
func unknownWord(t *testing.T, words []string) string {
	t.Helper()
	helpOf := func(path []string) string {
		var help strings.Builder
		run(t.Context(), append(slices.Clone(path), "--help"), nil, &help, &help)
		return help.String()
	}
	help := helpOf(nil)
	for i, word := range words {
		flag, _, _ := strings.Cut(word, "=")
		switch _, commands, isGroup := strings.Cut(help, "Available Commands:"); {
		case len(flag) > 1 && flag[0] == '-':
			if _, flags, _ := strings.Cut(help, "\nFlags:"); !regexp.MustCompile(" " + regexp.QuoteMeta(flag) + `[ ,[]`).MatchString(flags) {
				return flag
			}
		case isGroup && !strings.Contains(commands, "\n  "+word+" "):
			return word
		case isGroup:
			help = helpOf(words[:i+1])
		}
	}
	return ""
}

// Each recipe is a policy, and then the cases that show what it claims.
func TestManualCookbook(t *testing.T) {
	for _, recipe := range strings.Split(manualPages(t)["docs/cookbook.md"], "\n## ")[1:] {
		title, _, _ := strings.Cut(recipe, "\n")
		blocks := fencedBlock.FindAllStringSubmatch(recipe, -1)
		if len(blocks) != 2 {
			t.Fatalf("%s: want a module and its cases", title)
		}
		policy := "apiVersion: shieldmesh.io/v1alpha1\nkind: ShieldPolicy\nmetadata: {name: recipe}\nspec:\n  rego: |\n    package shield\n    " +
			strings.ReplaceAll(blocks[0][2], "\n", "\n    ")
		var out strings.Builder
		if run(t.Context(), []string{"test", "--policy", scanInput(t, policy), scanInput(t, blocks[1][2])}, nil, &out, &out) != 0 {
			t.Errorf("%s:\n%s", title, &out)
		}
	}
}
