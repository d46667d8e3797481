package secret

import (
	"errors"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/detecttest"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

func TestEveryKindIsFound(t *testing.T) {
	d, g := detector(t), newGenerator(1)
	const samples = 40
	proven := map[string]bool{}
	for _, r := range allRules(t) {
		var missed []string
		for range samples {
			s := g.sample(r)
			found := covering(d.Scan(s.text(), surface.Output), len(s.before), s.secret)
			if len(found) == 0 {
				missed = append(missed, s.text())
			}
			proven[r.kind] = proven[r.kind] || slices.ContainsFunc(found, func(f detect.Finding) bool { return f.Kind == r.kind })
		}
		// With no vendor to vouch for it, a value may by chance look like code.
		if r.rank == byContext && len(missed) > samples/4 || r.rank > byContext && len(missed) > 0 {
			t.Errorf("%s: missed %d of %d samples, such as %q", r.kind, len(missed), samples, missed[0])
		}
	}
	snakeCase := regexp.MustCompile(`^[a-z0-9]+(_[a-z0-9]+)*$`)
	for kind, found := range proven {
		if !found || !snakeCase.MatchString(kind) {
			t.Errorf("kind %q was never found, or is not in snake case", kind)
		}
	}
	if n := len(proven); n < 400 {
		t.Errorf("%d kinds, but the manual promises over 400", n)
	}
}

func TestEveryRuleInEveryContext(t *testing.T) {
	d, g := detector(t), newGenerator(2)
	contexts := [][2]string{
		{"", ""},
		{"Use ", ". Then restart."},
		{"(", "), or"},
		{"first ", ", second"},
		{"**", "**"},
		{"<td>", "</td>"},
		{"请使用", "来访问。"},
		{"```\r\n", "\r\n```"},
		{`"a\n`, `\nb"`},
		{"\x1b[32m", "\x1b[0m"},
		{`"text": "`, "\"\n"},
	}
	for _, r := range allRules(t) {
		s := g.sample(r)
		for _, c := range contexts {
			found := detecttest.CheckStream(t, d, c[0]+s.text()+c[1], surface.Output)
			if r.rank > byContext && len(covering(found, len(c[0]+s.before), s.secret)) == 0 {
				t.Errorf("%s in %q: found %+v", r.kind, c[0]+s.text()+c[1], found)
				break
			}
		}
	}
}

func TestAdaptedRulesStillExist(t *testing.T) {
	library, err := libraryRules()
	if err != nil {
		t.Fatal(err)
	}
	ids := slices.Clone(replaced)
	for id := range severities {
		ids = append(ids, id)
	}
	for _, id := range ids {
		if !slices.ContainsFunc(library, func(l libraryRule) bool { return l.ID == id }) {
			t.Errorf("the library no longer has the rule %s", id)
		}
	}
}

func TestUnsuitableRulesAreRefused(t *testing.T) {
	for pattern, want := range map[string]string{
		`[a-z]{8}_key`:         "ordinary words",
		`ab_(?:[a-z]+\.)+end`:  "backtracking",
		`curl +-H ([a-z]{20})`: "not an assignment",
		`(`:                    "missing closing",
	} {
		r, err := libraryRule{ID: "new", Regex: pattern}.parse()
		if err == nil {
			_, err = newTrigger([]*rule{r})
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got error %v, want one about %q", pattern, err, want)
		}
	}
}

func TestAllowCommentsHideNothing(t *testing.T) {
	key := "ghp_" + newGenerator(3).text(alnum, 36)
	for _, comment := range []string{" # gitleaks:allow", " // betterleaks:allow"} {
		if found := detector(t).Scan(key+comment, surface.Output); len(covering(found, 0, key)) != 1 {
			t.Errorf("with %q: found %+v", comment, found)
		}
	}
}

type countingTransport struct{ calls int }

func (c *countingTransport) RoundTrip(*http.Request) (*http.Response, error) {
	c.calls++
	return nil, errors.New("no network")
}

func TestSecretsAreNeverValidated(t *testing.T) {
	transport, usual := &countingTransport{}, http.DefaultTransport
	http.DefaultTransport = transport
	t.Cleanup(func() { http.DefaultTransport = usual })
	d, g := detector(t), newGenerator(4)
	for _, r := range allRules(t) {
		d.Scan(g.sample(r).text(), surface.Output)
	}
	if transport.calls > 0 {
		t.Errorf("scanning made %d HTTP requests", transport.calls)
	}

	deps, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, engine := range []string{"betterleaks/detect", "betterleaks/internal/validate"} {
		if strings.Contains(string(deps), engine) {
			t.Errorf("%s is imported, and it can send a secret to its vendor", engine)
		}
	}
}
