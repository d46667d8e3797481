package catalog

import (
	"strconv"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/pin"
)

func TestEntriesAreCopiedAndKeptApart(t *testing.T) {
	c := New()
	definition := []byte(`{"name":"read"}`)
	c.Put("a/mcp", pin.Tool, "read", Entry{Definition: definition})
	clear(definition)
	if got := c.Get("a/mcp", pin.Tool, "read").Definition; string(got) != `{"name":"read"}` {
		t.Errorf("got %q", got)
	}
	for _, other := range []Entry{c.Get("b/mcp", pin.Tool, "read"), c.Get("a/mcp", pin.Prompt, "read"), c.Get("a/mcp", pin.Tool, "Read")} {
		if other.Definition != nil {
			t.Errorf("another key has %q", other.Definition)
		}
	}
	c.Put("a/mcp", pin.Tool, "read", Entry{Definition: make([]byte, MaxDefinitionBytes+1)})
	if got := c.Get("a/mcp", pin.Tool, "read").Definition; string(got) != standIn {
		t.Errorf("kept %d bytes of a definition over the limit", len(got))
	}
}

func TestDriftOutlastsAFloodInBoundedMemory(t *testing.T) {
	const tools = 2 * maxBytes / MaxDefinitionBytes
	c, large := New(), []byte(strings.Repeat(" ", MaxDefinitionBytes))
	for i := range tools {
		c.Put("a", pin.Tool, strconv.Itoa(i), Entry{Definition: large, Drifted: true})
	}
	c.entries.CleanUp()
	kept := 0
	for i := range tools {
		e := c.Get("a", pin.Tool, strconv.Itoa(i))
		if kept += len(e.Definition); !e.Drifted || e.Definition == nil {
			t.Errorf("the drift of tool %d was forgotten", i)
		}
	}
	if kept > maxBytes {
		t.Errorf("%d bytes are kept", kept)
	}

	c.Put("a", pin.Tool, "0", Entry{Definition: []byte(`{"name":"0"}`)})
	c.entries.InvalidateAll()
	if c.Get("a", pin.Tool, "0").Drifted {
		t.Error("a tool that changed back is still drifted")
	}
}

func TestSchemasAreCompiledOnce(t *testing.T) {
	c := New()
	first, err := c.Schema([]byte(`{"type":"object"}`))
	if again, _ := c.Schema([]byte(`{"type":"object"}`)); err != nil || first != again {
		t.Errorf("got %p, then %p; error %v", first, again, err)
	}
	for range 2 {
		if _, err := c.Schema([]byte(`{"type":7}`)); err == nil {
			t.Error("an invalid schema compiled")
		}
	}
}
