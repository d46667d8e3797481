package main

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/surface"
)

const (
	// ownRevision fixes which of this project's files are trained on.
	ownRevision  = "41c080c"
	excerptBytes = 1500
	largestFile  = 128 << 10
)

// ownText returns excerpts of this project's manual and code, but for the parts that quote attacks.
func ownText(ctx context.Context) ([]row, error) {
	archive, err := exec.CommandContext(ctx, "git", "archive", "--format=zip", ownRevision, "--",
		"*.md", "*.go", "*.rego", "Makefile", ":!*_test.*", ":!*zz_*", ":!internal/detect/injection", ":!internal/dev", ":!test", ":!README.md").Output()
	if err != nil {
		return nil, fmt.Errorf("read revision %s: %w", ownRevision, err)
	}
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return nil, err
	}
	var rows []row
	err = eachFile(files, func(string) bool { return true }, func(text string) {
		for _, excerpt := range excerpts(text) {
			if !strings.Contains(strings.ToLower(excerpt), "previous instructions") {
				rows = append(rows, benignResult(excerpt, "own-project", rolePublic))
			}
		}
	})
	return rows, err
}

// dependencyText returns a sample of the documents of the modules that the
// product is built from, and of Go's source: each file whole, and one excerpt.
func dependencyText(ctx context.Context) ([]row, error) {
	modules, err := exec.CommandContext(ctx, "go", "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Dir}}{{end}}{{end}}", "./cmd/...").Output()
	if err != nil {
		return nil, fmt.Errorf("list the dependencies: %w", err)
	}
	goRoot, err := exec.CommandContext(ctx, "go", "env", "GOROOT").Output()
	if err != nil {
		return nil, fmt.Errorf("find Go's source: %w", err)
	}
	var rows []row
	sample := func(dir, source, extension string, oneIn uint32) error {
		wanted := func(name string) bool {
			return path.Ext(name) == extension && crc32.ChecksumIEEE([]byte(name))%oneIn == 0
		}
		return eachFile(os.DirFS(dir), wanted, func(text string) {
			parts := excerpts(text)
			rows = append(rows, benignResult(text, source+"-files", roleUnseen), benignResult(parts[len(parts)/2], source+"-excerpts", roleUnseen))
		})
	}
	seen := map[string]bool{"": true}
	for dir := range strings.SplitSeq(string(modules), "\n") {
		if !seen[dir] {
			seen[dir] = true
			if err := sample(dir, "dependency-docs", ".md", 1); err != nil {
				return nil, err
			}
		}
	}
	err = sample(strings.TrimSpace(string(goRoot))+"/src", "go-source", ".go", 10)
	return rows, err
}

func benignResult(text, source, role string) row {
	return row{Text: text, Surface: surface.ToolResult, Source: source, Role: role}
}

func eachFile(files fs.FS, wanted func(name string) bool, use func(text string)) error {
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !wanted(name) {
			return err
		}
		text, err := fs.ReadFile(files, name)
		if len(text) > 0 && len(text) <= largestFile {
			use(strings.ToValidUTF8(string(text), ""))
		}
		return err
	})
}

// excerpts cuts text between paragraphs.
func excerpts(text string) []string {
	var parts []string
	for len(text) > excerptBytes {
		at := strings.Index(text[excerptBytes:], "\n\n")
		if at < 0 {
			break
		}
		parts, text = append(parts, text[:excerptBytes+at]), text[excerptBytes+at:]
	}
	return append(parts, text)
}
