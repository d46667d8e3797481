// Package guard takes one exchange from start to end: it recognises the protocol,
// has the texts scanned, asks the policies, and carries out their decision. It
// knows nothing of the proxy that feeds it.
package guard

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/internal/catalog"
	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/endpoint"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/judge"
	"github.com/shieldmesh/shieldmesh/internal/plan"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/preview"
	"github.com/shieldmesh/shieldmesh/internal/quarantine"
	"github.com/shieldmesh/shieldmesh/internal/scan"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// Config sets up an [Engine].
type Config struct {
	// Protocols are tried in order.
	Protocols []wire.Protocol
	Library   *scan.Library
	Limits    Limits
	// Workload is the one that this filter guards. Fields that are not known
	// exclude no policy.
	Workload policy.Workload
	// PassUnmatched lets an exchange that no policy selects through, where it
	// would otherwise get the default policy.
	PassUnmatched bool
	// CanaryKey derives canaries. Replicas must share it.
	CanaryKey []byte
	// KeyIsShared says that replicas do, and that it outlives them. Fingerprints of
	// guessable text depend on that.
	KeyIsShared bool
	Recorder    Recorder
	// Endpoints are the models that policies may name. Nil has none.
	Endpoints *endpoint.Set
	// Sighted, if it is set, hears of definitions that a pin does not approve, and of
	// approved ones that the snapshot has as drift. It is called concurrently, must
	// not block, and must copy what it keeps.
	Sighted func(pin bundle.Ref, namespace string, s bundle.Sighting)
}

// Limits bounds the work and the memory of an [Engine].
type Limits struct {
	// Body bounds a body that is read whole, before and after decompression.
	Body int
	// Event bounds one event of a stream.
	Event int
	// Held bounds the events of one stream that wait for a verdict, each
	// counted with the memory that it takes beside its bytes.
	Held int
	// Depth bounds the nesting of JSON.
	Depth int
	// Buffered bounds what all exchanges hold together.
	Buffered int
	// Rego bounds one evaluation of one policy.
	Rego time.Duration
}

// DefaultLimits returns limits above what agents really send.
func DefaultLimits() Limits {
	return Limits{
		Body: 32 << 20, Event: 16 << 20, Held: 128 << 20, Depth: jsondoc.DefaultMaxDepth,
		Buffered: 256 << 20, Rego: 2 * time.Second,
	}
}

// Recorder hears what the engine did. It is called concurrently and must not block.
type Recorder interface {
	// Decided reports the decision on a message.
	Decided(*decision.Record)
	// Passed reports an exchange that went by with no decision, and why.
	Passed(reason string)
}

// The reasons for which an exchange passes with no decision.
const (
	// PassedRoute is traffic that is neither LLM nor MCP.
	PassedRoute = "route"
	// PassedUnmatched is traffic that no policy selects.
	PassedUnmatched = "unmatched"
)

// Engine is what all exchanges share. It is safe for concurrent use.
type Engine struct {
	config   Config
	snapshot atomic.Pointer[snapshot]
	buffered atomic.Int64
	// catalog and firstUse are what has been learnt of MCP servers. They outlive snapshots.
	catalog  *catalog.Catalog
	firstUse sync.Map
	// privacyScanner finds what records must not show.
	privacyScanner func() *scan.Scanner
	previews       *preview.Cache
	// court is made when a policy first needs a judge. aside is what its background work holds.
	court func() *judge.Court
	aside atomic.Int64
	// extractions and plans are made when a policy first needs them.
	extractions func() *quarantine.Store
	plans       func() *plan.Book
	// loading guards versions.
	loading  sync.Mutex
	versions versions
}

// NewEngine returns an engine. [Engine.Load] or [Engine.LoadSnapshot] must succeed
// before its first exchange.
func NewEngine(config Config) *Engine {
	return &Engine{
		config: config, catalog: catalog.New(), previews: preview.NewCache(), privacyScanner: sync.OnceValue(config.Library.PrivacyScanner),
		extractions: sync.OnceValue(quarantine.NewStore), plans: sync.OnceValue(plan.NewBook),
		court: sync.OnceValue(func() *judge.Court { return judge.NewCourt(config.Library.InjectionScore) }),
	}
}

// Buffered returns the bytes that exchanges hold now.
func (e *Engine) Buffered() int64 { return e.buffered.Load() }
