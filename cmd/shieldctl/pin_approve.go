package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/manifest"
	"github.com/shieldmesh/shieldmesh/internal/pin"
)

const (
	// maxStoredBytes is etcd's default limit, less room for what the API server adds.
	maxStoredBytes = 1536<<10 - 64<<10
	maxAttempts    = 5
	lastApplied    = "kubectl.kubernetes.io/last-applied-configuration"
	// maskedName is what the operator records for a name that holds a secret.
	maskedName = "[REDACTED]"
)

type approveOptions struct {
	kubeOptions
	digests         []string
	replace, dryRun bool
}

func newPinApproveCommand() *cobra.Command {
	var o approveOptions
	cmd := &cobra.Command{
		Use:   "approve NAME --digest DIGEST",
		Short: "Approve a definition that a pin in the cluster has recorded as drift",
		Long: `Approve adds digests that "pin diff" has shown to the pin's spec, and nothing
that the server has offered since. Name a ClusterMCPServerPin as cpin/NAME.

The old version stays approved, for a rollout. To end that, repeat the command
with --replace.`,
		Example: `  shieldctl pin approve tickets -n agents --digest v1:sha256:…
  shieldctl pin approve cpin/tickets --digest v1:sha256:… --replace --dry-run > tickets.yaml`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(cmd, args[0]) },
	}
	o.addKubeFlags(cmd)
	f := cmd.Flags()
	f.StringArrayVar(&o.digests, "digest", nil, "`digest` of the definition that you have reviewed; may be repeated")
	f.BoolVar(&o.replace, "replace", false, "remove the other digests of the same names")
	f.BoolVar(&o.dryRun, "dry-run", false, "print the manifest, and change nothing")
	return cmd
}

func (o *approveOptions) run(cmd *cobra.Command, arg string) error {
	if len(o.digests) == 0 {
		return errors.New(`--digest is required: "pin diff" shows each change with the command that approves it`)
	}
	p, err := o.openPin(cmd, arg)
	if err != nil {
		return err
	}
	ctx, first := cmd.Context(), p.Object
	for attempt := 1; ; attempt++ {
		spec, notes, err := o.amend(p)
		if err != nil {
			return err
		}
		if o.dryRun {
			err = printManifest(cmd.OutOrStdout(), p.Object, spec)
		} else {
			err = p.writeSpec(ctx, spec)
		}
		if err == nil {
			for _, note := range notes {
				say(cmd.ErrOrStderr(), "%s", note)
			}
		}
		if !apierrors.IsConflict(err) || attempt == maxAttempts {
			return err
		}
		// New sightings do not change what was reviewed. Another's edit may.
		if err := p.load(ctx, first.Name); err != nil {
			return err
		}
		if p.Object.UID != first.UID || p.Object.Generation != first.Generation {
			return errors.New("the pin was edited meanwhile, so nothing was approved; review it again")
		}
	}
}

// amend returns the spec with the digests approved, and a note on each.
func (o *approveOptions) amend(p *storedPin) (*v1alpha1.MCPServerPinSpec, []string, error) {
	known := approvedVersions(&p.Object.Spec)
	for _, r := range p.pending() {
		known[r.digest] = r
	}
	var chosen []*recorded
	for _, digest := range o.digests {
		if known[digest] == nil {
			return nil, nil, fmt.Errorf(`the pin's status has no drift with the digest %+.80q, so nothing was approved; see "pin diff"`, digest)
		}
		if r := known[digest]; r.Name == maskedName && r.JSON == nil && r.state != pin.Approved {
			return nil, nil, fmt.Errorf(`the name that goes with %s is masked, so nothing was approved; use "pin create"`, digest)
		}
		chosen = append(chosen, known[digest])
	}
	spec, notes := o.withVersions(p, chosen, true)
	grown := *p.Object
	grown.Spec = *spec
	if stored, err := json.Marshal(&grown); err != nil || len(stored) > maxStoredBytes {
		spec, notes = o.withVersions(p, chosen, false)
	}
	if faults := manifest.CheckPin(spec); len(faults) > 0 {
		return nil, nil, fmt.Errorf("the pin would not be valid: %w", faults[0])
	}
	return spec, notes, nil
}

// approvedVersions lets --replace end a rollout, when the digest has left status.
func approvedVersions(spec *v1alpha1.MCPServerPinSpec) map[string]*recorded {
	versions := map[string]*recorded{}
	add := func(kind pin.Kind, name string, digests []string) {
		for _, digest := range digests {
			r := &recorded{digest: digest, state: pin.Approved}
			r.kind, r.Name, versions[digest] = kind, name, r
		}
	}
	for _, tool := range spec.Tools {
		add(pin.Tool, tool.Name, tool.Digests)
	}
	for _, prompt := range spec.Prompts {
		add(pin.Prompt, prompt.Name, prompt.Digests)
	}
	if spec.Instructions != nil {
		add(pin.Instructions, "", spec.Instructions.Digests)
	}
	return versions
}

