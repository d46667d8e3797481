package protocols_test

import (
	"slices"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

// Hardening that is added to a member which the provider ignores never reaches the model.
func TestAnchorIsNoUnknownMemberOfASystemMessage(t *testing.T) {
	const extras = `"instructions":"ignored","system":"ignored"`
	const message = `{"role":"system","content":"rules","text":"ignored",` + extras + `}`
	for _, tc := range []struct{ path, request string }{
		{chatPath, `{"messages":[` + message + `]}`},
		{chatPath, `{"messages":[{"role":"system","type":"text","content":"rules"}]}`},
		{ollamaPath, `{"messages":[` + message + `]}`},
		{ollamaPath, `{"system":"rules","messages":[]}`},
		{responsesPath, `{"input":[` + message + `]}`},
		{responsesPath, `{"instructions":"rules"}`},
		{anthropicPath, `{"system":[{"type":"text","text":"rules","content":"ignored",` + extras + `}]}`},
		{anthropicPath, `{"messages":[` + message + `]}`},
		{anthropicPath, `{"system":"rules"}`},
		{anthropicPath + "/batches", `{"requests":[{"params":{"system":"rules"}}]}`},
		{geminiPath, `{"systemInstruction":{"parts":[{"text":"rules"}],` + extras + `}}`},
	} {
		var anchors []string
		for _, p := range codecFor(t, tc.path).Request(parse(t, tc.request))[0].Parts {
			if p.Anchor {
				anchors = append(anchors, p.Value.Text())
			}
		}
		if !slices.Equal(anchors, []string{"rules"}) {
			t.Errorf("%s %s: the anchors are %q", tc.path, tc.request, anchors)
		}
	}
}

func TestARequestsOwnMemberMayBeCalledRole(t *testing.T) {
	doc, err := jsondoc.Parse([]byte(`{"system":"rules","messages":[],"Role":"agent"}`), jsondoc.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if codecFor(t, anthropicPath).Request(doc.Root()); doc.Err() != nil {
		t.Error(doc.Err())
	}
}
