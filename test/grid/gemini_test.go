package grid

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/genai"
)

// Both repeat their text as logprobs and as grounding. Gemini streams a call
// whole, and Vertex AI streams its arguments in pieces.
var (
	geminiAPI = googleAPI("gemini", genai.ClientConfig{Backend: genai.BackendGeminiAPI, APIKey: apiKey}, wholeCall)
	vertexAPI = googleAPI("vertex", genai.ClientConfig{
		Backend: genai.BackendVertexAI, Project: "test-project", Location: "us-central1",
		// With an HTTP client of its own, the SDK looks for no credentials.
		HTTPOptions: genai.HTTPOptions{Headers: http.Header{"Authorization": {"Bearer " + apiKey}}},
	}, partialCall)
)

// callParts writes a call as the parts of successive chunks.
type callParts func(r reply, c call) []object

func googleAPI(name string, config genai.ClientConfig, parts callParts) api {
	return api{
		name: name, recordedAs: "gemini",
		ask: func(ctx context.Context, x *exchange, c conversation) (answer, error) {
			return askGemini(ctx, x, c, config)
		},
		apiError: func(err error) (string, bool) {
			failure, ok := errors.AsType[genai.APIError](err)
			return failure.Message, ok
		},
		whole: wholeGemini, streamType: "text/event-stream",
		stream: func(r reply) (frames [][]byte) {
			for _, chunk := range geminiChunks(r, parts) {
				frames = append(frames, []byte("data: "+string(marshal(chunk))+"\r\n\r\n"))
			}
			return frames
		},
		failure: func(status int, message string) object {
			return object{"error": object{"code": status, "message": message, "status": "RESOURCE_EXHAUSTED"}}
		},
	}
}

func geminiRequest(c conversation) (contents []*genai.Content, config *genai.GenerateContentConfig) {
	for i, turn := range c.turns {
		content := genai.NewContentFromText(turn.user, genai.RoleUser)
		switch {
		case turn.image != nil:
			content.Parts = slices.Insert(content.Parts, 0, genai.NewPartFromBytes(turn.image, "image/png"))
		case turn.assistant != "":
			content = genai.NewContentFromText(turn.assistant, genai.RoleModel)
		case turn.result != "":
			content = genai.NewContentFromFunctionResponse(c.turns[i-1].call.Name, object{"output": turn.result}, genai.RoleUser)
		case turn.call.Name != "":
			content = genai.NewContentFromFunctionCall(turn.call.Name, turn.call.parsed(), genai.RoleModel)
		}
		contents = append(contents, content)
	}
	config = &genai.GenerateContentConfig{ResponseLogprobs: true}
	if c.system != "" {
		config.SystemInstruction = genai.NewContentFromText(c.system, genai.RoleUser)
	}
	var declarations []*genai.FunctionDeclaration
	for _, tool := range c.tools {
		declarations = append(declarations, &genai.FunctionDeclaration{Name: tool.name, Description: tool.description, ParametersJsonSchema: schema()})
		config.Tools = []*genai.Tool{{FunctionDeclarations: declarations}}
	}
	if c.forced != "" {
		config.ToolConfig = &genai.ToolConfig{FunctionCallingConfig: &genai.FunctionCallingConfig{
			Mode: genai.FunctionCallingConfigModeAny, AllowedFunctionNames: []string{c.forced},
		}}
	}
	return contents, config
}

func askGemini(ctx context.Context, x *exchange, c conversation, config genai.ClientConfig) (answer, error) {
	config.HTTPClient, config.HTTPOptions.BaseURL = x.client(), x.stack.URL
	config.HTTPOptions.Headers = config.HTTPOptions.Headers.Clone()
	// This SDK retries only when it is asked to.
	config.HTTPOptions.RetryOptions = &genai.HTTPRetryOptions{InitialDelay: new(0.001), Jitter: new(0.001)}
	client, err := genai.NewClient(ctx, &config)
	if err != nil {
		return answer{}, err
	}
	contents, settings := geminiRequest(c)
	var joined geminiAccumulator
	if !x.streamed {
		if err := joined.add(client.Models.GenerateContent(ctx, model, contents, settings)); err != nil {
			return answer{}, err
		}
		return joined.result()
	}
	for chunk, err := range client.Models.GenerateContentStream(ctx, model, contents, settings) {
		if err := joined.add(chunk, err); err != nil {
			return answer{}, err
		}
	}
	return joined.result()
}

