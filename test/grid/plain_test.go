package grid

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"testing"

	"google.golang.org/genai"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

// These routes are ones that no SDK takes.

// geminiArrayAPI is Gemini's stream without alt=sse: one indented JSON array.
var geminiArrayAPI = api{
	name: "gemini-array", recordedAs: "gemini",
	ask: askGeminiArray, apiError: geminiAPI.apiError,
	stream: streamGeminiArray, streamType: "application/json; charset=UTF-8",
}

func (x *exchange) post(ctx context.Context, path string, content object) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, x.stack.URL+path, bytes.NewReader(marshal(content)))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := x.client().Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// askGeminiArray writes its keys in snake_case, as Google's examples for curl do.
func askGeminiArray(ctx context.Context, x *exchange, c conversation) (answer, error) {
	contents, config := geminiRequest(c)
	content := object{"contents": contents, "system_instruction": config.SystemInstruction, "tools": config.Tools}
	if err := x.post(ctx, "/v1beta/models/"+model+":streamGenerateContent", content); err != nil {
		return answer{}, err
	}
	array := x.received.plain
	if x.status != http.StatusOK {
		array = []byte("[" + string(array) + "]")
	}
	var chunks []*genai.GenerateContentResponse
	var failures []struct{ Error *genai.APIError }
	for _, target := range []any{&chunks, &failures} {
		if err := json.Unmarshal(array, target); err != nil {
			return answer{}, err
		}
	}
	var joined geminiAccumulator
	for i, chunk := range chunks {
		if failure := failures[i].Error; failure != nil {
			return answer{}, *failure
		}
		if err := joined.add(chunk, nil); err != nil {
			return answer{}, err
		}
	}
	return joined.result()
}

func streamGeminiArray(r reply) (frames [][]byte) {
	before := "["
	for _, chunk := range geminiChunks(r, wholeCall) {
		frame := bytes.NewBufferString(before)
		_ = json.Indent(frame, marshal(chunk), "", "  ")
		frames, before = append(frames, append(frame.Bytes(), '\n')), ",\r\n"
	}
	return append(frames, []byte("]"))
}

func TestGeminiArrayStream(t *testing.T) {
	eachEncoding(t, setup{api: geminiArrayAPI, streamed: true}, func(t *testing.T, s setup) {
		for _, p := range places {
			for policy, action := range outcomes(true) {
				s.policy = policy
				t.Run(p.name+"/"+policy, func(t *testing.T) { testCell(t, s, p, action) })
			}
		}
		s.policy, s.awaited = defaults, firstWord
		s.play(t, newScene()).wantFlowed()
	})
}

func TestUnknownRouteIsCountedAsUninspectedNeverAsClean(t *testing.T) {
	t.Parallel()
	s := private(t, stack.Options{})
	unknown := chatAPI
	unknown.ask = func(ctx context.Context, x *exchange, c conversation) (answer, error) {
		return answer{}, x.post(ctx, "/v1/fine_tuning/jobs", object{"model": model, "suffix": c.turns[0].user})
	}
	setup{api: unknown, stack: s, policy: blocking}.run(t, conversation{turns: []turn{{user: secret}}}, answer{}).wantUntouched()

	passed, err := s.Metric(t.Context(), "shieldmesh_uninspected_total", `reason="route"`)
	if err != nil || passed != 1 {
		t.Errorf("%v exchanges were counted as passed unread, want 1 (%v)", passed, err)
	}
	if decided, err := s.Metric(t.Context(), "shieldmesh_decisions_total"); err != nil || decided != 0 {
		t.Errorf("%v messages were counted as decided, want none (%v)", decided, err)
	}
}
