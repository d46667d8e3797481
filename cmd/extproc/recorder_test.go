package main

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/lookup"
)

func TestAdminPortShowsOnlyWhatItsAddressAndFlagsAllow(t *testing.T) {
	for name, c := range map[string]struct {
		address          net.Addr
		pprof, decisions bool
	}{
		"loopback":        {&net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}, false, true},
		"socket":          {&net.UnixAddr{Name: "admin.sock"}, true, true},
		"every interface": {&net.TCPAddr{IP: net.IPv6unspecified}, false, false},
	} {
		o := &options{pprof: c.pprof}
		r, err := newRecorder(t.Context(), o, io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		mux := http.NewServeMux()
		r.addRoutes(mux, c.address, o)
		r.Decided(&decision.Record{Version: decision.Version, ID: "a1", Action: decision.Block, Policies: []decision.Policy{{Action: decision.Block}}})
		server := httptest.NewServer(mux)
		if found, err := lookup.Find(lookup.AtFilter(t.Context(), server.URL, "a1"), "a1"); (len(found) == 1) != c.decisions || (err != nil) == c.decisions {
			t.Errorf("%s: got %d records and %v", name, len(found), err)
		}
		profile := httptest.NewRecorder()
		if mux.ServeHTTP(profile, httptest.NewRequest(http.MethodGet, "/debug/pprof/heap", nil)); (profile.Code == http.StatusOK) != c.pprof {
			t.Errorf("%s: a profile got %d", name, profile.Code)
		}
		server.Close()
		r.close()
	}
}
