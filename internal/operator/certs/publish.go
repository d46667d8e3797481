package certs

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// +kubebuilder:rbac:groups=admissionregistration.k8s.io,resources=mutatingwebhookconfigurations;validatingwebhookconfigurations,resourceNames=shieldmesh,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups="",namespace=shieldmesh-system,resources=configmaps,verbs=create
// +kubebuilder:rbac:groups="",namespace=shieldmesh-system,resources=configmaps,resourceNames=shieldmesh-ca,verbs=get;update

const (
	checkInterval = time.Minute
	retryInterval = 2 * time.Second
	// pause bounds the rate of our writes, whoever undoes them.
	pause = 500 * time.Millisecond

	mutating   = "mutatingwebhookconfigurations"
	validating = "validatingwebhookconfigurations"
)

// Setup has every replica renew its keys, and publish the CA: in both webhook
// configurations, and in the ConfigMap NAME-ca, which shared filters mount.
func Setup(mgr ctrl.Manager, keys *Keys) error {
	return mgr.Add(&keeper{Keys: keys})
}

type keeper struct {
	*Keys
	inMutating, inValidating, inConfigMap overlap
}

func (*keeper) NeedLeaderElection() bool { return false }

func (k *keeper) Start(ctx context.Context) error {
	var watchers sync.WaitGroup
	defer watchers.Wait()
	changed := make(chan struct{}, 1)
	watchers.Go(func() { k.watch(ctx, mutating, &admissionv1.MutatingWebhookConfiguration{}, changed) })
	watchers.Go(func() { k.watch(ctx, validating, &admissionv1.ValidatingWebhookConfiguration{}, changed) })
	for {
		wait := checkInterval
		if err := k.keep(ctx); err != nil && ctx.Err() == nil {
			wait = retryInterval
			ctrl.Log.WithName("certs").Error(err, "Cannot keep the certificates current")
		}
		time.Sleep(pause)
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		case <-time.After(wait):
		}
	}
}

func (k *keeper) keep(ctx context.Context) error {
	// A replica that could not refresh may hold an outdated CA, so it publishes nothing.
	if err := k.refresh(ctx, time.Now()); err != nil {
		return err
	}
	return errors.Join(k.publishToWebhooks(ctx, mutating, &k.inMutating), k.publishToWebhooks(ctx, validating, &k.inValidating), k.publishToConfigMap(ctx))
}

// watch signals each change of our webhook configuration, such as an upgrade that
// drops its caBundle. Selecting by name lets RBAC grant only that object.
func (k *keeper) watch(ctx context.Context, resource string, kind runtime.Object, changed chan<- struct{}) {
	signal := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(k.client.AdmissionregistrationV1().RESTClient(), resource, "",
			fields.OneTermEqualSelector(metav1.ObjectNameField, k.cfg.Name)),
		ObjectType: kind,
		Handler:    cache.ResourceEventHandlerFuncs{AddFunc: signal, UpdateFunc: func(_, now any) { signal(now) }},
	})
	informer.RunWithContext(ctx)
}

// webhookTrust is the part of either kind of webhook configuration that we keep.
// It also serves as a patch, which its resourceVersion makes conditional.
type webhookTrust struct {
	Metadata struct {
		ResourceVersion string `json:"resourceVersion"`
	} `json:"metadata"`
	Webhooks []struct {
		Name         string `json:"name"`
		ClientConfig struct {
			CABundle []byte `json:"caBundle"`
		} `json:"clientConfig"`
	} `json:"webhooks"`
}

func (k *keeper) publishToWebhooks(ctx context.Context, resource string, published *overlap) error {
	api := k.client.AdmissionregistrationV1().RESTClient()
	body, err := api.Get().Resource(resource).Name(k.cfg.Name).SetHeader("Accept", runtime.ContentTypeJSON).DoRaw(ctx)
	if err != nil {
		return client.IgnoreNotFound(fmt.Errorf("read %s/%s: %w", resource, k.cfg.Name, err))
	}
	var trust webhookTrust
	if err := json.Unmarshal(body, &trust); err != nil || len(trust.Webhooks) == 0 {
		return err
	}
	ca, stale := published.next(trust.Webhooks[0].ClientConfig.CABundle, k.CA(), time.Now()), false
	for i := range trust.Webhooks {
		config := &trust.Webhooks[i].ClientConfig
		stale = stale || !bytes.Equal(config.CABundle, ca)
		config.CABundle = ca
	}
	if !stale {
		return nil
	}
	patch, err := json.Marshal(trust)
	if err != nil {
		return err
	}
	err = api.Patch(types.StrategicMergePatchType).Resource(resource).Name(k.cfg.Name).Body(patch).Do(ctx).Error()
	// After a conflict, the watch brings us back.
	if err != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("set the caBundle of %s/%s: %w", resource, k.cfg.Name, err)
	}
	return nil
}

func (k *keeper) publishToConfigMap(ctx context.Context) error {
	configMaps := k.client.CoreV1().ConfigMaps(k.cfg.Namespace)
	name, data := k.cfg.Name+"-ca", map[string]string{caCertEntry: string(k.CA())}
	published, err := configMaps.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		_, err = configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: k.objectMeta(name), Data: data}, metav1.CreateOptions{})
	} else if err == nil {
		present := published.Data[caCertEntry]
		if next := string(k.inConfigMap.next([]byte(present), k.CA(), time.Now())); next != present {
			published.Data = map[string]string{caCertEntry: next}
			_, err = configMaps.Update(ctx, published, metav1.UpdateOptions{})
		}
	}
	// Losing a race means that another replica has published it.
	if err != nil && !apierrors.IsAlreadyExists(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("publish the CA in the ConfigMap %s: %w", name, err)
	}
	return nil
}