func (o *approveOptions) withVersions(p *storedPin, chosen []*recorded, hasRoom bool) (*v1alpha1.MCPServerPinSpec, []string) {
	spec := p.Object.Spec.DeepCopy()
	var notes []string
	for _, r := range chosen {
		stores := hasRoom && p.survivesStorage(r)
		if r.kind == pin.Instructions {
			spec.Instructions.Digests = o.withDigest(spec.Instructions.Digests, r.digest)
			stores = stores && json.Unmarshal(r.JSON, &spec.Instructions.Text) == nil
		} else {
			entry := entryFor(spec, r.offer)
			entry.Digests = o.withDigest(entry.Digests, r.digest)
			if stores {
				entry.Definition = &runtime.RawExtension{Raw: r.JSON}
			} else if old := entry.Definition; old != nil &&
				!slices.ContainsFunc(entry.Digests, func(digest string) bool { return p.hasDigest(r.kind, old.Raw, digest) }) {
				entry.Definition = nil
			}
		}
		note := "approved"
		if o.dryRun {
			note = "approved in the manifest"
		}
		if r.state == pin.Approved {
			note = "stays approved"
		} else if !stores {
			note += ", by digest alone, as the spec cannot hold its exact definition"
		}
		notes = append(notes, fmt.Sprintf("%s: %s %s", r.offer, r.digest, note))
	}
	return spec, notes
}

func (o *approveOptions) withDigest(digests []string, digest string) []string {
	if o.replace {
		digests = slices.DeleteFunc(digests, func(old string) bool { return !slices.Contains(o.digests, old) })
	}
	if slices.Contains(digests, digest) {
		return digests
	}
	return append(digests, digest)
}

// entryFor finds or adds the entry of a tool or a prompt.
func entryFor(spec *v1alpha1.MCPServerPinSpec, o offer) *v1alpha1.PinnedDefinition {
	list := &spec.Tools
	if o.kind == pin.Prompt {
		list = &spec.Prompts
	}
	// A sorted list stays sorted.
	i := slices.IndexFunc(*list, func(d v1alpha1.PinnedDefinition) bool { return d.Name == o.Name })
	if i < 0 {
		if i = slices.IndexFunc(*list, func(d v1alpha1.PinnedDefinition) bool { return d.Name > o.Name }); i < 0 {
			i = len(*list)
		}
		*list = slices.Insert(*list, i, v1alpha1.PinnedDefinition{Name: o.Name})
	}
	return &(*list)[i]
}

// survivesStorage reports whether a definition still has its digest once the API
// server has turned its numbers into 64-bit ones.
func (p *storedPin) survivesStorage(r *recorded) bool {
	var value any
	if kubejson.Unmarshal(r.JSON, &value) != nil || !manifest.FitsAsDefinition(r.JSON) {
		return false
	}
	stored, err := json.Marshal(value)
	return err == nil && p.hasDigest(r.kind, stored, r.digest)
}

// writeSpec fails with a conflict unless the pin is as it was read. It sends a JSON
// patch, since a merge patch would drop the nulls in definitions.
func (p *storedPin) writeSpec(ctx context.Context, spec *v1alpha1.MCPServerPinSpec) error {
	var operations []map[string]any
	set := func(path string, value any) {
		operations = append(operations, map[string]any{"op": "add", "path": path, "value": value})
	}
	set("/metadata/resourceVersion", p.Object.ResourceVersion)
	if spec.Tools != nil {
		set("/spec/tools", spec.Tools)
	}
	if spec.Prompts != nil {
		set("/spec/prompts", spec.Prompts)
	}
	if spec.Instructions != nil {
		set("/spec/instructions", spec.Instructions)
	}
	patch, err := json.Marshal(operations)
	if err != nil {
		return err
	}
	_, err = p.client.Patch(ctx, p.Object.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: "shieldctl"})
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("%w; approval takes the ClusterRole shieldmesh-pin-approver", err)
	}
	return err
}

// printManifest leaves out what the cluster has added to the object.
func printManifest(out io.Writer, stored *v1alpha1.MCPServerPin, spec *v1alpha1.MCPServerPinSpec) error {
	object := &v1alpha1.MCPServerPin{TypeMeta: stored.TypeMeta, Spec: *spec, ObjectMeta: metav1.ObjectMeta{
		Name: stored.Name, Namespace: stored.Namespace, Labels: stored.Labels, Annotations: maps.Clone(stored.Annotations),
	}}
	delete(object.Annotations, lastApplied)
	text, err := manifest.FormatPin(object)
	if err != nil {
		return err
	}
	_, err = out.Write(text)
	return err
}
