package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	opa "github.com/open-policy-agent/opa/v1/bundle"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/policy"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// sample returns a snapshot with a policy of this name, and its bundle.
func sample(tb testing.TB, name string) (*Snapshot, []byte) {
	s := &Snapshot{
		Workload:   policy.Workload{Namespace: "a", Labels: map[string]string{"x": "1", "y": "2", "z": "3"}},
		Policies:   []Policy{{Ref: Ref{"ShieldPolicy", "a", name}, Spec: v1alpha1.ShieldPolicySpec{Rego: "package shield # <é>"}}},
		Pins:       []Pin{{Spec: v1alpha1.MCPServerPinSpec{URL: "http://a", Prompts: []v1alpha1.PinnedDefinition{}}}},
		CanaryKeys: map[string][]byte{"a": {0, 255}},
	}
	encoded, err := Encode(s)
	must(tb, err)
	return s, encoded
}

func TestRoundTripIsDeterministic(t *testing.T) {
	s, encoded := sample(t, "p")
	got, err := Decode(encoded)
	must(t, err)
	if diff := cmp.Diff(s, got); diff != "" {
		t.Error(diff)
	}
	other, _ := sample(t, "q")
	if _, again := sample(t, "p"); !bytes.Equal(encoded, again) || other.Revision == s.Revision {
		t.Error("the bytes and the revision must follow from the content alone")
	}
}

func TestOPAReadsTheBundle(t *testing.T) {
	s, encoded := sample(t, "p")
	b, err := opa.NewReader(bytes.NewReader(encoded)).Read()
	must(t, err)
	data, _ := b.Data["shieldmesh"].(map[string]any)
	if b.Manifest.Revision != s.Revision || !slices.Equal(*b.Manifest.Roots, []string{"shieldmesh"}) || !strings.Contains(fmt.Sprint(data["policies"]), "name:p") {
		t.Errorf("manifest %v, data %v", b.Manifest, b.Data)
	}
}

func archiveOf(t *testing.T, write func(*tar.Writer) error) []byte {
	var out bytes.Buffer
	compressor, err := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	must(t, err)
	must(t, write(tar.NewWriter(compressor)))
	must(t, compressor.Close())
	return out.Bytes()
}

func TestDecodeRefuses(t *testing.T) {
	_, good := sample(t, "p")
	bundleOf := func(revision, data string) []byte {
		return archiveOf(t, func(w *tar.Writer) error {
			must(t, addFile(w, manifestFile, []byte(`{"revision":"`+revision+`"}`)))
			must(t, addFile(w, dataFile, []byte(data)))
			return w.Close()
		})
	}
	for want, encoded := range map[string][]byte{
		"invalid header":         []byte("<html>Bad gateway</html>"),
		"unexpected EOF":         good[:len(good)/2],
		"bundle's .manifest":     archiveOf(t, (*tar.Writer).Close),
		"not match its revision": bundleOf("1", `{"shieldmesh":{}}`),
		"no data.shieldmesh":     bundleOf(revisionOf([]byte(`{}`)), `{}`),
		"cannot unmarshal":       bundleOf(revisionOf([]byte(`[]`)), `[]`),
		"limit of 64 MiB":        archiveOf(t, func(w *tar.Writer) error { return w.WriteHeader(&tar.Header{Name: dataFile, Size: MaxBytes + 1}) }),
	} {
		if _, err := Decode(encoded); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	_, good := sample(f, "p")
	f.Add(good)
	f.Fuzz(func(t *testing.T, encoded []byte) {
		if s, err := Decode(encoded); err == nil && s.Revision == "" {
			t.Error("a snapshot has no revision")
		}
	})
}

func TestFieldOfALaterVersionMakesAPolicyUnreadable(t *testing.T) {
	s := &Snapshot{Policies: make([]Policy, 2)}
	must(t, markUnreadable(s, []byte(`{"`+root+`":{"policies":[{"spec":{"mode":"Audit"},"later":1},{"spec":{"detectors":{"later":{}}}}]}}`)))
	if s.Policies[0].Unreadable || !s.Policies[1].Unreadable {
		t.Errorf("got %+v", s.Policies)
	}
}
