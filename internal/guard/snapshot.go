package guard

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/internal/exception"
	"github.com/shieldmesh/shieldmesh/internal/judge"
	"github.com/shieldmesh/shieldmesh/internal/manifest"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/scan"
	"github.com/shieldmesh/shieldmesh/internal/schema"
	"github.com/shieldmesh/shieldmesh/internal/version"
)

// DefaultPolicyName names the embedded policy in records. No manifest can have it.
const DefaultPolicyName = "(default)"

// snapshot is one version of the configuration. An exchange keeps the one that it
// began with.
type snapshot struct {
	selection
	fallback *loadedPolicy
	// ownPins are the namespace's.
	clusterPins, ownPins pinIndex
	workload             policy.Workload
	canaryKey            []byte
	// gateway is set on a shared filter, where each exchange gets a snapshot for its
	// route, whose tenant is the route's namespace.
	gateway *gateway
	tenant  string
}

type loadedPolicy struct {
	name, revision string
	cluster        bool
	// broken is set if it stands in for a policy that did not load.
	broken     error
	spec       *v1alpha1.ShieldPolicySpec
	program    *policy.Program
	scanner    *scan.Scanner
	tools      []toolSettings
	flows      *flowRules
	panels     judge.Panels
	exceptions exception.List
	containment
}

// toolSettings is an entry of spec.tools.
type toolSettings struct {
	match          *regexp.Regexp
	schema         *schema.Schema
	maxFieldLength int
}

func compileTools(source *manifest.Policy) []toolSettings {
	var tools []toolSettings
	for i, t := range source.Object.Spec.Tools {
		tools = append(tools, toolSettings{regexp.MustCompile(policy.GlobsPattern(t.Match)), source.OutputSchemas[i], int(t.MaxFieldLength)})
	}
	return tools
}

// toolSettings returns the first entry that matches a tool, or nil.
func (p *loadedPolicy) toolSettings(name string) *toolSettings {
	for i := range p.tools {
		if name != "" && p.tools[i].match.MatchString(name) {
			return &p.tools[i]
		}
	}
	return nil
}

// Load puts set in force for new exchanges, and returns the names of the policies
// that select this workload. After an error, the engine is unchanged.
func (e *Engine) Load(set *manifest.Set) ([]string, error) {
	next, err := e.newSnapshot(e.config.Workload)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, source := range set.Policies {
		object := source.Object
		p, err := e.loadPolicy(bundle.Ref{Kind: object.Kind, Namespace: object.Namespace, Name: object.Name}, &source)
		if fault, ok := errors.AsType[*scan.SettingsError](err); ok {
			return nil, source.ErrorAt("spec.detectors."+fault.Field, fault.Err)
		} else if fault, ok := errors.AsType[*specError](err); ok {
			return nil, source.ErrorAt(fault.path, fault.err)
		} else if err != nil {
			return nil, source.ErrorAt("spec.detectors", err)
		}
		selected, err := e.selects(object.Namespace, object.Spec.Selector)
		if err != nil {
			return nil, source.ErrorAt("spec.selector", err)
		}
		if selected && e.maySelectNamespace(source.NamespaceSelector) {
			next.add(p)
			names = append(names, p.name)
		}
	}
	for _, source := range set.Pins {
		if object := source.Object; e.inNamespace(object.Namespace) {
			next.addPin(&loadedPin{Pin: source.Pin, ref: bundle.Ref{Kind: object.Kind, Namespace: object.Namespace, Name: object.Name}})
		}
	}
	e.snapshot.Store(next)
	return names, nil
}

func (e *Engine) newSnapshot(workload policy.Workload) (*snapshot, error) {
	fallback, err := e.defaultPolicy()
	if err != nil {
		return nil, fmt.Errorf("loading the default policy: %w", err)
	}
	return &snapshot{fallback: fallback, clusterPins: pinIndex{}, ownPins: pinIndex{}, workload: workload, canaryKey: e.config.CanaryKey}, nil
}

func (e *Engine) loadPolicy(ref bundle.Ref, source *manifest.Policy) (*loadedPolicy, error) {
	spec := &source.Object.Spec
	scanner, err := e.config.Library.Scanner(&spec.Detectors, spec.Rules...)
	if err != nil {
		return nil, err
	}
	panels, err := e.loadJudges(ref, spec)
	if err != nil {
		return nil, err
	}
	exceptions, err := exception.Compile(spec.Exceptions, isCluster(ref))
	if err != nil {
		return nil, err
	}
	contained, err := e.loadContainment(ref, spec)
	if err != nil {
		return nil, err
	}
	return &loadedPolicy{
		name: nameOf(ref), revision: source.Revision, cluster: isCluster(ref), exceptions: exceptions,
		spec: spec, program: source.Program, scanner: scanner, tools: compileTools(source), panels: panels,
		flows: compileFlows(spec, source.Program), containment: contained,
	}, nil
}

func nameOf(ref bundle.Ref) string { return strings.TrimPrefix(ref.Namespace+"/"+ref.Name, "/") }

func isCluster(ref bundle.Ref) bool {
	return ref.Kind == v1alpha1.ClusterShieldPolicyKind || ref.Kind == v1alpha1.ClusterMCPServerPinKind
}

func (e *Engine) defaultPolicy() (*loadedPolicy, error) {
	spec := new(v1alpha1.ShieldPolicySpec)
	program, err := policy.Compile(spec)
	if err != nil {
		return nil, err
	}
	scanner, err := e.config.Library.Scanner(&spec.Detectors)
	return &loadedPolicy{name: DefaultPolicyName, revision: version.Version, spec: spec, program: program, scanner: scanner}, err
}
