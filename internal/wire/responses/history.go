package responses

import (
	"bytes"
	"cmp"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

func outline(root jsondoc.Value) []wire.Entry {
	entries := wire.AppendText(nil, wire.RoleSystem, root.Get("instructions"))
	entries = wire.AppendText(entries, wire.RoleUser, root.Get("prompt").Get("variables"))
	for item := range root.Get("input").Each() {
		itemType := item.Get("type").Bytes()
		switch kind, isCall := callKindOf(itemType); {
		case isCall:
			entries = appendCall(entries, kind, item)
		case bytes.HasSuffix(itemType, []byte("_output")):
			entries = append(entries, wire.Entry{
				Role: wire.RoleResult, Tool: item.Get("name").Text(), CallID: idOfCall(item), Holder: item, Body: bodyOf(item),
			})
		case string(itemType) == "compaction":
			entries = append(entries, wire.Entry{Role: wire.RoleHidden, Holder: item})
		case authorOf(item) != "":
			entries = wire.AppendMessage(entries, wire.RoleOf(authorOf(item)), item, nil)
		}
	}
	return entries
}

// appendCall appends a call. The item of a hosted one is its result too.
func appendCall(entries []wire.Entry, kind callKind, item jsondoc.Value) []wire.Entry {
	call := wire.Entry{Role: wire.RoleCall, Tool: kind.name(item), CallID: idOfCall(item), Hosted: kind.hosted, Holder: item}
	call.Arguments = kind.input(item)
	if !kind.hosted {
		return append(entries, call)
	}
	result := call
	result.Role, result.Arguments, call.Holder = wire.RoleResult, jsondoc.Value{}, call.Arguments
	return append(entries, call, result)
}

func idOfCall(item jsondoc.Value) string {
	return cmp.Or(item.Get("call_id").Text(), item.Get("id").Text())
}

func bodyOf(result jsondoc.Value) wire.Body {
	switch output := result.Get("output"); {
	case result.Get("type").Is("shell_call_output"):
		return wire.Body{Value: output, Before: `[{"stdout":`, After: `,"stderr":"","outcome":{"type":"exit","exit_code":0}}]`}
	case output.Kind() == jsondoc.Object: // A screenshot, for which no text can stand.
		return wire.Body{}
	default:
		return wire.Body{Value: output}
	}
}
