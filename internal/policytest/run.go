package policytest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/drive"
	"github.com/shieldmesh/shieldmesh/internal/exception"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	"github.com/shieldmesh/shieldmesh/internal/manifest"
)

// Options set up a run.
type Options struct {
	// Config is as for [drive.NewRig].
	Config guard.Config
	// Policies, if there are any, take the place of those that the tests name.
	Policies []string
	// Enforce is as in [drive.Enforce].
	Enforce bool
	// Only, if it is set, picks tests by name.
	Only *regexp.Regexp
}

// Result is the outcome of one test. Secrets and personal data are masked in it.
type Result struct {
	Name string `json:"name"`
	// Place is "file:line".
	Place  string `json:"place"`
	Passed bool   `json:"passed"`
	// Skipped marks a Rego test whose name starts with todo_. It has not failed.
	Skipped     bool         `json:"skipped,omitempty"`
	Differences []Difference `json:"differences,omitempty"`
	// Notes tell what happened in a test that failed.
	Notes []string `json:"notes,omitempty"`
}

// Difference is one expectation that was not met.
type Difference struct {
	Place   string `json:"place"`
	Message string `json:"message"`
}

var testFile = regexp.MustCompile(`(?i)_test\.(ya?ml|json|rego)$`)

// Run runs the tests in files, and in the *_test.yaml and *_test.rego files in and below
// directories. With an error, it still returns the results of the files that it could run.
func Run(ctx context.Context, paths []string, o Options) ([]Result, error) {
	files, err := find(paths)
	if err != nil {
		return nil, err
	}
	var results []Result
	for _, file := range files {
		run := o.runCases
		if strings.EqualFold(filepath.Ext(file), ".rego") {
			run = o.runRego
		}
		more, fault := run(ctx, file)
		results, err = append(results, more...), errors.Join(err, fault)
	}
	if err == nil && !slices.ContainsFunc(results, func(r Result) bool { return !r.Skipped }) {
		err = errors.New("no test ran; a directory's tests are its files named *_test.yaml and *_test.rego")
	}
	return o.masked(results, err)
}

func (o *Options) masked(results []Result, err error) ([]Result, error) {
	scanner := o.Config.Library.PrivacyScanner()
	for i := range results {
		r := &results[i]
		r.Name = drive.Masked(scanner, r.Name)
		for j := range r.Differences {
			r.Differences[j].Message = drive.Masked(scanner, r.Differences[j].Message)
		}
		for j := range r.Notes {
			r.Notes[j] = drive.Masked(scanner, r.Notes[j])
		}
	}
	if err != nil {
		err = errors.New(drive.Masked(scanner, err.Error()))
	}
	return results, err
}

func find(paths []string) ([]string, error) {
	var files []string
	for _, root := range paths {
		if info, err := os.Stat(root); err != nil {
			return nil, err
		} else if !info.IsDir() {
			files = append(files, filepath.Clean(root))
			continue
		}
		err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
			switch isHidden := path != "." && strings.HasPrefix(filepath.Base(path), "."); {
			case err != nil:
				return fmt.Errorf("%s: %w", root, err)
			case isHidden && entry.IsDir():
				return fs.SkipDir
			case !isHidden && !entry.IsDir() && testFile.MatchString(path):
				files = append(files, filepath.Join(root, path))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

func (o *Options) picks(name string) bool { return o.Only == nil || o.Only.MatchString(name) }

func (o *Options) runCases(ctx context.Context, file string) ([]Result, error) {
	suites, err := readSuites(file)
	if err != nil {
		return nil, err
	}
	var results []Result
	for _, s := range suites {
		if len(o.Policies) > 0 {
			s.Policies = o.Policies
		}
		rig, notes, err := o.rigFor(s)
		if err != nil {
			return results, err
		}
		for i := range s.Cases {
			if !o.picks(s.Cases[i].Name) {
				continue
			}
			result, err := s.run(ctx, &s.Cases[i], rig, notes)
			if err != nil {
				return results, err
			}
			results = append(results, result)
		}
	}
	return results, nil
}

// rigFor also returns what is worth knowing of the policies when a case fails.
func (o *Options) rigFor(s *suite) (rig *drive.Rig, notes []string, err error) {
	set, err := manifest.Load(s.Policies...)
	switch {
	case err != nil:
		return nil, nil, err
	case len(s.Policies) == 0:
		notes = append(notes, "neither the file nor --policy names a policy, so the default one ran")
	case len(set.Policies)+len(set.Pins) == 0:
		return nil, nil, s.doc.ErrorAt("policies", fmt.Errorf("there is no manifest in %s", strings.Join(s.Policies, ", ")))
	}
	if o.Enforce {
		drive.Enforce(set)
	}
	for _, p := range set.Policies {
		for i, e := range p.Object.Spec.Exceptions {
			if at, _ := exception.ParseExpiry(e.Expires); !time.Now().Before(at) {
				notes = append(notes, p.ErrorAt(fmt.Sprintf("spec.exceptions[%d]", i), fmt.Errorf("expired on %s", e.Expires)).Error())
			}
		}
	}
	// A case that its policies do not select would otherwise test the default one.
	config := o.Config
	config.PassUnmatched = len(set.Policies) > 0
	rig, err = drive.NewRig(config, set)
	return rig, notes, err
}

func (s *suite) run(ctx context.Context, c *testCase, rig *drive.Rig, notes []string) (Result, error) {
	rig.Forget()
	result := Result{Name: c.Name, Place: s.doc.Place(c.path)}
	for i, e := range c.exchanges {
		got, passed, err := rig.Run(ctx, e)
		if err != nil {
			return result, err
		}
		if i < len(c.Given) {
			continue
		}
		c.Expect.compare(e, got, passed, func(field, format string, args ...any) {
			result.Differences = append(result.Differences, Difference{s.doc.Place(c.path + ".expect." + field), field + ": " + fmt.Sprintf(format, args...)})
		})
		if result.Passed = len(result.Differences) == 0; !result.Passed {
			result.Notes = append(describe(got), notes...)
		}
	}
	return result, nil
}
