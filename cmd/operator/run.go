package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/operator/certs"
	"github.com/shieldmesh/shieldmesh/internal/operator/selection"
	"github.com/shieldmesh/shieldmesh/internal/version"
)

// Leader election.
// +kubebuilder:rbac:groups=coordination.k8s.io,namespace=shieldmesh-system,resources=leases,verbs=create
// +kubebuilder:rbac:groups=coordination.k8s.io,namespace=shieldmesh-system,resources=leases,resourceNames=shieldmesh,verbs=get;update
// +kubebuilder:rbac:groups="",namespace=shieldmesh-system,resources=events,verbs=create;patch

func run(ctx context.Context, o *options, stderr io.Writer) error {
	cluster, err := connect(o.kubeconfig)
	if err != nil {
		return err
	}
	handler := slog.NewJSONHandler(stderr, &slog.HandlerOptions{Level: o.level})
	slog.SetDefault(slog.New(handler))
	log := logr.FromSlogHandler(handler)
	ctrl.SetLogger(log)
	klog.SetLogger(log)

	keys, err := certs.Load(ctx, cluster, &o.Config, o.certs)
	if err != nil {
		return err
	}
	mgr, err := newManager(cluster, o, keys)
	if err != nil {
		return fmt.Errorf("connect to the cluster (are the CRDs installed?): %w", err)
	}
	if err := errors.Join(
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("webhooks", mgr.GetWebhookServer().StartedChecker()),
		addParts(mgr, &o.Config, keys),
	); err != nil {
		return err
	}
	log.Info("Starting", "version", version.Version)
	return mgr.Start(ctx)
}

// connect never falls back to ~/.kube/config: an operator that is started by
// mistake must not act on whichever cluster is current.
func connect(kubeconfig string) (cluster *rest.Config, err error) {
	if kubeconfig != "" {
		cluster, err = clientcmd.BuildConfigFromFlags("", kubeconfig)
	} else if cluster, err = rest.InClusterConfig(); errors.Is(err, rest.ErrNotInCluster) {
		err = errors.New("outside a pod, --kubeconfig is required")
	}
	if err != nil {
		return nil, err
	}
	cluster.UserAgent = "shieldmesh-operator/" + version.Version
	cluster.QPS = -1 // the API server's priority and fairness sets the pace
	return cluster, nil
}

func newManager(cluster *rest.Config, o *options, keys *certs.Keys) (ctrl.Manager, error) {
	scheme := runtime.NewScheme()
	schemes := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, v1alpha1.AddToScheme)
	if err := schemes.AddToScheme(scheme); err != nil {
		return nil, err
	}
	return ctrl.NewManager(cluster, ctrl.Options{
		Scheme: scheme,
		Cache: cache.Options{
			DefaultTransform: cache.TransformStripManagedFields(),
			ByObject:         map[client.Object]cache.ByObject{&corev1.Pod{}: {Transform: trimPod}},
		},
		// Caching these would need the right to list them in every namespace.
		Client: client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{&corev1.Secret{}, &corev1.ConfigMap{}}}},
		WebhookServer: webhook.NewServer(webhook.Options{
			Host: o.webhookHost, Port: o.webhookPort,
			TLSOpts: []func(*tls.Config){func(c *tls.Config) { c.GetCertificate = keys.GetCertificate }},
		}),
		Metrics:                       metricsserver.Options{BindAddress: o.metricsAddress},
		HealthProbeBindAddress:        o.healthAddress,
		LeaderElection:                o.leaderElect,
		LeaderElectionID:              o.Name,
		LeaderElectionNamespace:       o.Namespace,
		LeaderElectionReleaseOnCancel: true,
	})
}

// trimPod keeps what selection and identity need. The cache holds every pod of
// the cluster.
func trimPod(object any) (any, error) {
	pod, ok := object.(*corev1.Pod)
	if !ok {
		return object, nil
	}
	trimmed := &corev1.Pod{TypeMeta: pod.TypeMeta, ObjectMeta: pod.ObjectMeta}
	trimmed.ManagedFields, trimmed.Annotations = nil, nil
	trimmed.Spec.ServiceAccountName = pod.Spec.ServiceAccountName
	for _, c := range pod.Spec.InitContainers {
		trimmed.Spec.InitContainers = append(trimmed.Spec.InitContainers, corev1.Container{Name: c.Name})
	}
	for _, c := range pod.Spec.Containers {
		if c.Name == selection.ProxyName {
			trimmed.Spec.Containers = []corev1.Container{{Name: c.Name}}
		}
	}
	trimmed.Status.Phase = pod.Status.Phase
	return trimmed, nil
}
