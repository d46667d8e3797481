// Package exception matches findings against a policy's exceptions.
package exception

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/policy"
)

var errExpiry = errors.New("must be a date, as 2030-01-31, or a time, as 2030-01-31T12:00:00Z")

// ParseExpiry reads the field expires.
func ParseExpiry(text string) (time.Time, error) {
	layout := time.RFC3339
	if len(text) == len(time.DateOnly) {
		layout = time.DateOnly
	}
	at, err := time.Parse(layout, text)
	if err != nil {
		return at, errExpiry
	}
	return at, nil
}

// List is the exceptions of one policy. It is immutable, and the zero List has none.
type List struct {
	entries []entry
	// bareNames says that a workload's name matches without its namespace.
	bareNames bool
	// ByFingerprint says that some exception asks for a fingerprint.
	ByFingerprint bool
}

type entry struct {
	name    string
	expires time.Time
	match   *v1alpha1.ExceptionMatch
	// A pattern is nil where the match is silent.
	kinds, tools, workloads *regexp.Regexp
}

// Compile prepares exceptions, which must not change. In a cluster's policy, a
// workload's name alone matches nothing, as any namespace could take that name.
func Compile(exceptions []v1alpha1.Exception, cluster bool) (List, error) {
	l := List{bareNames: !cluster}
	for i := range exceptions {
		e := &exceptions[i]
		place := fmt.Sprintf("exceptions[%d]", i)
		expires, err := ParseExpiry(e.Expires)
		if err != nil {
			return List{}, fmt.Errorf("%s.expires: %w", place, err)
		}
		l.entries = append(l.entries, entry{
			name: cmp.Or(e.Name, place), expires: expires, match: &e.Match,
			kinds: globs(e.Match.Kinds), tools: globs(e.Match.Tools), workloads: globs(e.Match.Workloads),
		})
		l.ByFingerprint = l.ByFingerprint || len(e.Match.Fingerprints) > 0
	}
	return l, nil
}

func globs(patterns []string) *regexp.Regexp {
	if len(patterns) == 0 {
		return nil
	}
	return regexp.MustCompile(policy.GlobsPattern(patterns...))
}

// Covering returns the name of the first exception that is in force and matches f,
// or "". fingerprint is empty if f has none.
func (l *List) Covering(f *policy.Finding, fingerprint string, caller *policy.Workload) string {
	for i := range l.entries {
		e := &l.entries[i]
		if listed(e.match.Fingerprints, fingerprint) && listed(e.match.Types, f.Type) && listed(e.match.Surfaces, f.Surface) &&
			matches(e.kinds, f.Kind) && matches(e.tools, f.Tool) && l.isCaller(e.workloads, caller) && time.Now().Before(e.expires) {
			return e.name
		}
	}
	return ""
}

func (l *List) isCaller(workloads *regexp.Regexp, w *policy.Workload) bool {
	return matches(workloads, w.Principal) ||
		w.Namespace != "" && matches(workloads, w.Namespace+"/"+w.Name) ||
		l.bareNames && matches(workloads, w.Name)
}

func listed(list []string, value string) bool { return len(list) == 0 || slices.Contains(list, value) }

// matches holds for no pattern. Even "*" asks for a name.
func matches(pattern *regexp.Regexp, name string) bool {
	return pattern == nil || name != "" && pattern.MatchString(name)
}
