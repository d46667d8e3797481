package pins

import (
	"cmp"
	"slices"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/pin"
)

const (
	// maxObjectBytes is etcd's default limit, less room for the conditions, the rest
	// of the metadata, and the digests that an approval adds.
	maxObjectBytes = 1536<<10 - 96<<10
	maxDriftBytes  = 512 << 10
	// minShareBytes holds a few entries. Namespaces that would leave less are not listed.
	minShareBytes = 2 << 10
)

// fit cuts the drift down to the room that the rest of the object leaves. Namespaces
// have equal shares, whatever they use: a share that grew with the others' slack would
// have two full namespaces take an entry from each other for ever.
func (d *draft) fit() {
	list := d.status.Drift
	if len(list) == 0 {
		return
	}
	room := min(maxDriftBytes, maxObjectBytes-d.bytes-encodedBytes(d.object.GetAnnotations())-encodedBytes(d.object.GetLabels()))
	namespaces := namespacesOf(list)
	namespaces = namespaces[:min(len(namespaces), max(room/minShareBytes, 1))]
	left := map[string]int{}
	for _, namespace := range namespaces {
		left[namespace] = room / len(namespaces)
	}
	take := func(namespace string, bytes int) bool {
		fits := bytes <= left[namespace]
		if fits {
			left[namespace] -= bytes
		}
		return fits
	}

	order := byImportance(list)
	for _, i := range order {
		bare := list[i]
		bare.Definition = ""
		if !take(bare.Namespace, encodedBytes(bare)+len(",")) {
			list[i].Digest, d.status.DriftOmitted = "", true
		}
	}
	for _, i := range order {
		entry := &list[i]
		if holdsSecret(entry) || entry.Digest != "" && entry.Definition != "" && !take(entry.Namespace, len(`,"definition":`)+encodedBytes(entry.Definition)) {
			entry.Definition = ""
		}
	}
	d.status.Drift = slices.DeleteFunc(list, func(entry v1alpha1.Drift) bool { return entry.Digest == "" })
}

// namespacesOf lists them in the order of their first entries.
func namespacesOf(list []v1alpha1.Drift) []string {
	var namespaces []string
	seen := map[string]bool{}
	for _, entry := range list {
		if !seen[entry.Namespace] {
			seen[entry.Namespace], namespaces = true, append(namespaces, entry.Namespace)
		}
	}
	return namespaces
}

// byImportance returns the indexes of changed names before those of unknown ones, which
// filters refuse without being told. Within each, every name's first version comes
// before any second, and else the older entry first.
func byImportance(list []v1alpha1.Drift) []int {
	order, rank, versions := make([]int, len(list)), make([]int, len(list)), map[subject]int{}
	for i, entry := range list {
		order[i], rank[i] = i, versions[subjectOf(entry)]
		versions[subjectOf(entry)]++
		if pin.State(entry.State) == pin.Unknown {
			rank[i] += maxVersions
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(rank[a], rank[b]) })
	return order
}
