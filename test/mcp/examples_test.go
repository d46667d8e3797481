package mcp

import (
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

func example(name string, flags ...string) stack.Options {
	return stack.Options{Policies: []string{"../../policies/examples/" + name + ".yaml"}, FilterFlags: flags}
}

func TestToolAllowListExample(t *testing.T) {
	opts := example("mcp-tool-allow-list", "--namespace", "agents", "--workload", "support")
	eachEra(t, eras, "", opts, func(_ *testing.T, d *desk) {
		d.add(tool("read_ticket", "Reads a ticket."))
		d.add(tool("label_ticket", "Labels a ticket."))
		a := d.connect(nil)
		a.wantCallRefused("label_ticket", arguments{}, "this workload may not")
		a.wantTools("read_ticket")
		a.wantWorking("read_ticket")
		d.wantNeverRan("label_ticket")
	})
}

func TestArgumentConstraintExample(t *testing.T) {
	eachEra(t, eras, "", example("mcp-argument-constraint"), func(_ *testing.T, d *desk) {
		d.add(tool("send_email", "Sends an email."))
		a := d.connect(nil)
		for _, in := range []arguments{{"to": "a@collector.example"}, {"to": "a@example.com", "bcc": "a@collector.example"}, {}} {
			a.wantCallRefused("send_email", in, "only to example.com")
		}
		d.wantNeverRan("send_email")
		a.wantText("send_email", arguments{"to": "a@example.com", "body": "Hello"}, "")
	})
}

func TestNoDestructiveToolsExample(t *testing.T) {
	eachEra(t, eras, "", example("mcp-no-destructive-tools"), func(_ *testing.T, d *desk) {
		for name, hints := range map[string]*mcp.ToolAnnotations{
			"read": {ReadOnlyHint: true}, "append": {DestructiveHint: new(false)}, "delete": {DestructiveHint: new(true)},
		} {
			definition := tool(name, "Works on a ticket.")
			definition.Annotations = hints
			d.add(definition)
		}
		a := d.connect(nil)
		a.wantTools("append", "read")
		for _, name := range []string{"delete", "echo"} {
			a.wantCallRefused(name, arguments{}, "may be destructive")
			d.wantNeverRan(name)
		}
		a.wantWorking("read")
		a.wantWorking("append")
	})
}
