package pin

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/address"
	"github.com/shieldmesh/shieldmesh/internal/jsonvalue"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

const (
	// MaxDefinitions is how many tools, and how many prompts, a server may have.
	MaxDefinitions = 4096
	// MaxNameBytes is how long the name of one may be.
	MaxNameBytes = 256

	maxAliases    = 64
	maxIgnoreMeta = 64
	maxDigests    = 16
)

var digestForm = regexp.MustCompile(`^` + digestPrefix + `[0-9a-f]{64}$`)

// Fault is what is wrong with one field of a pin.
type Fault struct {
	// Path is the field, such as "spec.tools[0].name".
	Path string
	Err  error
}

// SpecError lists the faults of a pin.
type SpecError struct {
	Faults []Fault
}

func (e *SpecError) Error() string {
	lines := make([]string, len(e.Faults))
	for i, f := range e.Faults {
		lines[i] = f.Path + ": " + f.Err.Error()
	}
	return strings.Join(lines, "\n")
}

type compiler struct {
	pin    Pin
	faults []Fault
}

// Compile validates a pin. Its error is a [*SpecError]. The Pin shares memory
// with spec, which must not change afterwards.
func Compile(spec *v1alpha1.MCPServerPinSpec) (*Pin, error) {
	c := compiler{pin: Pin{ignoreMeta: spec.IgnoreMeta, approvals: map[Kind]map[string]approval{}}}
	c.server("spec.url", spec.URL)
	if c.within("spec.aliases", len(spec.Aliases), maxAliases) {
		for i, alias := range spec.Aliases {
			c.server(fmt.Sprintf("spec.aliases[%d]", i), alias)
		}
	}
	c.within("spec.ignoreMeta", len(spec.IgnoreMeta), maxIgnoreMeta)
	if in := spec.Instructions; in != nil {
		c.digests("spec.instructions.digests", in.Digests)
		c.pin.approvals[Instructions] = map[string]approval{
			"": approve(in.Digests, digestOf(Instructions, in.Text), []byte(jsonvalue.Canonical(in.Text))),
		}
	}
	c.definitions("spec.tools", Tool, spec.Tools)
	if spec.Prompts != nil {
		c.definitions("spec.prompts", Prompt, spec.Prompts)
	}
	if len(c.faults) > 0 {
		return nil, &SpecError{c.faults}
	}
	return &c.pin, nil
}

func (c *compiler) fail(path, format string, args ...any) {
	c.faults = append(c.faults, Fault{path, fmt.Errorf(format, args...)})
}

func (c *compiler) within(path string, entries, limit int) bool {
	if entries > limit {
		c.fail(path, "has %d entries, over the limit of %d", entries, limit)
	}
	return entries <= limit
}

// server never quotes the URL, which may hold a credential.
func (c *compiler) server(path, rawURL string) {
	u, err := url.Parse(rawURL)
	switch {
	case rawURL == "":
		c.fail(path, "is required")
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || !validPort(u.Port()):
		c.fail(path, "is not a URL such as http://tickets.tools:8080/mcp")
	case u.User != nil:
		c.fail(path, "must not hold a user or a password")
	case strings.Contains(u.Host, "*"):
		c.fail(path, "must name one host; list others in spec.aliases")
	default:
		server := address.Server(u.Host, wire.CleanPath(u.EscapedPath()))
		if !slices.Contains(c.pin.servers, server) {
			c.pin.servers = append(c.pin.servers, server)
		}
	}
}

func validPort(port string) bool {
	_, err := strconv.ParseUint(port, 10, 16)
	return port == "" || err == nil
}

func (c *compiler) digests(path string, digests []string) {
	if len(digests) == 0 {
		c.fail(path, "needs a digest; shieldctl pin create prints them")
	}
	if !c.within(path, len(digests), maxDigests) {
		return
	}
	for i, digest := range digests {
		if !digestForm.MatchString(digest) {
			c.fail(fmt.Sprintf("%s[%d]", path, i), "%.80q is not %s and 64 hexadecimal digits in lower case", digest, digestPrefix)
		}
	}
}

func (c *compiler) definitions(listPath string, kind Kind, list []v1alpha1.PinnedDefinition) {
	if !c.within(listPath, len(list), MaxDefinitions) {
		return
	}
	names := make(map[string]approval, len(list))
	for i, entry := range list {
		path := fmt.Sprintf("%s[%d]", listPath, i)
		switch _, taken := names[entry.Name]; {
		case entry.Name == "":
			c.fail(path+".name", "is required")
		case len(entry.Name) > MaxNameBytes:
			c.fail(path+".name", "has %d bytes, over the limit of %d", len(entry.Name), MaxNameBytes)
		case taken:
			c.fail(path+".name", "%+q is listed twice; give one entry several digests", entry.Name)
		}
		c.digests(path+".digests", entry.Digests)
		names[entry.Name] = c.approval(path+".definition", kind, entry)
	}
	c.pin.approvals[kind] = names
}

func (c *compiler) approval(path string, kind Kind, entry v1alpha1.PinnedDefinition) approval {
	if entry.Definition == nil {
		return approval{digests: entry.Digests}
	}
	value, err := Normalize(kind, entry.Definition.Raw, c.pin.ignoreMeta)
	if object, _ := value.(map[string]any); err != nil {
		c.fail(path, "%w", err)
	} else if object["name"] != entry.Name {
		c.fail(path+".name", "must be %+.80q, as in the entry", entry.Name)
	}
	return approve(entry.Digests, digestOf(kind, value), entry.Definition.Raw)
}

// approve keeps a definition only while its digest is approved, so that one
// left behind by a rollout supplies no schema and excuses no change.
func approve(digests []string, digest string, definition []byte) approval {
	if !slices.Contains(digests, digest) {
		definition = nil
	}
	return approval{digests: digests, definition: definition}
}
