package delivery

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationapply "k8s.io/client-go/applyconfigurations/coordination/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
)

// signpost is a Lease whose holder is the leader's address. It is written once per
// election, and never renewed.
type signpost struct {
	leases          coordinationclient.LeaseInterface
	namespace, name string
}

func (s signpost) read(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	lease, err := s.leases.Get(ctx, s.name, metav1.GetOptions{})
	if err != nil {
		return "", fmt.Errorf("finding the leader: %w", err)
	}
	if lease.Spec.HolderIdentity == nil {
		return "", fmt.Errorf("finding the leader: the Lease %s has no holder", s.name)
	}
	return *lease.Spec.HolderIdentity, nil
}

// point writes the address, unless it is there already.
func (s signpost) point(ctx context.Context, address string) error {
	if current, err := s.read(ctx); err == nil && current == address {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	lease := coordinationapply.Lease(s.name, s.namespace).WithSpec(coordinationapply.LeaseSpec().WithHolderIdentity(address))
	_, err := s.leases.Apply(ctx, lease, metav1.ApplyOptions{FieldManager: "shieldmesh-delivery", Force: true})
	return err
}
