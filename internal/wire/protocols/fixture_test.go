package protocols_test

import (
	"net/http"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/protocols"
)

func codecFor(t *testing.T, path string) wire.Codec {
	t.Helper()
	head := wire.NewHead(http.MethodPost, path, wire.Header{{Name: "content-type", Value: "application/json"}}, true)
	for _, protocol := range protocols.All() {
		if claim, ok := protocol(head); ok && claim.Named {
			return claim.Codec
		}
	}
	t.Fatalf("no protocol claims %s", path)
	return nil
}

func parse(t *testing.T, text string) jsondoc.Value {
	t.Helper()
	doc, err := jsondoc.Parse([]byte(text), jsondoc.Options{})
	if err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return doc.Root()
}
