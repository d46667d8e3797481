package main

import (
	"errors"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/shieldmesh/shieldmesh/internal/operator/attach"
	"github.com/shieldmesh/shieldmesh/internal/operator/certs"
	"github.com/shieldmesh/shieldmesh/internal/operator/config"
	"github.com/shieldmesh/shieldmesh/internal/operator/delivery"
	"github.com/shieldmesh/shieldmesh/internal/operator/gauges"
	"github.com/shieldmesh/shieldmesh/internal/operator/inject"
	"github.com/shieldmesh/shieldmesh/internal/operator/pins"
	"github.com/shieldmesh/shieldmesh/internal/operator/status"
	"github.com/shieldmesh/shieldmesh/internal/operator/validate"
)

// addParts gives the manager everything that the operator does.
func addParts(mgr ctrl.Manager, cfg *config.Config, keys *certs.Keys) error {
	sightings, err := pins.Setup(mgr, cfg)
	if err != nil {
		return err
	}
	fleet, err := delivery.Setup(mgr, cfg, keys, sightings)
	if err != nil {
		return err
	}
	return errors.Join(
		certs.Setup(mgr, keys),
		validate.Setup(mgr, cfg),
		status.Setup(mgr, cfg, fleet),
		inject.Setup(mgr, cfg, keys),
		attach.Setup(mgr, cfg),
		gauges.Setup(mgr),
	)
}
