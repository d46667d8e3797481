package drive

import (
	"context"
	"fmt"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	"github.com/shieldmesh/shieldmesh/internal/manifest"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/recording"
	"github.com/shieldmesh/shieldmesh/internal/scan"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/protocols"
)

// maxEngines bounds the workloads whose MCP servers a [Rig] remembers.
const maxEngines = 256

// Rig stands for the filters of a mesh: each workload gets an engine of its own, which
// remembers what MCP servers have listed. It is not safe for concurrent use.
type Rig struct {
	config  guard.Config
	set     *manifest.Set
	engines map[string]*guard.Engine
	last    lastPass
}

// lastPass is a [guard.Recorder] that keeps only why an exchange went by.
type lastPass struct{ reason string }

func (*lastPass) Decided(*decision.Record) {}

func (l *lastPass) Passed(reason string) { l.reason = reason }

// NewRig returns a rig with set in force. It supplies config's protocols and recorder.
// config's workload is the caller of exchanges that name none.
func NewRig(config guard.Config, set *manifest.Set) (*Rig, error) {
	r := &Rig{config: config, set: set, engines: map[string]*guard.Engine{}}
	_, err := r.engineFor(config.Workload)
	return r, err
}

// Run takes a recorded exchange through its workload's engine. passed is the reason
// for which nothing was decided, as in [guard.Recorder], or "".
func (r *Rig) Run(ctx context.Context, recorded *recording.Exchange) (result *Result, passed string, err error) {
	e, caller := fromRecording(recorded), recorded.Workload
	if caller.Namespace == "" && caller.Name == "" && len(caller.Labels) == 0 {
		caller = r.config.Workload
	}
	engine, err := r.engineFor(caller)
	if err != nil {
		return nil, "", err
	}
	r.last.reason, e.Transport.Context = "", ctx
	result = Run(engine, e)
	return result, r.last.reason, ctx.Err()
}

// Forget drops what has been learnt of MCP servers.
func (r *Rig) Forget() { clear(r.engines) }

func (r *Rig) engineFor(caller policy.Workload) (*guard.Engine, error) {
	caller.Principal = "" // It belongs to the connection.
	key := fmt.Sprintf("%q", caller)
	if engine := r.engines[key]; engine != nil {
		return engine, nil
	}
	config := r.config
	config.Workload, config.Protocols, config.Recorder = caller, protocols.All(), &r.last
	engine := guard.NewEngine(config)
	if _, err := engine.Load(r.set); err != nil {
		return nil, err
	}
	if len(r.engines) == maxEngines {
		r.Forget()
	}
	r.engines[key] = engine
	return engine, nil
}

// Enforce puts every policy of set in Enforce mode.
func Enforce(set *manifest.Set) {
	for _, p := range set.Policies {
		p.Object.Spec.Mode = v1alpha1.ModeEnforce
	}
}

// Masked returns text without the secrets and the personal data that scanner, from
// [scan.Library.PrivacyScanner], finds in it.
func Masked(scanner *scan.Scanner, text string) string {
	const mask = "[REDACTED]"
	literal := wire.NewText(&wire.Part{Literal: text})
	found, err := scanner.Scan(&literal, surface.System)
	if err != nil {
		return mask
	}
	return scan.Masked(text, found, mask)
}
