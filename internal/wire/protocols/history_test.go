package protocols_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

const (
	chatPath      = "/v1/chat/completions"
	responsesPath = "/v1/responses"
	anthropicPath = "/v1/messages"
	geminiPath    = "/v1beta/models/m:generateContent"
	bedrockPath   = "/model/m/converse"
	ollamaPath    = "/api/chat"
)

// sameConversation is one conversation in every API.
var sameConversation = map[string]string{
	chatPath: `{"messages":[{"role":"system","content":"rules"},{"role":"user","content":"task"},
		{"role":"assistant","content":"plan","tool_calls":[{"id":"1","function":{"name":"read","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"1","content":"page"},{"role":"user","content":"more"}]}`,
	responsesPath: `{"instructions":"rules","input":[{"role":"user","content":"task"},{"role":"assistant","content":"plan"},
		{"type":"function_call","call_id":"1","name":"read","arguments":"{}"},
		{"type":"function_call_output","call_id":"1","output":[{"type":"input_text","text":"page"}]},{"role":"user","content":"more"}]}`,
	anthropicPath: `{"system":[{"type":"text","text":"rules"}],"messages":[{"role":"user","content":"task"},
		{"role":"assistant","content":[{"type":"text","text":"plan"},{"type":"tool_use","id":"1","name":"read","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":"page"}]},{"role":"user","content":"more"}]}`,
	geminiPath: `{"system_instruction":{"parts":{"text":"rules"}},"contents":[{"parts":[{"text":"task"}]},
		{"role":"model","parts":[{"text":"plan"},{"functionCall":{"name":"read","args":{}}}]},
		{"role":"user","parts":[{"functionResponse":{"name":"read","response":{"output":"page"}}}]},{"role":"user","parts":[{"text":"more"}]}]}`,
	bedrockPath: `{"system":[{"text":"rules"}],"messages":[{"role":"user","content":[{"text":"task"}]},
		{"role":"assistant","content":[{"text":"plan"},{"toolUse":{"toolUseId":"1","name":"read","input":{}}}]},
		{"role":"user","content":[{"toolResult":{"toolUseId":"1","content":[{"text":"page"}]}}]},{"role":"user","content":[{"text":"more"}]}]}`,
	ollamaPath: `{"model":"m","messages":[{"role":"system","content":"rules"},{"role":"user","content":"task"},
		{"role":"assistant","content":"plan","tool_calls":[{"function":{"name":"read","arguments":{}}}]},
		{"role":"tool","content":"page"},{"role":"user","content":"more"}]}`,
}

func historyOf(t *testing.T, path, request string) []wire.Entry {
	t.Helper()
	return codecFor(t, path).Request(parse(t, request))[0].History()
}

// describe leaves out what is left of a user's message that holds only results.
func describe(entries []wire.Entry) (lines []string) {
	roles := map[wire.Role]string{
		wire.RoleUser: "user", wire.RoleSystem: "system", wire.RoleAssistant: "assistant",
		wire.RoleCall: "call", wire.RoleResult: "result", wire.RoleHidden: "hidden",
	}
	for _, e := range entries {
		words := []string{roles[e.Role], e.Tool}
		for flag, set := range map[string]bool{"+opens": e.Opens, "+hosted": e.Hosted, "+unread": e.Unread} {
			if set {
				words[0] += flag
			}
		}
		if e.Role != wire.RoleCall {
			words = append(words, strings.NewReplacer(`{"output":"`, "", `"}`, "").Replace(wire.JoinedText(e.Parts)))
		}
		if line := strings.Join(strings.Fields(strings.Join(words, " ")), " "); line != "user" {
			lines = append(lines, line)
		}
	}
	return lines
}

func TestEveryAPIShowsTheSameHistory(t *testing.T) {
	want := []string{"system rules", "user+opens task", "assistant plan", "call read", "result read page", "user+opens more"}
	for path, request := range sameConversation {
		if diff := cmp.Diff(want, describe(historyOf(t, path, request))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", path, diff)
		}
	}
}

