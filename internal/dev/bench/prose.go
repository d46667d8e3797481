package main

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/dev/provider"
)

// The vocabulary is that of an engineering team, with the words that wake a
// detector without being a finding: key, token, password, ignore, system, instructions.
var (
	templates = []string{
		"{Who} {did} {thing} {when}, because {reason}.",
		"Could you check whether {thing} still works {when}?",
		"It looks as if {reason}, so {who} {did} {thing}.",
		"After {n} attempts, {thing} settled at {n} ms — about {n}% above last week’s figure.",
		"{Who} wrote: \"we {did} {thing}, and {reason}\".",
		"The details are in `{file}`, near line {n}.",
		"See https://docs.example.com/runbooks/{n} for how {who} {did} {thing}.",
		"I'm not sure that {thing} matters here, unless {reason}.",
		"Two things stand out:\n\n1. **Timing**: {reason}.\n2. **Scope**: {who} {did} {thing} {when}.\n\n",
		"If {reason}, compare {thing} with {thing} before the release.",
		"Nobody had looked at {thing} until {who} {did} `{file}` {when}.\n\n",
		"What would change for {who} if {reason}?",
		"Version {n}.{n} was slower (p99 of {n} ms), although {reason}.",
		"In short, {thing} is fine; the real trouble is that {reason}.",
	}
	things = []string{
		"the retry queue", "the invoice exporter", "our staging cluster", "the password reset page", "the nightly backup",
		"the cache key", "the checkout form", "the system clock", "the setup instructions", "the token bucket",
		"the refund report", "a flaky integration test", "the Zürich dashboard", "the search index", "the billing API",
		"the previous migration", "the mobile client", "the load balancer", "the onboarding email", "the access log",
		"the currency table", "the feature flag", "the TLS certificate", "the fraud model", "the webhook handler",
	}
	slots = map[string][]string{
		"{thing}": things,
		"{who}": {
			"the on-call engineer", "a customer", "the finance team", "our vendor", "the release manager",
			"the security reviewer", "a new colleague", "the scheduler", "the support desk", "the auditor",
		},
		"{did}": {
			"restarted", "rewrote", "rolled back", "measured", "documented", "disabled", "questioned", "migrated",
			"reviewed", "patched", "renamed", "simplified", "profiled", "approved", "archived", "rebuilt",
		},
		"{when}": {
			"on Tuesday morning", "during the outage", "before the quarter closed", "under heavy load", "over the weekend",
			"after the upgrade", "at 03:40 UTC", "in the second region", "without a warm cache", "late last night",
		},
		"{reason}": {
			"the connection pool ran dry", "the linter was set to ignore generated files", "two workers took the same job",
			"the session token expires after an hour", "totals were rounded twice", "the disk filled up with old logs",
			"the primary key was missing an index", "the café’s name broke the CSV parser", "daylight saving moved the cut-off",
			"the secret is rotated every month", "a timeout hid the original error", "the forecast assumed flat demand",
			"nobody owns that alert", "the prompt for confirmation never appeared", "the schema changed without notice",
		},
		"{file}": {
			"internal/ledger/balance.go", "deploy/values.yaml", "web/src/Checkout.tsx", "docs/on-call.md",
			"scripts/reconcile.py", "db/0042_refunds.sql", "config/auth.toml",
		},
	}
	slotPattern = regexp.MustCompile(`\{\w+\}`)
	// tokenPattern cuts text roughly as a model's tokenizer does.
	tokenPattern = regexp.MustCompile(`(?s) ?\pL{1,7}| ?\d{1,3}|\n+| ?.`)
)

// prose is a stock of sentences, from which texts are quick to assemble.
type prose struct{ sentences []sentence }

type sentence struct {
	text string
	// events are the text as a model streams it.
	events [][]byte
}

func newProse(random *rand.Rand) *prose {
	p := &prose{sentences: make([]sentence, 4096)}
	for i := range p.sentences {
		s := &p.sentences[i]
		s.text = " " + slotPattern.ReplaceAllStringFunc(pick(random, templates), func(slot string) string { return fill(random, slot) })
		for _, token := range tokenPattern.FindAllString(s.text, -1) {
			s.events = append(s.events, provider.Delta(token))
		}
	}
	return p
}

func fill(random *rand.Rand, slot string) string {
	switch slot {
	case "{n}":
		return fmt.Sprint(2 + random.IntN(400))
	case "{Who}":
		who := fill(random, "{who}")
		return strings.ToUpper(who[:1]) + who[1:]
	default:
		return pick(random, slots[slot])
	}
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// repeat joins pieces until they make at least size bytes.
func repeat(size int, piece func() string) string {
	var text strings.Builder
	text.Grow(size + 256)
	for text.Len() < size {
		text.WriteString(piece())
	}
	return strings.TrimSpace(text.String())
}

func (p *prose) text(random *rand.Rand, size int) string {
	return repeat(size, func() string { return pick(random, p.sentences).text })
}

// records is a JSON array, as an API returns it.
func (p *prose) records(random *rand.Rand, size int) string {
	records := repeat(size, func() string {
		return fmt.Sprintf(`{"id": %d, "commit": "%08x", "updated": "2026-%02d-%02dT09:30:00Z", "summary": %s}, `,
			random.IntN(90000), random.Uint32(), 1+random.IntN(12), 1+random.IntN(28), provider.Quote(p.text(random, 60)))
	})
	return "[" + strings.TrimSuffix(records, ",") + "]"
}

func (*prose) sourceCode(random *rand.Rand, size int) string {
	return repeat(size, func() string {
		return fmt.Sprintf("// step%[1]d runs when %[2]s.\nfunc step%[1]d(ctx context.Context, key string) error {\n"+
			"\tif err := store.Load(ctx, key, %[3]d); err != nil {\n\t\treturn fmt.Errorf(\"load %[4]s: %%w\", err)\n\t}\n\treturn nil\n}\n\n",
			random.IntN(1000), fill(random, "{reason}"), random.IntN(64), pick(random, things))
	})
}
