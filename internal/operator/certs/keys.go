// Package certs keeps the operator's secrets: the certificate with which it serves
// webhooks and bundles, the CA behind that, and the root of the canary keys.
//
// The CA and the root key live in one Secret, which the first replica creates.
// Each replica issues its own serving certificate, and holds it only in memory.
package certs

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/shieldmesh/shieldmesh/internal/operator/config"
)

// +kubebuilder:rbac:groups="",namespace=shieldmesh-system,resources=secrets,verbs=create
// +kubebuilder:rbac:groups="",namespace=shieldmesh-system,resources=secrets,resourceNames=shieldmesh-keys,verbs=get;update

// The entries of the Secret.
const (
	caCertEntry  = "ca.crt"
	caKeyEntry   = "ca.key"
	rootKeyEntry = "root.key"
)

const rootKeyBytes = 32

// Options says where the serving certificate comes from.
type Options struct {
	// Dir holds tls.crt, tls.key and ca.crt, as cert-manager writes them. Without
	// it, the operator is its own CA.
	Dir string
	// ExtraNames are DNS names and IP addresses to serve beside the Service's.
	ExtraNames []string
}

// Keys is safe for concurrent use. [Setup] keeps it current.
type Keys struct {
	client kubernetes.Interface
	cfg    *config.Config
	opts   Options
	held   atomic.Pointer[material]
}

// material is never changed once it is held.
type material struct {
	stored  map[string][]byte
	ca      []byte
	serving *tls.Certificate
}

// Load reads the operator's Secret, which it creates if there is none. Replicas
// that start together end up with the same keys.
func Load(ctx context.Context, cluster *rest.Config, cfg *config.Config, opts Options) (*Keys, error) {
	client, err := kubernetes.NewForConfig(cluster)
	if err != nil {
		return nil, err
	}
	k := &Keys{client: client, cfg: cfg, opts: opts}
	k.held.Store(&material{})
	if err := k.refresh(ctx, time.Now()); err != nil {
		return nil, err
	}
	return k, nil
}

// GetCertificate is for [tls.Config].
func (k *Keys) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	return k.held.Load().serving, nil
}

// CA returns, as PEM, what clients of the operator must trust.
func (k *Keys) CA() []byte { return k.held.Load().ca }

// RootKey returns the secret from which each namespace's canary key is derived.
func (k *Keys) RootKey() []byte { return k.held.Load().stored[rootKeyEntry] }

// refresh renews what is due. After an error, the earlier keys stay in use.
func (k *Keys) refresh(ctx context.Context, now time.Time) error {
	name := k.cfg.Name + "-keys"
	var next material
	lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err := retry.OnError(retry.DefaultRetry, lostRace, func() (err error) {
		next.stored, err = k.syncSecret(ctx, name, now)
		return err
	})
	if err != nil {
		return fmt.Errorf("keep the Secret %s/%s: %w", k.cfg.Namespace, name, err)
	}
	if k.opts.Dir != "" {
		next.ca, next.serving, err = readDir(k.opts.Dir)
	} else {
		next.ca = next.stored[caCertEntry]
		next.serving, err = k.ownCertificate(next.stored, now)
	}
	if err != nil {
		return fmt.Errorf("get a serving certificate: %w", err)
	}
	k.held.Store(&next)
	return nil
}

func (k *Keys) syncSecret(ctx context.Context, name string, now time.Time) (map[string][]byte, error) {
	secrets := k.client.CoreV1().Secrets(k.cfg.Namespace)
	secret, err := secrets.Get(ctx, name, metav1.GetOptions{})
	missing := apierrors.IsNotFound(err)
	if missing {
		// A deleted Secret is put back as it was, since running filters trust its CA.
		secret = &corev1.Secret{ObjectMeta: k.objectMeta(name), Data: k.held.Load().stored}
	} else if err != nil {
		return nil, err
	}
	data, err := k.complete(secret.Data, now)
	if err != nil {
		return nil, err
	}
	changed := !maps.EqualFunc(data, secret.Data, bytes.Equal)
	secret.Data = data
	if missing {
		_, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
	} else if changed {
		_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	return data, err
}

// complete returns stored with what it lacks, and with its CA renewed if that is
// due. A damaged entry is an error: replacing it would cut off running filters.
func (k *Keys) complete(stored map[string][]byte, now time.Time) (map[string][]byte, error) {
	data := map[string][]byte{}
	maps.Copy(data, stored)
	if len(data[rootKeyEntry]) == 0 {
		data[rootKeyEntry] = make([]byte, rootKeyBytes)
		rand.Read(data[rootKeyEntry])
	}
	if len(data[rootKeyEntry]) < rootKeyBytes {
		return nil, fmt.Errorf("%s is shorter than %d bytes", rootKeyEntry, rootKeyBytes)
	}
	if k.opts.Dir != "" {
		return data, nil
	}
	var ca *authority
	var err error
	if len(data[caCertEntry])+len(data[caKeyEntry]) == 0 {
		ca, err = newAuthority(now)
	} else if ca, err = parseAuthority(data[caCertEntry], data[caKeyEntry]); err == nil && isDue(ca.certificate, now) {
		ca, err = selfSign(ca.key, now)
	}
	if err != nil {
		return nil, fmt.Errorf("%s and %s: %w", caCertEntry, caKeyEntry, err)
	}
	data[caCertEntry], data[caKeyEntry] = ca.certPEM, ca.keyPEM
	return data, nil
}

func (k *Keys) ownCertificate(stored map[string][]byte, now time.Time) (*tls.Certificate, error) {
	if held := k.held.Load(); bytes.Equal(held.ca, stored[caCertEntry]) && !isDue(held.serving.Leaf, now) {
		return held.serving, nil
	}
	ca, err := parseAuthority(stored[caCertEntry], stored[caKeyEntry])
	if err != nil {
		return nil, err
	}
	service := k.cfg.Name + "." + k.cfg.Namespace + ".svc"
	return ca.issue(append([]string{service, service + ".cluster.local"}, k.opts.ExtraNames...), now)
}

func readDir(dir string) (ca []byte, serving *tls.Certificate, err error) {
	pair, err := tls.LoadX509KeyPair(filepath.Join(dir, corev1.TLSCertKey), filepath.Join(dir, corev1.TLSPrivateKeyKey))
	if err != nil {
		return nil, nil, err
	}
	if ca, err = os.ReadFile(filepath.Join(dir, caCertEntry)); err != nil {
		return nil, nil, err
	}
	if !x509.NewCertPool().AppendCertsFromPEM(ca) {
		return nil, nil, errors.New(caCertEntry + " holds no certificate: use an issuer that supplies its CA")
	}
	return ca, &pair, nil
}

func (k *Keys) objectMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: k.cfg.Namespace, Name: name, Labels: map[string]string{
		"app.kubernetes.io/name":     "shieldmesh",
		"app.kubernetes.io/instance": k.cfg.Name,
	}}
}
