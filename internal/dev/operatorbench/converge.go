package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
)

const baseline = "baseline"

// milestone is something to wait for.
type milestone struct {
	until string
	await func() error
}

// clock prints the time from now to each milestone in turn, and the CPU time that
// the operator has used by then. A milestone is never dated before the one above it.
func (b *bench) clock(from string, milestones ...milestone) error {
	fmt.Fprintf(b.out, "\nFrom %s, until\n", from)
	began, before := time.Now(), b.operatorCPU()
	for _, m := range milestones {
		if err := m.await(); err != nil {
			return fmt.Errorf("waiting until %s: %w", m.until, err)
		}
		fmt.Fprintf(b.out, "  %-48s %6.2f s  (operator's CPU: %.2f s)\n", m.until, time.Since(began).Seconds(), (b.operatorCPU() - before).Seconds())
	}
	return nil
}

func (b *bench) createPolicies(ctx context.Context) error {
	create := func(ctx context.Context, i int) error {
		namespace, app := b.workload(i)
		model := ""
		if i%10 == 0 {
			model = "model-of-" + app
		}
		return b.Client.Create(ctx, policy(namespace, app, model))
	}
	return b.clock(fmt.Sprintf("the first request to create %d policies, with the filters connected", b.policies),
		milestone{"the API server has accepted the last", func() error { return inParallel(ctx, b.policies, create) }},
		milestone{"every filter has its policy", func() error {
			return b.fleet.await(ctx, func(s *simulated) []string { return []string{s.policy} })
		}},
		milestone{"every policy's status is Ready", func() error { return b.awaitReady(ctx, &v1alpha1.ShieldPolicyList{}, b.policies) }})
}

func (b *bench) createBaseline(ctx context.Context) error {
	if err := b.awaitQuiet(ctx); err != nil {
		return err
	}
	return b.clock("the request to create one ClusterShieldPolicy for all filters",
		milestone{"every filter has it", func() error {
			if err := b.Client.Create(ctx, &v1alpha1.ClusterShieldPolicy{ObjectMeta: metav1.ObjectMeta{Name: baseline}}); err != nil {
				return err
			}
			return b.fleet.await(ctx, func(*simulated) []string { return []string{baseline} })
		}},
		milestone{"its status is Ready", func() error { return b.awaitReady(ctx, &v1alpha1.ClusterShieldPolicyList{}, 1) }})
}

func (b *bench) coldStart(ctx context.Context) error {
	b.fleet.stop()
	err := b.notePeak(ctx)
	for _, replica := range b.Replicas {
		err = errors.Join(err, replica.Stop())
	}
	if err != nil {
		return err
	}
	return b.clock("starting the operator afresh, with all policies and pods in place",
		milestone{"it is ready, and all filters start at once", func() error {
			return inParallel(ctx, b.replicas, func(ctx context.Context, i int) error { return b.Replicas[i].Start(ctx) })
		}},
		milestone{"every filter has its policies", func() error {
			if err := b.fleet.start(ctx); err != nil {
				return err
			}
			return b.fleet.await(ctx, func(s *simulated) []string { return []string{s.policy, baseline} })
		}})
}

// awaitReady watches until that many policies of a kind are Ready, with every filter
// counted, and their attachment has been reported.
func (b *bench) awaitReady(ctx context.Context, kind client.ObjectList, count int) error {
	counted := map[string]int{}
	for ctx.Err() == nil {
		// A new watch starts with every object, so nothing is lost if one is dropped.
		watch, err := b.Client.Watch(ctx, kind)
		if err != nil {
			return err
		}
		for event := range watch.ResultChan() {
			var status v1alpha1.PolicyStatus
			switch p := event.Object.(type) {
			case *v1alpha1.ShieldPolicy:
				status = p.Status
			case *v1alpha1.ClusterShieldPolicy:
				status = p.Status
			}
			if meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ReadyCondition) && meta.FindStatusCondition(status.Conditions, v1alpha1.AttachedCondition) != nil {
				counted[event.Object.(client.Object).GetName()] = int(status.CurrentFilters)
			}
			if len(counted) == count && sum(counted) == b.filters {
				watch.Stop()
				return nil
			}
		}
	}
	return fmt.Errorf("%d of %d are Ready: %w", len(counted), count, ctx.Err())
}

func sum(counts map[string]int) (total int) {
	for _, count := range counts {
		total += count
	}
	return total
}
