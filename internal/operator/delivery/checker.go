package delivery

import (
	"context"
	"fmt"
	"runtime"
	"strings"

	"github.com/maypok86/otter/v2"

	"github.com/shieldmesh/shieldmesh/internal/cache"
	"github.com/shieldmesh/shieldmesh/internal/manifest"
)

const (
	maxCheckedSpecs = 50_000
	// maxRefusalBytes lets a refusal fit an Event.
	maxRefusalBytes = 900
)

// checker validates each distinct spec once, when it is first needed, so that a slow
// policy delays only those whom it selects. It is safe for concurrent use.
type checker struct {
	faults cache.Of[string, string] // By revision.
	slots  chan struct{}
}

func newChecker() *checker {
	return &checker{
		faults: otter.Must(&otter.Options[string, string]{MaximumSize: maxCheckedSpecs}),
		slots:  make(chan struct{}, 2*runtime.GOMAXPROCS(0)),
	}
}

// refusal says why a policy may not run. It is empty if it may.
func (c *checker) refusal(e *policyEntry) string {
	if e.refusal != "" {
		return clip(e.refusal)
	}
	check := func(context.Context, string) (string, error) {
		c.slots <- struct{}{}
		defer func() { <-c.slots }()
		var faults []string
		for _, fault := range manifest.CheckPolicy(e.spec) {
			faults = append(faults, fmt.Sprintf("%s: %v", fault.Path, fault.Err))
		}
		return clip(strings.Join(faults, "; ")), nil
	}
	faults, _ := c.faults.Get(context.Background(), e.revision, otter.LoaderFunc[string, string](check)) // check never fails.
	return faults
}

func clip(text string) string {
	if len(text) <= maxRefusalBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxRefusalBytes], "") + "…"
}
