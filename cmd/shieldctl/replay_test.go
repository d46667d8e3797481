package main

import (
	"encoding/json"
	"strings"
	"testing"

	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/recording"
)

func replayFiles(t *testing.T) map[string]string {
	t.Helper()
	var lines []string
	var entries []any
	for _, e := range []gt.Exchange{
		gt.Chat(gt.ChatReply(gt.ChatMessage("assistant", "Hello"))),
		gt.Chat(gt.ChatReply(gt.ChatMessage("assistant", gt.Secret))),
		{Path: gt.ChatPath + "?key=" + gt.Secret, Request: gt.ChatRequest(gt.ChatMessage("user", gt.Injection))},
		{Path: "/" + gt.Secret, Request: `{}`},
	} {
		line, err := json.Marshal(recording.Exchange{Host: "api.test", Method: "POST", Path: e.Path, Request: e.Request, Status: 200, Response: e.Response})
		noError(t, err)
		lines, entries = append(lines, string(line)), append(entries, map[string]any{
			"request":  map[string]any{"method": "POST", "url": "https://api.test" + e.Path, "postData": map[string]any{"text": e.Request}},
			"response": map[string]any{"status": 200, "content": map[string]any{"text": e.Response}},
		})
	}
	har, err := json.MarshalIndent(map[string]any{"log": map[string]any{"entries": entries}}, "", " ")
	noError(t, err)
	return map[string]string{
		"a.jsonl": strings.Join(lines, "\n") + "\n", "a.har": string(har), "audit.yaml": gt.Policy("p", "mode: Audit"),
		"old.yaml": gt.Policy("p", ""), "new.yaml": gt.Policy("p", "redaction: {text: gone}"),
	}
}

func TestReplay(t *testing.T) {
	workIn(t, replayFiles(t))
	for args, c := range map[string]struct {
		status int
		want   string
	}{
		"a.jsonl":                          {1, `(?s)a.jsonl:2 +openai-chat +api.test +redact +default/secret-output.*:3 .*block.*uninspected +1.*4 exchanges: 2 blocked`},
		"a.har":                            {1, `(?s)a.har#2 .*redact.*#3 .*block.*4 exchanges: 2 blocked`},
		"a.har --limit 1":                  {1, `and 1 more`},
		"a.har --policy audit.yaml":        {0, `allow \(audit: block\)`},
		"a.har --against old.yaml":         {0, `0 would change`},
		"a.har --against new.yaml":         {1, `(?s)#2 .*redact -> redact, with other edits.*1 would change`},
		"a.har --against new.yaml -o json": {1, `"changed": 1,`},
		"a.har --enforce --against audit.yaml --policy audit.yaml": {1, `allow \(audit: block\) -> block`},
		"a.har old.yaml": {2, `(?s)4 exchanges.*old.yaml:1: not a whole JSON object`},
		"-":              {2, `stdin has no exchange`},
	} {
		out, errs := invoke(t, c.status, "", append([]string{"replay"}, strings.Fields(args)...)...)
		wantMatch(t, out+errs, c.want)
	}
}

func TestReplayIsTheSameHoweverFilesAreSaved(t *testing.T) {
	sameHoweverSaved(t, replayFiles(t), 1, "replay", "--policy", "new.yaml", "--against", "old.yaml", "a.jsonl", "a.har")
}

func TestCaseFromARecording(t *testing.T) {
	files := replayFiles(t)
	files["a_test.yaml"] = `cases: [{recording: a.har, id: "#3", expect: {action: block}}, {recording: a.jsonl, id: ":2", expect: {action: redact}}]`
	workIn(t, files)
	invoke(t, 0, "", "test")
}
