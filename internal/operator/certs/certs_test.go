package certs

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/shieldmesh/shieldmesh/internal/dev/cluster"
	"github.com/shieldmesh/shieldmesh/internal/operator/config"
)

const year = 365 * 24 * time.Hour

func TestKeys(t *testing.T) {
	c, err := cluster.Start(t.Context(), cluster.Options{WithoutCRDs: true})
	check(t, err)
	t.Cleanup(func() { check(t, c.Stop()) })
	for name, test := range map[string]func(*testing.T, fixture){
		"replicas-agree":       replicasAgree,
		"renewal-keeps-trust":  renewalKeepsTrust,
		"deleted-is-restored":  deletedIsRestored,
		"damaged-is-refused":   damagedIsRefused,
		"directory-is-reread":  directoryIsReread,
		"ca-is-kept-published": caIsKeptPublished,
	} {
		t.Run(name, func(t *testing.T) { test(t, fixture{c, &config.Config{Namespace: "default", Name: name}}) })
	}
}

type fixture struct {
	*cluster.Cluster
	cfg *config.Config
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f fixture) load(t *testing.T, opts Options) *Keys {
	t.Helper()
	keys, err := Load(t.Context(), f.Config, f.cfg, opts)
	check(t, err)
	return keys
}

func (f fixture) kubectl(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	out, err := f.Kubectl(t.Context(), stdin, args...)
	check(t, err)
	return out
}

// verify does what a client that trusts ca does.
func verify(keys *Keys, ca []byte, name string, at time.Time) error {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	serving, _ := keys.GetCertificate(nil)
	_, err := serving.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: name, CurrentTime: at})
	return err
}

func replicasAgree(t *testing.T, f fixture) {
	replicas := make([]*Keys, 8)
	var group errgroup.Group
	for i := range replicas {
		group.Go(func() (err error) {
			replicas[i], err = Load(t.Context(), f.Config, f.cfg, Options{ExtraNames: []string{"127.0.0.1"}})
			return err
		})
	}
	check(t, group.Wait())
	first := replicas[0]
	for _, keys := range replicas {
		check(t, verify(keys, first.CA(), "replicas-agree.default.svc", time.Now()))
		check(t, verify(keys, first.CA(), "127.0.0.1", time.Now()))
		if len(keys.RootKey()) != rootKeyBytes || !bytes.Equal(keys.RootKey(), first.RootKey()) {
			t.Error("the replicas do not share one root key")
		}
	}
}

func renewalKeepsTrust(t *testing.T, f fixture) {
	keys := f.load(t, Options{})
	injected, rootKey := keys.CA(), keys.RootKey()
	for _, age := range []time.Duration{time.Hour, servingLife, 6 * year, 9 * year} {
		now := time.Now().Add(age)
		check(t, keys.refresh(t.Context(), now))
		if err := verify(keys, injected, "renewal-keeps-trust.default.svc", now); err != nil {
			t.Errorf("after %v, a filter with the first CA: %v", age, err)
		}
		if renewed := !bytes.Equal(keys.CA(), injected); renewed != (age > authorityLife/2) {
			t.Errorf("after %v, CA renewed = %t", age, renewed)
		}
	}
	if !bytes.Equal(keys.RootKey(), rootKey) {
		t.Error("renewal changed the root key")
	}
}

func deletedIsRestored(t *testing.T, f fixture) {
	running := f.load(t, Options{})
	ca, rootKey := running.CA(), running.RootKey()
	f.kubectl(t, "", "delete", "secret", f.cfg.Name+"-keys")
	check(t, running.refresh(t.Context(), time.Now()))
	if next := f.load(t, Options{}); !bytes.Equal(next.CA(), ca) || !bytes.Equal(next.RootKey(), rootKey) {
		t.Error("a new replica has other keys")
	}
}

func damagedIsRefused(t *testing.T, f fixture) {
	running := f.load(t, Options{})
	f.kubectl(t, "", "patch", "secret", f.cfg.Name+"-keys", "--patch", `{"stringData": {"ca.key": "oops"}}`)
	if err := running.refresh(t.Context(), time.Now()); err == nil || !strings.Contains(err.Error(), "ca.key") {
		t.Errorf("got %v, want an error that names ca.key", err)
	}
	check(t, verify(running, running.CA(), "damaged-is-refused.default.svc", time.Now()))
}

func directoryIsReread(t *testing.T, f fixture) {
	dir := t.TempDir()
	ca, err := newAuthority(time.Now())
	check(t, err)
	issue := func(name string) {
		serving, err := ca.issue([]string{name}, time.Now())
		check(t, err)
		key, err := x509.MarshalPKCS8PrivateKey(serving.PrivateKey)
		check(t, errors.Join(err,
			os.WriteFile(filepath.Join(dir, "ca.crt"), ca.certPEM, 0o600),
			os.WriteFile(filepath.Join(dir, "tls.crt"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: serving.Leaf.Raw}), 0o600),
			os.WriteFile(filepath.Join(dir, "tls.key"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600)))
	}
	issue("first.example")
	keys := f.load(t, Options{Dir: dir})
	check(t, verify(keys, keys.CA(), "first.example", time.Now()))
	issue("second.example")
	check(t, keys.refresh(t.Context(), time.Now()))
	check(t, verify(keys, ca.certPEM, "second.example", time.Now()))
	if len(keys.RootKey()) != rootKeyBytes {
		t.Error("there is no root key")
	}
}

func caIsKeptPublished(t *testing.T, f fixture) {
	keys := f.load(t, Options{})
	ctx, cancel := context.WithCancel(t.Context())
	var running errgroup.Group
	running.Go(func() error { return (&keeper{Keys: keys}).Start(ctx) })
	defer func() { cancel(); check(t, running.Wait()) }()

	await := func(kind, name, path, want string) {
		t.Helper()
		check(t, wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, checkInterval*3/4, true, func(context.Context) (bool, error) {
			return f.kubectl(t, "", "get", kind, name, "--ignore-not-found", "--output=jsonpath="+path) == want, nil
		}))
	}
	await("configmap", f.cfg.Name+"-ca", `{.data.ca\.crt}`, string(keys.CA()))
	bundle := base64.StdEncoding.EncodeToString(keys.CA())
	const hook = `sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1/unused"}`
	for _, kind := range []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"} {
		manifest := "apiVersion: admissionregistration.k8s.io/v1\nkind: " + kind + "\nmetadata: {name: " + f.cfg.Name + "}\n" +
			"webhooks: [{name: a.shieldmesh.io, " + hook + "}, {name: b.shieldmesh.io, " + hook + "}]"
		// Replacing drops the caBundle, as a forced upgrade does.
		for _, verb := range []string{"create", "replace"} {
			f.kubectl(t, manifest, verb, "--validate=false", "--filename=-")
			await(kind, f.cfg.Name, "{.webhooks[*].clientConfig.caBundle}", bundle+" "+bundle)
		}
		// Another replica's CA is kept beside ours.
		other, err := newAuthority(time.Now())
		check(t, err)
		f.kubectl(t, strings.ReplaceAll(manifest, "url:", "caBundle: "+base64.StdEncoding.EncodeToString(other.certPEM)+", url:"), "replace", "--validate=false", "--filename=-")
		both := base64.StdEncoding.EncodeToString([]byte(string(other.certPEM) + string(keys.CA())))
		await(kind, f.cfg.Name, "{.webhooks[*].clientConfig.caBundle}", both+" "+both)
	}
}
