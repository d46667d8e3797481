package manifest

import (
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/schema"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

const (
	maxRules          = 256
	maxListLength     = 256
	maxRedactionBytes = 256
)

var (
	findingTypes = []detect.Type{
		detect.Injection, detect.Secret, detect.PII, detect.Exfiltration, detect.PromptLeak,
		detect.Canary, detect.Pin, detect.Schema, detect.Flow, detect.Uninspected,
	}
	severities = []detect.Severity{detect.Low, detect.Medium, detect.High, detect.Critical}

	kindName = regexp.MustCompile(`^[a-z0-9][a-z0-9_]{0,127}$`)
	kindGlob = regexp.MustCompile(`^[a-z0-9_*]{1,128}$`)
	ruleName = regexp.MustCompile(`^[\pL\pN][\pL\pN _.-]{0,62}$`)
	hostName = regexp.MustCompile(`^(?i:[a-z0-9_][a-z0-9_-]{0,62}(\.[a-z0-9_][a-z0-9_-]{0,62})*)$`)
)

// policy returns the output schemas, which it has to compile.
func (v *validator) policy(spec *v1alpha1.ShieldPolicySpec) []*schema.Schema {
	v.selector("spec.selector", spec.Selector)
	v.attachment(spec)
	each(v, "spec.hosts", spec.Hosts, maxListLength, v.host)
	emptyOrOneOf(v, "spec.mode", spec.Mode, v1alpha1.ModeEnforce, v1alpha1.ModeAudit)
	emptyOrOneOf(v, "spec.failurePolicy", spec.FailurePolicy, v1alpha1.FailurePolicyFail, v1alpha1.FailurePolicyIgnore)
	emptyOrOneOf(v, "spec.streaming", spec.Streaming,
		v1alpha1.StreamingIncremental, v1alpha1.StreamingBuffer, v1alpha1.StreamingPassthrough)
	v.detectors(&spec.Detectors)
	v.redaction(spec.Redaction)
	v.harden(spec.Harden)
	v.mcp(spec.MCP)
	schemas := v.tools(spec.Tools)
	v.flows(&spec.Flows)
	v.actionSelector(&spec.ActionSelector)
	v.plan(spec.Plan)
	v.rules(spec.Rules)
	v.exceptions(spec.Exceptions)
	return schemas
}

func (v *validator) metadata(meta *metav1.ObjectMeta) {
	if meta.Name == "" {
		v.fail("metadata.name", "is required")
	} else {
		v.failAll("metadata.name", validation.IsDNS1123Subdomain(meta.Name))
	}
	if meta.Namespace != "" {
		v.failAll("metadata.namespace", validation.IsDNS1123Label(meta.Namespace))
	}
}

// selector tries each requirement alone, to find the lines at fault.
func (v *validator) selector(field string, s *metav1.LabelSelector) {
	if s == nil {
		return
	}
	check := func(path string, part *metav1.LabelSelector) {
		if _, err := metav1.LabelSelectorAsSelector(part); err != nil {
			v.fail(path, "%w", err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.MatchLabels)) {
		check(field+".matchLabels["+name+"]",
			&metav1.LabelSelector{MatchLabels: map[string]string{name: s.MatchLabels[name]}})
	}
	each(v, field+".matchExpressions", s.MatchExpressions, maxListLength,
		func(path string, r metav1.LabelSelectorRequirement) {
			before := len(v.faults)
			oneOf(v, path+".operator", r.Operator, metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn,
				metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist)
			if len(v.faults) == before {
				check(path, &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{r}})
			}
		})
}

func isHost(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || len(host) <= validation.DNS1123SubdomainMaxLength && hostName.MatchString(host)
}

func (v *validator) host(path, host string) {
	if !isHost(strings.TrimPrefix(host, "*.")) {
		v.fail(path, `%q is not a host such as api.example.com or "*.example.com"; give no scheme, port or path`, host)
	}
}

func (v *validator) surface(path, name string) {
	oneOf(v, path, surface.Surface(name), surface.All()...)
}

func (v *validator) kind(path, kind string) {
	if !kindName.MatchString(kind) {
		v.fail(path, "%q is not a name in lower snake case, such as credit_card", kind)
	}
}

func (v *validator) redaction(r v1alpha1.Redaction) {
	v.atMost("spec.redaction.text", r.Text, maxRedactionBytes)
	for _, kind := range slices.Sorted(maps.Keys(r.Kinds)) {
		path := "spec.redaction.kinds[" + kind + "]"
		v.kind(path, kind)
		v.atMost(path, r.Kinds[kind], maxRedactionBytes)
	}
	emptyOrOneOf(v, "spec.redaction.fallback", r.Fallback, v1alpha1.ActionBlock, v1alpha1.ActionWarn)
}

func (v *validator) harden(h v1alpha1.Harden) {
	needsEnabled := func(name string, set bool) {
		if set && !h.Enabled {
			v.fail("spec.harden."+name, "has no effect without spec.harden.enabled: true")
		}
	}
	needsEnabled("rules", len(h.Rules) > 0)
	needsEnabled("canary", h.Canary)
	needsEnabled("spotlight", h.Spotlight)
	each(v, "spec.harden.rules", h.Rules, maxListLength, v.notBlank)
}

func (v *validator) rules(rules []v1alpha1.Rule) {
	named := map[string]string{}
	each(v, "spec.rules", rules, maxRules, func(path string, rule v1alpha1.Rule) {
		v.ruleName(named, path, rule.Name)
		v.match(path+".match", rule.Match)
		oneOf(v, path+".action", rule.Action,
			v1alpha1.ActionBlock, v1alpha1.ActionRedact, v1alpha1.ActionWarn, v1alpha1.ActionAllow)
	})
}

// ruleName checks the name of the entry at path, and adds it to those that are taken.
func (v *validator) ruleName(named map[string]string, path, name string) {
	switch first, taken := named[name]; {
	case name == "":
	case taken:
		v.fail(path+".name", "%q is already the name of %s", name, first)
	case name == "rego":
		v.fail(path+".name", `"rego" is the name that decisions give to spec.rego`)
	case !ruleName.MatchString(name):
		v.fail(path+".name", `%q is not a name of up to 63 letters, digits, spaces, "-", "_" and "."`, name)
	default:
		named[name] = path
	}
}

// notEmptyList keeps a template that yields no entries from widening an Allow to everything.
func (v *validator) notEmptyList(path string, list []string) {
	if list != nil && len(list) == 0 {
		v.fail(path, "is empty, which would match every finding; to mean that, leave it out")
	}
}

func (v *validator) match(path string, m v1alpha1.Match) {
	v.notEmptyList(path+".types", m.Types)
	v.notEmptyList(path+".kinds", m.Kinds)
	v.notEmptyList(path+".surfaces", m.Surfaces)
	v.notEmptyList(path+".tools", m.Tools)
	each(v, path+".types", m.Types, maxListLength, func(path, name string) {
		oneOf(v, path, detect.Type(name), findingTypes...)
	})
	each(v, path+".kinds", m.Kinds, maxListLength, func(path, glob string) {
		if !kindGlob.MatchString(glob) {
			v.fail(path, `%q is not a kind in lower snake case, such as credit_card or "aws_*"`, glob)
		}
	})
	each(v, path+".surfaces", m.Surfaces, maxListLength, v.surface)
	emptyOrOneOf(v, path+".minSeverity", detect.Severity(m.MinSeverity), severities...)
	each(v, path+".tools", m.Tools, maxListLength, v.shortName)
}
