package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileBytes  = 4 << 20
	maxTotalBytes = 64 << 20
)

type file struct {
	path    string
	content string
	// explicit is true if the user named the file, and not only its directory.
	explicit bool
}

// readFiles reads each file once, however many paths and links lead to it.
func readFiles(paths []string) ([]file, error) {
	var files []file
	places := map[string]int{}
	total := 0
	for _, path := range paths {
		listed, err := listFiles(path)
		if err != nil {
			return nil, err
		}
		for _, f := range listed {
			target, err := realPath(f.path)
			if err != nil {
				return nil, fileError(f.path, err)
			}
			if place, seen := places[target]; seen {
				files[place].explicit = files[place].explicit || f.explicit
				continue
			}
			if f.content, err = readFile(f.path); err != nil {
				return nil, err
			}
			if total += len(f.content); total > maxTotalBytes {
				return nil, fmt.Errorf("%s:1: the files together are over the limit of %d MiB", f.path, maxTotalBytes>>20)
			}
			places[target] = len(files)
			files = append(files, f)
		}
	}
	return files, nil
}

// listFiles leaves out hidden entries, which covers editors' lock files and the
// ..data directories of a ConfigMap volume.
func listFiles(path string) ([]file, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fileError(path, err)
	}
	if !info.IsDir() {
		return []file{{path: path, explicit: true}}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, fileError(path, err)
	}
	var files []file
	for _, entry := range entries {
		name := entry.Name()
		isManifest := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
		if isManifest && !entry.IsDir() && !strings.HasPrefix(name, ".") {
			files = append(files, file{path: filepath.Join(path, name)})
		}
	}
	return files, nil
}

func realPath(path string) (string, error) {
	// Opening a pipe could block for ever, and it cannot be read a second time.
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", errors.New("not a regular file")
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// ReadText returns a file of a manifest's size as UTF-8, with no byte order mark.
func ReadText(path string) (string, error) {
	content, err := readFile(path)
	if err != nil {
		return "", err
	}
	return toUTF8(content)
}

// toUTF8 goes by a byte order mark, and drops it.
func toUTF8(content string) (string, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), content)
	return text, err
}

func readFile(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", fileError(path, err)
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if err != nil {
		return "", fileError(path, err)
	}
	if len(content) > maxFileBytes {
		return "", fmt.Errorf("%s:1: the file is over the limit of %d MiB", path, maxFileBytes>>20)
	}
	return string(content), nil
}

func fileError(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
