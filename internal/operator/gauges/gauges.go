// Package gauges publishes the status of policies and pins as metrics, so that
// alerts can say what kubectl get would.
package gauges

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
)

var (
	status    = prometheus.NewDesc("shieldmesh_policy_status", "The reason of a policy's condition Ready.", []string{"policy", "reason"}, nil)
	filters   = prometheus.NewDesc("shieldmesh_policy_filters", "Filters that a policy selects, by whether they have its revision.", []string{"policy", "state"}, nil)
	unguarded = prometheus.NewDesc("shieldmesh_policy_unguarded_pods", "Pods that a policy selects and no filter guards.", []string{"policy"}, nil)
	drift     = prometheus.NewDesc("shieldmesh_pin_drift", "Definitions that were seen and that a pin does not approve.", []string{"pin"}, nil)
)

// Setup has the leader publish the gauges, so that no replica repeats another's.
func Setup(mgr ctrl.Manager) error {
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		c := collector{mgr.GetCache()}
		if err := metrics.Registry.Register(c); err != nil {
			return fmt.Errorf("publishing the gauges: %w", err)
		}
		defer metrics.Registry.Unregister(c)
		<-ctx.Done()
		return nil
	}))
}

// collector reads the objects at each scrape, so a deleted one leaves no series.
type collector struct{ reader client.Reader }

func (collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{status, filters, unguarded, drift} {
		out <- desc
	}
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var (
		policies        v1alpha1.ShieldPolicyList
		clusterPolicies v1alpha1.ClusterShieldPolicyList
		pins            v1alpha1.MCPServerPinList
		clusterPins     v1alpha1.ClusterMCPServerPinList
		err             error
	)
	for _, list := range []client.ObjectList{&policies, &clusterPolicies, &pins, &clusterPins} {
		err = errors.Join(err, c.reader.List(ctx, list, client.UnsafeDisableDeepCopy))
	}
	if err != nil {
		slog.Error("Could not read the objects for the gauges", "error", err)
	}
	for i := range policies.Items {
		collectPolicy(out, &policies.Items[i], &policies.Items[i].Status)
	}
	for i := range clusterPolicies.Items {
		collectPolicy(out, &clusterPolicies.Items[i], &clusterPolicies.Items[i].Status)
	}
	for i := range pins.Items {
		out <- gauge(drift, len(pins.Items[i].Status.Drift), &pins.Items[i])
	}
	for i := range clusterPins.Items {
		out <- gauge(drift, len(clusterPins.Items[i].Status.Drift), &clusterPins.Items[i])
	}
}

func collectPolicy(out chan<- prometheus.Metric, object client.Object, s *v1alpha1.PolicyStatus) {
	if ready := meta.FindStatusCondition(s.Conditions, v1alpha1.ReadyCondition); ready != nil {
		out <- gauge(status, 1, object, ready.Reason)
	}
	out <- gauge(filters, int(s.CurrentFilters), object, "current")
	out <- gauge(filters, int(s.Filters-s.CurrentFilters), object, "stale")
	out <- gauge(unguarded, int(s.UnguardedPods), object)
}

// gauge names an object as decisions do.
func gauge(desc *prometheus.Desc, value int, object client.Object, labels ...string) prometheus.Metric {
	name := strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/")
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), append([]string{name}, labels...)...)
}
