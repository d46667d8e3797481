package manifest

import (
	"regexp"
	"strings"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/detect"
)

const (
	minLeakWords    = 4
	maxLeakWords    = 100
	maxPatternBytes = 1024
	maxPhrases      = 10000
	maxDomains      = 4096
	minCanaryLength = 6
	maxCanaryLength = 128
)

var canaryToken = regexp.MustCompile(`^[A-Za-z0-9_-]*$`)

// detectors checks what can be told without building the detectors, which
// report their own faults through [Policy.ErrorAt].
func (v *validator) detectors(d *v1alpha1.Detectors) {
	const root = "spec.detectors."
	surfaces := func(name string, d v1alpha1.Detector) {
		each(v, root+name+".surfaces", d.Surfaces, maxListLength, v.surface)
	}
	surfaces("injection", d.Injection)
	surfaces("secrets", d.Secrets)
	surfaces("pii", d.PII.Detector)
	surfaces("exfiltration", d.Exfiltration.Detector)
	surfaces("promptLeak", d.PromptLeak.Detector)
	surfaces("canary", d.Canary.Detector)

	each(v, root+"injectionTuning", d.InjectionTuning, maxTunings, v.injectionTuning)
	each(v, root+"pii.kinds", d.PII.Kinds, maxListLength, v.kind)
	each(v, root+"pii.custom", d.PII.Custom, maxListLength, v.customKind)
	each(v, root+"exfiltration.allowedDomains", d.Exfiltration.AllowedDomains, maxDomains, v.domain)
	v.zeroOrBetween(root+"promptLeak.minWords", d.PromptLeak.MinWords, minLeakWords, maxLeakWords)
	each(v, root+"promptLeak.prompts", d.PromptLeak.Prompts, maxListLength, v.notBlank)
	if d.Canary.Token != "" {
		v.canary(root+"canary.token", d.Canary.Token)
	}
}

func (v *validator) customKind(path string, c v1alpha1.CustomKind) {
	v.kind(path+".kind", c.Kind)
	emptyOrOneOf(v, path+".severity", detect.Severity(c.Severity), severities...)
	each(v, path+".phrases", c.Phrases, maxPhrases, v.notBlank)
	if c.Pattern == "" && len(c.Phrases) == 0 {
		v.fail(path, "needs a pattern or phrases")
	}
	if c.Pattern == "" || !v.atMost(path+".pattern", c.Pattern, maxPatternBytes) {
		return
	}
	switch re, err := regexp.Compile(c.Pattern); {
	case err != nil:
		v.fail(path+".pattern", "is not in RE2 syntax: %q", strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	case re.MatchString(""):
		v.fail(path+".pattern", "matches the empty text")
	}
}

func (v *validator) domain(path, domain string) {
	if !isHost(domain) {
		v.fail(path, "%q is not a domain such as example.com, which includes its subdomains; give no scheme, port, path or *", domain)
	}
}

// canary never quotes the token, which is a secret.
func (v *validator) canary(path, token string) {
	separators := strings.Count(token, "-") + strings.Count(token, "_")
	if !canaryToken.MatchString(token) || len(token)-separators < minCanaryLength {
		v.fail(path, `must be made of letters, digits, "-" and "_", at least %d of them letters or digits`, minCanaryLength)
	}
	v.atMost(path, token, maxCanaryLength)
}
