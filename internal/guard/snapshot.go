package guard

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/address"
	"github.com/shieldmesh/shieldmesh/internal/manifest"
	"github.com/shieldmesh/shieldmesh/internal/pin"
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
	policies []*loadedPolicy
	// byHost indexes policies by each of their hosts: "a.example", ".example" for
	// a wildcard, or "" for all.
	byHost   map[string][]int
	fallback *loadedPolicy
	// watchesRoutes says that some policy has a rule for unknown routes.
	watchesRoutes bool
	// pins holds the pins under each address of their servers.
	pins map[string][]*pin.Pin
}

type loadedPolicy struct {
	name, revision string
	spec           *v1alpha1.ShieldPolicySpec
	program        *policy.Program
	scanner        *scan.Scanner
	tools          []toolSettings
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
	fallback, err := e.defaultPolicy()
	if err != nil {
		return nil, fmt.Errorf("loading the default policy: %w", err)
	}
	next := &snapshot{byHost: map[string][]int{}, fallback: fallback, pins: map[string][]*pin.Pin{}}
	var names []string
	for _, source := range set.Policies {
		object := source.Object
		scanner, err := e.config.Library.Scanner(&object.Spec.Detectors, object.Spec.Rules...)
		if fault, ok := errors.AsType[*scan.SettingsError](err); ok {
			return nil, source.ErrorAt("spec.detectors."+fault.Field, fault.Err)
		} else if err != nil {
			return nil, source.ErrorAt("spec.detectors", err)
		}
		selected, err := e.selects(object.Namespace, object.Spec.Selector)
		if err != nil {
			return nil, source.ErrorAt("spec.selector", err)
		}
		if selected {
			name := strings.TrimPrefix(object.Namespace+"/"+object.Name, "/")
			next.add(&loadedPolicy{name, source.Revision, &object.Spec, source.Program, scanner, compileTools(&source)})
			names = append(names, name)
		}
	}
	for _, source := range set.Pins {
		if e.inNamespace(source.Object.Namespace) {
			for _, server := range source.Pin.Servers() {
				next.pins[server] = append(next.pins[server], source.Pin)
			}
		}
	}
	e.snapshot.Store(next)
	return names, nil
}

func (e *Engine) defaultPolicy() (*loadedPolicy, error) {
	spec := new(v1alpha1.ShieldPolicySpec)
	program, err := policy.Compile(spec)
	if err != nil {
		return nil, err
	}
	scanner, err := e.config.Library.Scanner(&spec.Detectors)
	return &loadedPolicy{DefaultPolicyName, version.Version, spec, program, scanner, nil}, err
}

func (e *Engine) inNamespace(namespace string) bool {
	own := e.config.Workload.Namespace
	return namespace == "" || own == "" || namespace == own
}

// selects reports whether an object of this namespace and selector covers the workload.
func (e *Engine) selects(namespace string, selector *metav1.LabelSelector) (bool, error) {
	workload := &e.config.Workload
	if !e.inNamespace(namespace) {
		return false, nil
	}
	if selector == nil || len(workload.Labels) == 0 {
		return true, nil
	}
	matcher, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && matcher.Matches(labels.Set(workload.Labels)), err
}

func (s *snapshot) add(p *loadedPolicy) {
	hosts := p.spec.Hosts
	if len(hosts) == 0 {
		hosts = []string{""}
	}
	for _, host := range hosts {
		key := address.Host(strings.TrimPrefix(host, "*"))
		s.byHost[key] = append(s.byHost[key], len(s.policies))
	}
	s.policies, s.watchesRoutes = append(s.policies, p), s.watchesRoutes || watchesRoutes(p.spec)
}

// forHost returns the policies that select host, in the order of their files.
func (s *snapshot) forHost(host string) []*loadedPolicy {
	found := slices.Concat(s.byHost[""], s.byHost[host])
	for i := range len(host) {
		if host[i] == '.' {
			found = append(found, s.byHost[host[i:]]...)
		}
	}
	slices.Sort(found)
	var selected []*loadedPolicy
	for _, i := range slices.Compact(found) {
		selected = append(selected, s.policies[i])
	}
	return selected
}
