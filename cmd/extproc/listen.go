package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strings"
	"syscall"
)

// listen opens HOST:PORT or unix://PATH.
func listen(ctx context.Context, address string) (net.Listener, error) {
	var config net.ListenConfig
	path, isSocket := strings.CutPrefix(address, "unix://")
	switch {
	case address == "": // The system would pick a port, on every interface.
		return nil, errors.New("the address is empty")
	case !isSocket:
		return config.Listen(ctx, "tcp", address)
	case path == "":
		return nil, errors.New("unix:// needs a path")
	}
	if isStaleSocket(ctx, path) {
		if err := os.Remove(path); err != nil {
			return nil, err
		}
	}
	listener, err := config.Listen(ctx, "unix", path)
	if err != nil || strings.HasPrefix(path, "@") {
		return listener, err
	}
	// Envoy usually runs as another user. The directory decides who may connect.
	if err := os.Chmod(path, 0o666); err != nil { //nolint:gosec // See above.
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// isStaleSocket reports whether path is a socket that a killed process left behind.
func isStaleSocket(ctx context.Context, path string) bool {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return false
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err == nil {
		_ = conn.Close()
	}
	return errors.Is(err, syscall.ECONNREFUSED)
}

// tlsConfig reads the files now, to report faults at once, and again for each
// connection, so that rotated certificates are used. Envoy makes few connections.
func tlsConfig(o *options) (*tls.Config, error) {
	read := func(*tls.ClientHelloInfo) (*tls.Config, error) {
		certificate, err := tls.LoadX509KeyPair(o.tlsCert, o.tlsKey)
		if err != nil {
			return nil, fmt.Errorf("reading --tls-cert and --tls-key: %w", err)
		}
		config := &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
		if o.clientCA == "" {
			return config, nil
		}
		authorities, err := os.ReadFile(o.clientCA)
		if err != nil {
			return nil, fmt.Errorf("reading --tls-client-ca: %w", err)
		}
		config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		if !config.ClientCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("--tls-client-ca: %s holds no PEM certificate", o.clientCA)
		}
		return config, nil
	}
	_, err := read(nil)
	return &tls.Config{GetConfigForClient: read, MinVersion: tls.VersionTLS12}, err
}
