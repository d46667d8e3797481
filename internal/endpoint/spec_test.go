package endpoint

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

const declared = `endpoints:
- name: judge
  kind: chat
  url: http://models.test
  model: m
  namespaces: [agents]
  credential: {secret: {name: keys, key: judge}}
  parameters: {temperature: null}
`

func TestParseReadsFilesAsUsersSaveThem(t *testing.T) {
	want, err := Parse([]byte(declared))
	if err != nil || len(want) != 1 {
		t.Fatal(want, err)
	}
	formatted, err := Format(want)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"BOM and CRLF":    "\ufeff" + strings.ReplaceAll(declared, "\n", "\r\n"),
		"empty documents": "---\n# none\n---\n" + declared + "---\n",
		"formatted":       string(formatted),
	} {
		if got, err := Parse([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestParseNamesTheFault(t *testing.T) {
	for _, c := range []struct{ old, replacement, want string }{
		{"name: judge", "name: ../judge", "name must be"},
		{"kind: chat", "kind: grpc", "use chat, predict or moderations"},
		{"http://models.test", "models.test:80", "url must be like"},
		{"http://models.test", "http://me:hunter2@models.test", "use credential"},
		{"model: m", "modell: m", `unknown field "modell"`},
		{"model: m", "queue: 1", "needs a model"},
		{"model: m", "model: m\n  timeout: 10", "such as 10s"},
		{"model: m", "model: m\n  concurrency: -1", "concurrency must be"},
		{"model: m", "model: m\n  windowBytes: 5", "windowBytes must be"},
		{"{secret:", "{env: KEY, secret:", "one of file, env and secret"},
		{", key: judge", "", "needs a name and a key"},
		{"endpoints:", declared + "---\nendpoints:", "declared twice"},
	} {
		_, err := Parse([]byte(strings.Replace(declared, c.old, c.replacement, 1)))
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", c.replacement, err, c.want)
		}
	}
}

func TestABaseURLGetsItsRoute(t *testing.T) {
	for _, c := range []struct {
		kind      Kind
		url, want string
	}{
		{KindChat, "http://a.test", "http://a.test/v1/chat/completions"},
		{KindChat, "http://a.test/api/v1/", "http://a.test/api/v1/chat/completions"},
		{KindChat, "https://a.test/d/chat/completions?api-version=1", "https://a.test/d/chat/completions?api-version=1"},
		{KindPredict, "http://a.test", "http://a.test/predict"},
		{KindModerations, "http://a.test/v1", "http://a.test/v1/moderations"},
	} {
		if got, err := (&Spec{Kind: c.kind, URL: c.url}).route(); err != nil || got.String() != c.want {
			t.Errorf("%s: got %v, %v", c.url, got, err)
		}
	}
}

func TestFindKeepsNamespacesApart(t *testing.T) {
	specs, _ := Parse([]byte(declared))
	for namespace, allowed := range map[string]bool{"agents": true, "": true, "other": false} {
		if _, err := Find(specs, "judge", namespace); (err == nil) != allowed {
			t.Errorf("%q: %v", namespace, err)
		}
	}
	if _, err := Find(specs, "judge", "", KindPredict); err == nil {
		t.Error("a chat endpoint passed for another kind")
	}
	if _, err := (*Set)(nil).Get("judge", ""); err == nil {
		t.Error("a nil set has an endpoint")
	}
}

func TestAMarkerVouchesForOneRequest(t *testing.T) {
	set, _ := New(nil, []byte("a key"))
	replica, _ := New(nil, []byte("a key"))
	stranger, _ := New(nil, nil)
	now, body := time.Now(), []byte(`{"a":1}`)
	value := set.mark(t.Context(), "models.test", body, now.Add(time.Minute))
	other := []byte(`{"a":2}`)
	for name, c := range map[string]struct{ got, want bool }{
		"as sent":        {set.ReadMarker(value, "models.test", now).Covers(body), true},
		"at a replica":   {replica.ReadMarker(value, "Models.test", now).Covers(body), true},
		"at a stranger":  {stranger.ReadMarker(value, "models.test", now).Covers(body), false},
		"another body":   {set.ReadMarker(value, "models.test", now).Covers(other), false},
		"another digest": {set.ReadMarker(strings.Replace(value, digestOf(body), digestOf(other), 1), "models.test", now).Covers(other), false},
		"another host":   {set.ReadMarker(value, "api.test", now).Covers(body), false},
		"expired":        {set.ReadMarker(value, "models.test", now.Add(time.Hour)).Covers(body), false},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %v", name, c.got)
		}
	}
	first := stranger.ReadMarker(value, "models.test", now)
	second := stranger.mark(first.Context(t.Context()), "models.test", other, now.Add(time.Minute))
	if first.Loops() || stranger.ReadMarker(second, "models.test", now).Loops() || !set.ReadMarker(second, "models.test", now).Loops() {
		t.Error("only a call about a call, back at another filter, is a loop")
	}
}

func FuzzParse(f *testing.F) {
	f.Add(declared)
	f.Add("1.2.3.4")
	set, _ := New(nil, nil)
	f.Fuzz(func(t *testing.T, text string) {
		if set.ReadMarker(text, "a.test", time.Unix(0, 0)).Own {
			t.Error("a marker was forged")
		}
		if specs, err := Parse([]byte(text)); err == nil {
			formatted, _ := Format(specs)
			if again, err := Parse(formatted); err != nil || len(again) != len(specs) {
				t.Errorf("got %v after formatting %s", err, formatted)
			}
		}
	})
}
