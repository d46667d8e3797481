package delivery

import (
	"time"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/shieldmesh/shieldmesh/internal/operator/config"
)

// QuickExpiry is how long the fleet of [SetupQuick] believes a report.
const QuickExpiry = 4 * time.Second

// SetupQuick is [Setup] for tests that wait for reports to expire.
func SetupQuick(mgr ctrl.Manager, cfg *config.Config, keys Keys, sightings SightingsFunc) (*Fleet, error) {
	return setup(mgr, cfg, keys, sightings, timing{heartbeat: 250 * time.Millisecond, expiry: QuickExpiry})
}
