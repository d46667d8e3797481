package wire_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/wire"
)

func TestHeadCleansThePath(t *testing.T) {
	for target, want := range map[string]string{
		"/v1/Models?x=/a#b": "/v1/Models", "//a/./b/../c/": "/a/c", "/a%2Fb/%2e%2e/%63": "/a/c", `/a\b%5Cc`: "/a/b/c",
		"/a;x=1/..;/b": "/b", "/100%/%61": "/100%/a", "/%2561": "/%61", "/../..": "/", "a": "/a", "": "/",
	} {
		if h := wire.NewHead("post", target, nil, true); h.Path != want || h.Route != strings.ToLower(want) || h.Method != http.MethodPost {
			t.Errorf("%s: %+v, want %s", target, h, want)
		}
	}
}

func TestHeadTraits(t *testing.T) {
	for _, c := range []struct {
		method, target, name, value string
		signed, upgrade             bool
	}{
		{"POST", "/", "authorization", "AWS4-HMAC-SHA256 Credential=x", true, false},
		{"POST", "/", "authorization", "AWS4-ECDSA-P256-SHA256 Credential=x", true, false},
		{"POST", "/", "x-amz-date", "20260101T000000Z", true, false},
		{"POST", "/?X-Amz-Signature=1", "", "", true, false},
		{"POST", "/", "authorization", "Bearer AWS4-x", false, false},
		{"GET", "/", "upgrade", "websocket", false, true},
		{"POST", "/", "upgrade", "websocket", false, false},
	} {
		if h := wire.NewHead(c.method, c.target, wire.Header{{Name: c.name, Value: c.value}}, true); h.IsSigned() != c.signed || h.IsUpgrade() != c.upgrade {
			t.Errorf("%+v: signed %t, upgrade %t", c, h.IsSigned(), h.IsUpgrade())
		}
	}
}

func TestRepeatedFieldsAreJoined(t *testing.T) {
	h := wire.Header{{Name: "content-type", Value: " Text/Plain ; a=b"}, {Name: "x", Value: "1"}, {Name: "content-type", Value: "b"}, {Name: "x", Value: "2"}}
	if h.Get("x") != "1,2" || h.MediaType() != "text/plain" {
		t.Errorf("got %q and %q", h.Get("x"), h.MediaType())
	}
}