// geminiAccumulator joins chunks, which the SDK leaves to its caller.
type geminiAccumulator struct {
	answer
	// arguments are those of the last call.
	arguments object
	finished  bool
}

func (g *geminiAccumulator) add(chunk *genai.GenerateContentResponse, err error) error {
	if err != nil {
		return err
	}
	for _, candidate := range chunk.Candidates {
		g.finished = candidate.FinishReason == genai.FinishReasonStop
		if candidate.Content == nil {
			continue
		}
		for _, part := range candidate.Content.Parts {
			if got := base64.StdEncoding.EncodeToString(part.ThoughtSignature); got != "" && got != signature {
				return fmt.Errorf("the signature has become %q", got)
			}
			switch {
			case part.FunctionCall != nil:
				g.addCall(part.FunctionCall)
			case part.Thought:
				g.Reasoning += part.Text
			default:
				g.Text += part.Text
			}
		}
	}
	return nil
}

func (g *geminiAccumulator) addCall(piece *genai.FunctionCall) {
	if piece.Name != "" {
		g.Calls, g.arguments = append(g.Calls, call{Name: piece.Name}), merged(piece.Args)
	}
	for _, argument := range piece.PartialArgs {
		name := strings.TrimPrefix(argument.JsonPath, "$.")
		before, _ := g.arguments[name].(string)
		g.arguments[name] = before + argument.StringValue
	}
	g.Calls[len(g.Calls)-1].Arguments = string(marshal(g.arguments))
}

func (g *geminiAccumulator) result() (answer, error) {
	if !g.finished {
		return answer{}, errUnfinished
	}
	return g.answer, nil
}

func geminiChunk(parts []object, members ...object) object {
	candidate := merged(append(members, object{"index": 0, "content": object{"role": "model", "parts": parts}})...)
	return object{
		"candidates": list{candidate}, "modelVersion": model, "responseId": "r1",
		"usageMetadata": object{"promptTokenCount": 20, "totalTokenCount": 30},
	}
}

func chosenTokens(tokens ...string) object {
	var chosen list
	for _, token := range tokens {
		chosen = append(chosen, object{"token": token, "logProbability": -0.25})
	}
	return object{"logprobsResult": object{"chosenCandidates": chosen}}
}

func geminiEnding(r reply) object {
	return object{"finishReason": "STOP", "groundingMetadata": object{
		"groundingChunks":   list{object{"web": object{"uri": "https://example.com/runbook", "title": "Runbook"}}},
		"groundingSupports": list{object{"segment": object{"endIndex": len(r.Text), "text": r.Text}, "groundingChunkIndices": list{0}}},
	}}
}

func wholeCall(_ reply, c call) []object {
	return []object{{"functionCall": object{"name": c.Name, "args": c.parsed()}, "thoughtSignature": signature}}
}

// partialCall takes only arguments that are strings.
func partialCall(r reply, c call) []object {
	parts := []object{{"functionCall": object{"name": c.Name, "willContinue": true}, "thoughtSignature": signature}}
	add := func(argument object) {
		parts = append(parts, object{"functionCall": object{"partialArgs": list{argument}, "willContinue": true}})
	}
	arguments := c.parsed()
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		for _, token := range r.cut(arguments[name].(string)) {
			add(object{"jsonPath": "$." + name, "stringValue": token, "willContinue": true})
		}
		add(object{"jsonPath": "$." + name, "stringValue": ""})
	}
	return append(parts, object{"functionCall": object{}})
}

func wholeGemini(r reply) []byte {
	parts := []object{{"text": r.Reasoning, "thought": true}, {"text": r.Text}}
	for _, c := range r.Calls {
		parts = append(parts, wholeCall(r, c)...)
	}
	return marshal(geminiChunk(parts, chosenTokens(r.cut(r.Text)...), geminiEnding(r)))
}

func geminiChunks(r reply, parts callParts) (chunks []object) {
	for _, token := range r.cut(r.Reasoning) {
		chunks = append(chunks, geminiChunk([]object{{"text": token, "thought": true}}))
	}
	for _, token := range r.cut(r.Text) {
		chunks = append(chunks, geminiChunk([]object{{"text": token}}, chosenTokens(token)))
	}
	for _, c := range r.Calls {
		for _, part := range parts(r, c) {
			chunks = append(chunks, geminiChunk([]object{part}))
		}
	}
	return append(chunks, geminiChunk([]object{{"text": ""}}, geminiEnding(r)))
}
