// Package manifest reads policies and pins, in the manifests that kubectl
// takes, and watches them for changes.
package manifest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/schema"
)

// Set is the content of some files, in the order in which it was read.
type Set struct {
	Policies []Policy
	Pins     []Pin
}

// Policy is a valid, compiled ShieldPolicy or ClusterShieldPolicy.
type Policy struct {
	// Object's Kind says which it is. Only the latter has a NamespaceSelector.
	Object            *v1alpha1.ShieldPolicy
	NamespaceSelector *metav1.LabelSelector
	Program           *policy.Program
	// OutputSchemas is parallel to spec.tools, with nil where there is no schema.
	OutputSchemas []*schema.Schema
	// Revision is a short digest of the spec, whatever its layout in the file.
	Revision string
	// Source is where the manifest starts, as "file:line".
	Source string

	doc document
}

// ErrorAt places err at the line of a field, such as "spec.detectors.pii.kinds[1]".
// For a field that the file does not have, it takes the nearest that encloses it.
func (p Policy) ErrorAt(fieldPath string, err error) error {
	return p.doc.errorAt(fieldPath, err)
}

// Load reads files, and the *.yaml, *.yml and *.json files directly in
// directories. It returns everything or nothing. The error has a line of the
// form "file:line: cause" for each fault.
func Load(paths ...string) (*Set, error) {
	_, set, err := NewWatcher(paths...)
	return set, err
}

var kinds = []string{
	v1alpha1.ShieldPolicyKind, v1alpha1.MCPServerPinKind, v1alpha1.ClusterShieldPolicyKind, v1alpha1.ClusterMCPServerPinKind,
}

// maxErrors is how many faults one error lists.
const maxErrors = 20

type loader struct {
	set Set
	// sources has the place of each manifest, by kind, namespace and name.
	sources map[[3]string]string
	// used has the paths of the files that held a manifest.
	used map[string]bool
	errs []error
}

// load turns files into a Set. It also returns the files that held a manifest.
func load(files []file) (*Set, map[string]bool, error) {
	l := loader{sources: map[[3]string]string{}, used: map[string]bool{}}
	for _, f := range files {
		l.addFile(f)
	}
	if len(l.errs) > maxErrors {
		l.errs = append(l.errs[:maxErrors], errors.New("and more errors"))
	}
	if len(l.errs) > 0 {
		return nil, nil, errors.Join(l.errs...)
	}
	return &l.set, l.used, nil
}

func (l *loader) addFile(f file) {
	docs, err := parseFile(f.path, f.content)
	if err != nil {
		l.errs = append(l.errs, err)
		return
	}
	for _, doc := range docs {
		l.addDocument(doc, false)
	}
	if f.explicit && !l.used[f.path] && len(l.errs) == 0 {
		l.errs = append(l.errs, fmt.Errorf("%s:1: the file has no manifest of %s", f.path, v1alpha1.GroupVersion))
	}
}

func (l *loader) addDocument(doc document, inList bool) {
	if len(l.errs) > maxErrors {
		return
	}
	apiVersion, kind := doc.text("apiVersion"), doc.text("kind")
	ours := v1alpha1.GroupVersion.String()
	switch repeated := doc.repeated("apiVersion", "kind", "items"); {
	case repeated != nil:
		l.errs = append(l.errs, doc.errorAtLine(repeated.Line, "",
			fmt.Errorf(`duplicate field %q; put a line with "---" between two manifests`, repeated.Value)))
	case apiVersion == "" || kind == "":
		l.fail(doc, "", "not a manifest: it needs apiVersion and kind")
	case !inList && (apiVersion == "v1" && kind == "List" || apiVersion == ours && strings.HasSuffix(kind, "List")):
		l.addList(doc)
	case apiVersion == ours && (kind == v1alpha1.ShieldPolicyKind || kind == v1alpha1.ClusterShieldPolicyKind):
		l.used[doc.file] = true
		l.addPolicy(doc)
	case apiVersion == ours && (kind == v1alpha1.MCPServerPinKind || kind == v1alpha1.ClusterMCPServerPinKind):
		l.used[doc.file] = true
		l.addPin(doc)
	case apiVersion == ours:
		l.fail(doc, "kind", "%q is not one of %s", kind, strings.Join(kinds, ", "))
	case meantForUs(apiVersion, kind):
		l.fail(doc, "apiVersion", "%q is not %s", apiVersion, ours)
	case inList && kind == "List":
		l.fail(doc, "kind", "a List cannot hold a List")
	}
}

// meantForUs tells a mistyped apiVersion from that of another group, since
// skipping the manifest would silently drop a policy.
func meantForUs(apiVersion, kind string) bool {
	group, _, _ := strings.Cut(strings.ToLower(apiVersion), "/")
	return group == v1alpha1.GroupVersion.Group || slices.Contains(kinds, kind)
}

func (l *loader) addList(doc document) {
	items := doc.field("items")
	if items == nil || items.Kind != yaml.SequenceNode && !isNull(items) {
		l.fail(doc, "items", "must be a list")
		return
	}
	for _, item := range items.Content {
		l.addDocument(document{file: doc.file, root: item}, true)
	}
}

func (l *loader) addPolicy(doc document) {
	object, cluster := &v1alpha1.ShieldPolicy{}, &v1alpha1.ClusterShieldPolicy{}
	var errs []error
	if doc.text("kind") == v1alpha1.ClusterShieldPolicyKind {
		errs = decode(doc, cluster)
		object.TypeMeta, object.ObjectMeta, object.Spec = cluster.TypeMeta, cluster.ObjectMeta, cluster.Spec.ShieldPolicySpec
		object.Namespace = "" // As the API server does.
	} else {
		errs = decode(doc, object)
	}
	if len(errs) > 0 {
		l.errs = append(l.errs, errs...)
		return
	}
	l.claimName(doc, object.Kind, object.Namespace, object.Name)
	v := &validator{}
	v.metadata(&object.ObjectMeta)
	v.clusterPolicy(&cluster.Spec)
	p, faults := CompilePolicy(&object.Spec)
	if l.report(doc, append(v.faults, faults...)) {
		return
	}
	p.Object, p.NamespaceSelector, p.Source, p.doc = object, cluster.Spec.NamespaceSelector, doc.source(), doc
	l.set.Policies = append(l.set.Policies, p)
}

// report records faults at their lines, and says whether there were any.
func (l *loader) report(doc document, faults []Fault) bool {
	for _, f := range faults {
		if regoErr, ok := errors.AsType[*policy.RegoError](f.Err); ok {
			l.errs = append(l.errs, doc.errorInText(f.Path, regoErr.Line, regoErr))
		} else {
			l.errs = append(l.errs, doc.errorAt(f.Path, f.Err))
		}
	}
	return len(faults) > 0
}

func (l *loader) claimName(doc document, kind, namespace, name string) {
	id := [3]string{kind, namespace, name}
	if first, taken := l.sources[id]; taken && name != "" {
		l.fail(doc, "metadata.name", "%s %q is already defined at %s", kind, name, first)
		return
	}
	l.sources[id] = doc.source()
}

func (l *loader) fail(doc document, path, format string, args ...any) {
	l.errs = append(l.errs, doc.errorAt(path, fmt.Errorf(format, args...)))
}
