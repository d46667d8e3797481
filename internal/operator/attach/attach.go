// Package attach keeps the objects that send traffic to the filter, for Istio and Envoy
// Gateway, and each policy's condition Attached. Policies share objects, across
// namespaces too, so every pass plans the whole cluster and writes only what differs.
package attach

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/shieldmesh/shieldmesh/internal/operator/config"
)

// +kubebuilder:rbac:groups=shieldmesh.io,resources=shieldpolicies;clustershieldpolicies,verbs=get;list;watch
// +kubebuilder:rbac:groups=shieldmesh.io,resources=shieldpolicies/status;clustershieldpolicies/status,verbs=patch
// +kubebuilder:rbac:groups="",resources=namespaces;pods,verbs=get;list;watch
// +kubebuilder:rbac:groups=admissionregistration.k8s.io,resources=mutatingwebhookconfigurations,resourceNames=shieldmesh,verbs=get
// +kubebuilder:rbac:groups=networking.istio.io,resources=envoyfilters,verbs=list;watch;create;patch;delete
// +kubebuilder:rbac:groups=gateway.envoyproxy.io,resources=envoyextensionpolicies,verbs=list;watch;create;patch;delete
// +kubebuilder:rbac:groups=gateway.networking.k8s.io,resources=httproutes,verbs=list;watch
// +kubebuilder:rbac:groups=gateway.networking.k8s.io,namespace=shieldmesh-system,resources=referencegrants,verbs=list;watch;create;patch;delete

const (
	// checkInterval is how often we look for a mesh's CRDs, and first retry a pass that failed.
	checkInterval = 2 * time.Second
	maxRetryDelay = time.Minute
	// gatherDelay lets a burst of changes, and the echo of our own writes, share a pass.
	gatherDelay = 50 * time.Millisecond
	passTimeout = 2 * time.Minute
)

// Setup has the leader keep the attachments.
func Setup(mgr ctrl.Manager, cfg *config.Config) error {
	watcher, err := newWatcher(mgr, cfg)
	if err != nil {
		return err
	}
	return mgr.Add(&reconciler{client: mgr.GetClient(), live: mgr.GetAPIReader(), cfg: cfg, watcher: watcher})
}

type reconciler struct {
	client  client.Client
	live    client.Reader
	cfg     *config.Config
	watcher *watcher
	// built has the last pass's EnvoyFilters by their plan's key. Their content never changes.
	built map[string]*unstructured.Unstructured
}

func (r *reconciler) Start(ctx context.Context) error {
	if err := r.watcher.start(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	log := ctrl.Log.WithName("attach")
	check := time.NewTicker(checkInterval)
	defer check.Stop()
	var retry <-chan time.Time
	for delay := checkInterval; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-check.C:
			if err := r.watcher.discover(ctx); err != nil && ctx.Err() == nil {
				log.Error(err, "Cannot tell which meshes are installed")
			}
			continue
		case <-r.watcher.changed:
			time.Sleep(gatherDelay)
		case <-retry:
		}
		if err := r.reconcile(ctx); err != nil && ctx.Err() == nil {
			log.Error(err, "Cannot attach everything")
			retry, delay = time.After(delay), min(2*delay, maxRetryDelay)
		} else {
			retry, delay = nil, checkInterval
		}
	}
}

func (r *reconciler) reconcile(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	p, err := r.read(ctx)
	if err != nil {
		return err
	}
	if err := r.planIstio(ctx, p); err != nil {
		return err
	}
	r.planGateway(p)
	return errors.Join(r.write(ctx, p), r.report(ctx, p))
}

// isActive reports whether objects can be created in a namespace, which may be nil.
func isActive(namespace *corev1.Namespace) bool {
	return namespace != nil && namespace.DeletionTimestamp == nil
}