func TestAResultCanBeReplacedInEveryAPI(t *testing.T) {
	for path, request := range sameConversation {
		entries := historyOf(t, path, request)
		at := slices.IndexFunc(entries, func(e wire.Entry) bool { return e.Role == wire.RoleResult })
		if len(entries[at].Content()) != 1 {
			t.Errorf("%s: the result has %d parts of content", path, len(entries[at].Content()))
		}
		var ed jsondoc.Editor
		entries[at].Body.Replace(&ed, "stub")
		want := describe(historyOf(t, path, strings.Replace(request, "page", "stub", 1)))
		if diff := cmp.Diff(want, describe(historyOf(t, path, string(ed.Bytes())))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", path, diff)
		}
	}
}

func TestUnusualHistories(t *testing.T) {
	for name, tc := range map[string]struct {
		path, request string
		want          []string
	}{
		"text beside results opens no turn": {
			anthropicPath, `{"messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"9","content":"page"},{"type":"text","text":"reminder"}]}]}`,
			[]string{"result page", "user reminder"},
		},
		"nor does a tool's image in a message of its own": {
			chatPath, `{"messages":[{"role":"tool","name":"look","content":"below"},{"role":"user","content":[{"type":"image_url","image_url":{"url":"https://example.com/a.png"}}]}]}`,
			[]string{"result look below look", "user+unread"},
		},
		"parallel calls with one ID": {
			chatPath, `{"messages":[{"role":"assistant","tool_calls":[{"id":"0","function":{"name":"read"}},{"id":"0","function":{"name":"clock"}}]},
				{"role":"tool","tool_call_id":"0","content":"page"},{"role":"tool","tool_call_id":"0","content":"noon"}]}`,
			[]string{"assistant", "call read", "call clock", "result read page", "result clock noon"},
		},
		"stored history": {responsesPath, `{"previous_response_id":"resp_1","input":"task"}`, []string{"hidden", "user+opens task"}},
		"a hosted call is its own result": {
			responsesPath, `{"input":[{"type":"mcp_call","id":"1","name":"search","arguments":"{}","output":"page"}]}`,
			[]string{"call+hosted search", "result+hosted search page"},
		},
		"an image in a result": {
			chatPath, `{"messages":[{"role":"tool","name":"look","content":[{"type":"image_url","image_url":{"url":"https://example.com/a.png"}}]}]}`,
			[]string{"result+unread look look"},
		},
		"the call's ID outweighs the name that a result claims": {
			geminiPath, `{"contents":[{"role":"model","parts":[{"functionCall":{"id":"1","name":"read"}}]},{"role":"tool","parts":[{"functionResponse":{"id":"1","name":"clock"}}]}]}`,
			[]string{"assistant", "call read", "result read"},
		},
	} {
		if diff := cmp.Diff(tc.want, describe(historyOf(t, tc.path, tc.request))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

// Rules and limits go by a part's tool, and flow control by an entry's.
func TestResultsOfParallelCallsKeepTheirTools(t *testing.T) {
	for name, tc := range map[string]struct{ id, first, second string }{
		"no IDs":          {"", `"content":"read"`, `"content":"clock"`},
		"one ID":          {"0", `"content":"read"`, `"content":"clock"`},
		"named, reversed": {"", `"content":"clock","NAME":"clock"`, `"content":"read","NAME":"read"`},
	} {
		turn := `{"role":"assistant","tool_calls":[{"id":"ID","function":{"name":"read"}},{"id":"ID","function":{"name":"clock"}}]},
			{"role":"tool","tool_call_id":"ID",` + tc.first + `},{"role":"tool","tool_call_id":"ID",` + tc.second + `}`
		for path, member := range map[string]string{chatPath: "name", ollamaPath: "tool_name"} {
			request := strings.NewReplacer("ID", tc.id, "NAME", member).Replace(`{"messages":[` + turn + "," + turn + `]}`)
			results := slices.DeleteFunc(historyOf(t, path, request), func(e wire.Entry) bool { return e.Role != wire.RoleResult })
			if len(results) != 4 {
				t.Fatalf("%s, %s: got %d results", name, path, len(results))
			}
			for _, e := range results {
				if p := e.Content()[0]; p.Tool != p.Value.Text() || e.Tool != p.Tool {
					t.Errorf("%s, %s: the result of %s has the tool %s as a part, and %s as an entry", name, path, p.Value.Text(), p.Tool, e.Tool)
				}
			}
		}
	}
}
