package delivery

import (
	"bytes"
	"context"
	"crypto/subtle"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/go-logr/logr"
)

const (
	// pathReports takes a POST of reports from another replica.
	pathReports     = "/v1/reports"
	reportsPerPost  = 250
	maxReportsBytes = 32 << 20
	// gatherTime lets a burst of reports travel together.
	gatherTime  = 25 * time.Millisecond
	peerTimeout = 5 * time.Second
	retryTime   = 500 * time.Millisecond
)

// relay carries reports to the leader: each at once, and all of them at every heartbeat.
// So a new leader needs no handover, and the word of a dead replica simply expires.
type relay struct {
	log       logr.Logger
	keys      Keys
	roster    *roster
	fleet     *Fleet
	heartbeat time.Duration
	client    *http.Client
	signpost  signpost

	// leader is the address that last took reports. Only run uses it.
	leader string
}

func (r *relay) run(ctx context.Context) {
	defer r.client.CloseIdleConnections()
	heartbeat := time.NewTicker(r.heartbeat)
	defer heartbeat.Stop()
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-heartbeat.C:
			r.roster.refresh()
		case <-r.roster.fresh.filled:
			sleep(ctx, gatherTime)
			err := r.forward(ctx, r.roster.takeFresh())
			if err != nil {
				if !failing {
					r.log.Info("Cannot tell the leader what filters have loaded; retrying", "cause", err.Error())
				}
				r.leader = ""
				sleep(ctx, retryTime)
				r.roster.refresh()
			}
			failing = err != nil
		}
	}
}

func (r *relay) forward(ctx context.Context, reports []*report) (err error) {
	if len(reports) == 0 || r.fleet.record(reports) {
		return nil
	}
	if r.leader == "" {
		if r.leader, err = r.signpost.read(ctx); err != nil {
			return err
		}
	}
	for batch := range slices.Chunk(reports, reportsPerPost) {
		if err := r.post(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

func (r *relay) post(ctx context.Context, reports []*report) error {
	token, err := peerToken(r.keys.RootKey())
	if err != nil {
		return err
	}
	body, err := json.Marshal(reports)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+r.leader+pathReports, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := r.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusNoContent {
		return fmt.Errorf("%s answered %s", r.leader, response.Status)
	}
	return nil
}

func (r *relay) receive(w http.ResponseWriter, request *http.Request) {
	var reports []*report
	token, err := peerToken(r.keys.RootKey())
	switch {
	case err != nil || subtle.ConstantTimeCompare([]byte(bearerToken(request)), []byte(token)) != 1:
		http.Error(w, "only the operator's replicas may call this", http.StatusUnauthorized)
	case json.NewDecoder(http.MaxBytesReader(w, request.Body, maxReportsBytes)).Decode(&reports) != nil || slices.Contains(reports, nil):
		http.Error(w, "the body is not a list of reports", http.StatusBadRequest)
	case !r.fleet.record(reports):
		http.Error(w, "this replica does not lead", http.StatusMisdirectedRequest)
	default:
		w.WriteHeader(http.StatusNoContent)
	}
}

// lead has reports come to this replica, at the given address, until ctx ends.
func (r *relay) lead(ctx context.Context, address string) {
	r.fleet.open()
	r.roster.refresh()
	for {
		if err := r.signpost.point(ctx, address); err != nil && ctx.Err() == nil {
			r.log.Error(err, "Cannot tell the other replicas where to report")
		}
		if !sleep(ctx, r.heartbeat) {
			return
		}
		r.fleet.expire()
	}
}

// newPeerClient reaches a replica by its address, and expects the Service's certificate.
func newPeerClient(keys Keys, serverName string) *http.Client {
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		roots := x509.NewCertPool() // Made for each connection, as the CA may be renewed.
		roots.AppendCertsFromPEM(keys.CA())
		dialer := tls.Dialer{
			NetDialer: &net.Dialer{Timeout: peerTimeout},
			Config:    &tls.Config{MinVersion: tls.VersionTLS13, RootCAs: roots, ServerName: serverName},
		}
		return dialer.DialContext(ctx, network, address)
	}
	return &http.Client{Timeout: peerTimeout, Transport: &http.Transport{DialTLSContext: dial, IdleConnTimeout: maxWait}}
}

// peerAddress is where other replicas reach a listener. Outside a pod, that is its own address.
func peerAddress(podIP string, listener net.Addr) string {
	_, port, err := net.SplitHostPort(listener.String())
	if podIP == "" || err != nil {
		return listener.String()
	}
	return net.JoinHostPort(podIP, port)
}
