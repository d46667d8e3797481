package pins

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/internal/operator/delivery"
)

// These bound the writes that one namespace's reports cause on one replica.
const (
	writesPerSecond = 1
	writesBurst     = 30
)

var errTooManyWrites = errors.New("the namespace's reports change pins too often")

// report is a [delivery.SightingsFunc].
func (s *store) report(ctx context.Context, from delivery.Caller, sightings *bundle.Sightings) error {
	by := witness{namespace: from.Namespace, pod: from.Pod}
	if from.Shared {
		by = witness{namespace: sightings.Namespace, pod: from.Namespace + "/" + from.Pod}
	}
	ref := sightings.Pin
	if !mayReport(by.namespace, ref) {
		return delivery.ErrForbidden
	}
	mayWrite := sync.OnceValue(func() error { return s.spendWrite(by.namespace) })
	err := s.update(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, func(d *draft) error {
		d.mayWrite = mayWrite
		return s.record(ctx, d, by, sightings.Definitions)
	})
	if apierrors.IsNotFound(err) {
		return delivery.ErrForbidden
	}
	return err
}

// mayReport refuses the empty namespace, whose drift would affect all.
func mayReport(namespace string, ref bundle.Ref) bool {
	own := ref.Kind == v1alpha1.MCPServerPinKind && ref.Namespace == namespace
	cluster := ref.Kind == v1alpha1.ClusterMCPServerPinKind && ref.Namespace == ""
	return (own || cluster) && len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(ref.Name)) == 0
}

func (s *store) spendWrite(namespace string) error {
	remembered, _ := s.allowances.Get(namespace)
	allowance, ok := remembered.(*rate.Limiter)
	if !ok {
		allowance = rate.NewLimiter(writesPerSecond, writesBurst)
	}
	s.allowances.Add(namespace, allowance, rememberFor)
	if !allowance.AllowN(s.clock.Now(), 1) {
		return errTooManyWrites
	}
	return nil
}
