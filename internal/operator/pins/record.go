package pins

import (
	"cmp"
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/internal/jsonvalue"
	"github.com/shieldmesh/shieldmesh/internal/pin"
)

const (
	// polled is the namespace of what the operator saw itself.
	polled = ""
	// maxVersions bounds the entries of one name in one namespace.
	maxVersions = 4
	// quietTime is how long drift that came back after a rollback must go unseen
	// before another clears it, and how long a version keeps its place against a
	// newer one. Filters repeat a sighting at most once a minute.
	quietTime = 3 * time.Minute
)

// witness is who saw a definition.
type witness struct{ namespace, pod string }

// subject is a name as one namespace sees it.
type subject struct{ namespace, kind, name string }

func subjectOf(entry v1alpha1.Drift) subject { return subject{entry.Namespace, entry.Kind, entry.Name} }

type version struct {
	subject
	digest string
}

func versionOf(entry v1alpha1.Drift) version { return version{subjectOf(entry), entry.Digest} }

type flapKey struct {
	pin types.UID
	subject
}

// record adds the sightings that the pin does not approve, and clears the names for
// which all were approved. It believes nothing but the definitions themselves.
func (s *store) record(ctx context.Context, d *draft, by witness, sightings []bundle.Sighting) error {
	if d.pin == nil {
		return nil
	}
	versions := map[subject][]int{}
	for i, entry := range d.status.Drift {
		versions[subjectOf(entry)] = append(versions[subjectOf(entry)], i)
	}
	known := len(d.status.Drift)
	approved, drifted := map[subject]bool{}, map[subject]bool{}
	for _, sighting := range sightings {
		if err := ctx.Err(); err != nil {
			return err
		}
		entry, ok := d.examine(by, sighting)
		if !ok {
			continue
		}
		about := subjectOf(entry)
		if d.approves(entry) {
			approved[about] = true
			continue
		}
		drifted[about] = true
		versions[about] = d.add(entry, versions[about])
		if key := (flapKey{d.object.GetUID(), about}); s.isFlapping(key) {
			s.flapping.Add(key, nil, quietTime)
		}
	}
	added := map[version]string{}
	for _, entry := range d.status.Drift[known:] {
		added[versionOf(entry)] = entry.Definition
	}
	d.drop(func(entry v1alpha1.Drift) bool {
		about := subjectOf(entry)
		// A poll sees the whole server, so what it misses is gone.
		gone := approved[about] || by.namespace == polled && about.namespace == polled
		return entry.Digest == "" || gone && !drifted[about] && s.mayClear(d, about)
	})
	return d.scan(ctx, added)
}

// scan finds what is in the new definitions, by version. It is the costly step, so it
// spends nothing on those that find no room, or that may not be written.
func (d *draft) scan(ctx context.Context, added map[version]string) error {
	if len(added) == 0 {
		return nil
	}
	d.fit()
	for i, entry := range d.status.Drift {
		definition, isNew := added[versionOf(entry)]
		if !isNew {
			continue
		}
		if err := cmp.Or(ctx.Err(), d.mayWrite()); err != nil {
			return err
		}
		d.status.Drift[i].Findings = findingsIn(entry.Name, definition)
	}
	return nil
}

func (s *store) isFlapping(key flapKey) bool {
	_, flapping := s.flapping.Get(key)
	return flapping
}

// mayClear believes a first rollback at once. While two versions are live, the drift
// comes back, and then stays.
func (s *store) mayClear(d *draft, about subject) bool {
	key := flapKey{d.object.GetUID(), about}
	if s.isFlapping(key) {
		return false
	}
	d.afterWrite = append(d.afterWrite, func() { s.flapping.Add(key, nil, quietTime) })
	return true
}

// examine makes an entry of a sighting, unless it is malformed or under another's name.
func (d *draft) examine(by witness, s bundle.Sighting) (v1alpha1.Drift, bool) {
	digest, digestErr := pin.Digest(pin.Kind(s.Kind), s.Definition, d.spec.IgnoreMeta)
	value, err := jsonvalue.Decode(s.Definition)
	if digestErr != nil || err != nil {
		return v1alpha1.Drift{}, false
	}
	if object, _ := value.(map[string]any); pin.Kind(s.Kind) == pin.Instructions {
		s.Name = ""
	} else if s.Name == "" || len(s.Name) > pin.MaxNameBytes || object["name"] != s.Name {
		return v1alpha1.Drift{}, false
	}
	// A pinned name is in the spec anyway, and a mask would make it unknown.
	if d.pin.CheckDigest(pin.Kind(s.Kind), s.Name, digest) == pin.Unknown {
		s.Name = withoutSecret(s.Name)
	}
	return v1alpha1.Drift{
		Kind: s.Kind, Name: s.Name, Digest: digest, Definition: jsonvalue.Canonical(value),
		Namespace: by.namespace, Pod: by.pod, FirstSeen: metav1.NewTime(d.now).Rfc3339Copy(),
	}, true
}

func (d *draft) approves(entry v1alpha1.Drift) bool {
	return d.pin.Passes(pin.Kind(entry.Kind), entry.Name, entry.Digest)
}

// add appends an entry that is new. It takes and returns the indexes of the name's
// versions, oldest first. One that loses its place is left without a digest.
func (d *draft) add(entry v1alpha1.Drift, versions []int) []int {
	list := d.status.Drift
	if i := slices.IndexFunc(versions, func(i int) bool { return list[i].Digest == entry.Digest }); i >= 0 {
		if known := &list[versions[i]]; known.Definition == "" {
			known.Definition = entry.Definition // There may be room for it by now.
		}
		return versions
	}
	if len(versions) >= maxVersions {
		if d.now.Sub(list[versions[0]].FirstSeen.Time) < quietTime {
			return versions
		}
		list[versions[0]].Digest, versions = "", versions[1:]
	}
	d.grade(&entry)
	d.status.Drift = append(list, entry) //nolint:gocritic // list is that slice.
	return append(versions, len(list))
}

// grade sets the state and the severity of an entry that has its definition.
func (d *draft) grade(entry *v1alpha1.Drift) {
	status := d.pin.Check(pin.Kind(entry.Kind), entry.Name, []byte(entry.Definition))
	entry.State, entry.Severity = string(status.State), string(status.Severity)
}
