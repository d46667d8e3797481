package envoy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

func wantGuarded(t *testing.T, running *harness.Stack) {
	t.Helper()
	serve(t, running, defaults, stream(keyEvents())).ask(question).want(t, http.StatusOK, redactedKeyEvents())
}

func wantClosed(t *testing.T, running *harness.Stack) {
	t.Helper()
	s := serve(t, running, defaults, say(harmless))
	s.ask(question).want(t, http.StatusInternalServerError, "")
	s.wantNothingReceived()
}

func TestUnixSocketIsTakenOverAfterACrash(t *testing.T) {
	t.Parallel()
	running := private(t, stack.Options{UnixSocket: true})
	wantGuarded(t, running)
	kill(t, running)
	if _, err := os.Stat(strings.TrimPrefix(running.Processor, "unix://")); err != nil {
		t.Fatalf("no stale socket is left: %v", err)
	}
	wantClosed(t, running)
	harness.Must(t, running.StartFilter(t.Context()))
	wantGuarded(t, running)
}

// identity is a self-signed certificate and its key, as PEM files.
type identity struct{ certificate, key string }

func newIdentity(t *testing.T, name string) identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	harness.Must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	harness.Must(t, err)
	encodedKey, err := x509.MarshalPKCS8PrivateKey(key)
	harness.Must(t, err)
	write := func(kind string, der []byte) string {
		file := filepath.Join(t.TempDir(), name+".pem")
		harness.Must(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return file
	}
	return identity{write("CERTIFICATE", certificate), write("PRIVATE KEY", encodedKey)}
}

// dialWithTLS makes Envoy trust server, and show client if there is one.
func dialWithTLS(server identity, client *identity) func(stack.Bootstrap) {
	common := stack.Object{"validation_context": stack.Object{"trusted_ca": stack.Object{"filename": server.certificate}}}
	if client != nil {
		common["tls_certificates"] = []stack.Object{{
			"certificate_chain": stack.Object{"filename": client.certificate}, "private_key": stack.Object{"filename": client.key},
		}}
	}
	return func(b stack.Bootstrap) {
		b.Cluster("shieldmesh")["transport_socket"] = stack.Object{"name": "envoy.transport_sockets.tls", "typed_config": stack.Object{
			"@type": "type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext", "common_tls_context": common,
		}}
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	filter, proxy, stranger := newIdentity(t, "filter.test"), newIdentity(t, "envoy.test"), newIdentity(t, "envoy.test")
	oneWay := []string{"--tls-cert", filter.certificate, "--tls-key", filter.key}
	mutual := append([]string{"--tls-client-ca", proxy.certificate}, oneWay...)
	for name, tc := range map[string]struct {
		flags []string
		edit  func(stack.Bootstrap)
		check func(*testing.T, *harness.Stack)
	}{
		"one way":             {oneWay, dialWithTLS(filter, nil), wantGuarded},
		"plain text":          {oneWay, nil, wantClosed},
		"mutual":              {mutual, dialWithTLS(filter, &proxy), wantGuarded},
		"no certificate":      {mutual, dialWithTLS(filter, nil), wantClosed},
		"another certificate": {mutual, dialWithTLS(filter, &stranger), wantClosed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tc.check(t, private(t, stack.Options{FilterFlags: tc.flags, Edit: tc.edit}))
		})
	}
}
