package wire_test

import (
	"net/http"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/protocols"
)

func TestProviderMayAct(t *testing.T) {
	const chat, messages, responses, gemini, converse = "/v1/chat/completions", "/v1/messages", "/v1/responses", "/v1beta/models/m:generateContent", "/model/m/converse"
	talk := `"max_tokens":1,"messages":[{"role":"user","content":"hi"}]`
	texts := map[string]string{
		chat: talk, messages: talk, responses: `"input":"hi"`, gemini: `"contents":[{"parts":[{"text":"hi"}]}]`,
		converse: `"messages":[{"role":"user","content":[{"text":"hi"}]}]`,
	}
	for _, c := range []struct {
		path, members string
		want          bool
	}{
		{chat, `"tools":[{"type":"function","function":{"name":"web_search"}}]`, false},
		{chat, `"web_search_options":{}`, true},
		{chat, `"model":"some/model:online"`, true},
		{messages, `"tools":[{"name":"a","input_schema":{"type":"object"}},{"type":"bash_20250124","name":"bash"}]`, false},
		{messages, `"tools":[{"type":"web_fetch_20250910","name":"web_fetch"}]`, true},
		{messages, `"mcp_servers":[{"type":"url","name":"a"}]`, true},
		{responses, `"background":false,"tools":[{"type":"function","name":"a"}]`, false},
		{responses, `"tools":[{"type":"mcp","server_label":"a"}]`, true},
		{responses, `"tools":[{"type":"not_invented_yet"}]`, true},
		{responses, `"prompt":{"id":"p"}`, true},
		{responses, `"background":true`, true},
		{gemini, `"tools":[{"functionDeclarations":[{"name":"a"}]}]`, false},
		{gemini, `"tools":[{"urlContext":{}}]`, true},
		{converse, `"toolConfig":{"tools":[{"toolSpec":{"name":"a"}}]}`, false},
		{converse, `"toolConfig":{"tools":[{"systemTool":{"name":"a"}}]}`, true},
	} {
		doc, err := jsondoc.Parse([]byte("{"+texts[c.path]+","+c.members+"}"), jsondoc.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var read []wire.Message
		for _, protocol := range protocols.All() {
			if claim, ok := protocol(wire.NewHead(http.MethodPost, c.path, nil, true)); ok && claim.Named && read == nil {
				read = claim.Codec.Request(doc.Root())
			}
		}
		if len(read) != 1 || read[0].ProviderMayAct() != c.want {
			t.Errorf("%s %s: want %v", c.path, c.members, c.want)
		}
	}
}
