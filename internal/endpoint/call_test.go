package endpoint_test

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/endpoint"
	et "github.com/shieldmesh/shieldmesh/internal/endpoint/endpointtest"
)

const private = "what the user wrote"

func get(t *testing.T, kind endpoint.Kind, url string, more ...string) *endpoint.Endpoint {
	t.Helper()
	e, err := et.Set(t, et.Declare("e", kind, url, more...)).Get("e", "")
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func said(content, finish string) string {
	return fmt.Sprintf(`{"choices":[{"message":{"content":%q},"finish_reason":%q}]}`, content, finish)
}

func TestReplies(t *testing.T) {
	const chat, predict, moderations = endpoint.KindChat, endpoint.KindPredict, endpoint.KindModerations
	for name, c := range map[string]struct {
		kind       endpoint.Kind
		status     int
		body, want string
	}{
		"JSON":               {chat, 200, said(`{"a":1}`, "stop"), `{"a":1}`},
		"reasoning, a fence": {chat, 200, said("<think>{}</think>\n```json\n{\"a\":1}\n```", "stop"), `{"a":1}`},
		"JSON amid prose":    {chat, 200, said(private+` says {"a":1}`, "stop"), "answer is not JSON"},
		"cut short":          {chat, 200, said(`{}`, "length"), "cut short"},
		"no choice":          {chat, 200, `{}`, "not in the format"},
		"a page":             {chat, 200, "<p>" + private, "not in the format"},
		"endless":            {chat, 200, strings.Repeat(" ", 2<<20), "over 1048576 bytes"},
		"an echo":            {chat, 500, private, "answered 500"},
		"a redirect":         {chat, 307, "", "redirects are not followed"},
		"a full context":     {chat, 400, `{"error":{"type":"exceed_context_size_error"}}`, "too long"},
		"a jailbreak":        {chat, 400, `{"error":{"innererror":{"content_filter_result":{"jailbreak":{"filtered":true}}}}}`, "as a jailbreak"},
		"other content":      {chat, 400, `{"jailbreak":{"filtered":false},"violence":{"filtered":true}}`, "answered 400"},
		"classes":            {predict, 200, `[{"label":"SAFE","score":0.75},{"label":"INJECTION","score":0.25}]`, "0.25"},
		"other classes":      {predict, 200, `[{"label":"POSITIVE","score":1}]`, "set labels"},
		"no score":           {predict, 200, `[{"label":"INJECTION"}]`, "not in the format"},
		"logits":             {predict, 200, `[{"label":"INJECTION","score":-3}]`, "not in the format"},
		"too many tokens":    {predict, 422, "`inputs` must have less than 512 tokens. Given: 700", "too long"},
		"a category":         {moderations, 200, `{"results":[{"category_scores":{"prompt_injection":0.25,"hate":1}}]}`, "0.25"},
		"flagged by a rule":  {moderations, 200, `{"results":[{"categories":{"prompt_injection":true},"category_scores":{"prompt_injection":0.1}}]}`, "0.5"},
		"truncated":          {moderations, 200, `{"results":[{"category_scores":{"prompt_injection":0},"shield":{"coverage":{"truncated":true}}}]}`, "too long"},
		"no such category":   {moderations, 200, `{"results":[{"category_scores":{"hate":0}}]}`, "set labels"},
	} {
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		var got any
		var err error
		switch e := get(t, c.kind, url); c.kind {
		case chat:
			got, err = e.Chat(t.Context(), endpoint.ChatRequest{User: private, Schema: json.RawMessage(`{}`)})
		case predict:
			got, err = e.Predict(t.Context(), private)
		case moderations:
			got, err = e.Moderate(t.Context(), private)
		}
		if err == nil && fmt.Sprint(got) != c.want || err != nil && !strings.Contains(err.Error(), c.want) || strings.Contains(fmt.Sprint(err), private) {
			t.Errorf("%s: got %v, %v; want %s", name, got, err, c.want)
		}
	}
}

func TestARequestCarriesTheCurrentCredentialAndParameters(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, said(r.Header.Get("Authorization")+r.Header.Get("Api-Key")+" "+string(body), "stop"))
	})
	file := filepath.Join(t.TempDir(), "key")
	e := get(t, endpoint.KindChat, url, "credential: {file: "+file+"}", "parameters: {temperature: null, max_tokens: 7}")
	const body = ` {"max_tokens":7,"messages":[{"content":"hi","role":"user"}],"model":"m"}`
	for _, c := range [][2]string{{"one\n", "Bearer one" + body}, {"\ufefftwo\r\n", "Bearer two" + body}, {"", "is empty"}, {"a\nb", "not one line"}} {
		if err := os.WriteFile(file, []byte(c[0]), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := e.Chat(t.Context(), endpoint.ChatRequest{User: "hi"}); !strings.Contains(fmt.Sprint(got, err), c[1]) {
			t.Errorf("%q: got %s, %v", c[0], got, err)
		}
	}
	t.Setenv("JUDGE_KEY", "three")
	e = get(t, endpoint.KindChat, url, "credential: {env: JUDGE_KEY, header: api-key}")
	if got, err := e.Chat(t.Context(), endpoint.ChatRequest{}); !strings.HasPrefix(got, "three ") {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestOnlyTheDeclaredAuthorityIsTrusted(t *testing.T) {
	server := httptest.NewTLSServer(&et.Model{Verdict: et.ByCue})
	defer server.Close()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if _, err := get(t, endpoint.KindPredict, server.URL, fmt.Sprintf("ca: %q", ca)).Predict(t.Context(), "a"); err != nil {
		t.Error(err)
	}
	_, err := get(t, endpoint.KindPredict, server.URL+"?key=hidden").Predict(t.Context(), "a")
	if fmt.Sprint(err) != "endpoint e: its certificate is not trusted" {
		t.Error(err)
	}
}

func TestCallsAreBounded(t *testing.T) {
	arrived := make(chan struct{}, 8)
	model := et.Start(t, func(ctx context.Context, _ string) float64 {
		arrived <- struct{}{}
		<-ctx.Done()
		return 0
	})
	e := get(t, endpoint.KindPredict, model.URL, "concurrency: 1", "queue: 1", "timeout: 5m")
	ctx, cancel := context.WithCancel(t.Context())
	errs := make(chan error)
	for range 3 {
		go func() {
			_, err := e.Predict(ctx, "a")
			errs <- err
		}()
	}
	if err := <-errs; !strings.Contains(err.Error(), "queue is full") {
		t.Error(err)
	}
	if <-arrived; len(model.Texts()) != 1 {
		t.Errorf("%d calls are under way", len(model.Texts()))
	}
	cancel()
	if first, second := <-errs, <-errs; !errors.Is(first, context.Canceled) || !errors.Is(second, context.Canceled) {
		t.Error(first, second)
	}
	if _, err := get(t, endpoint.KindPredict, model.URL, "timeout: 20ms").Predict(t.Context(), "a"); !errors.Is(err, context.DeadlineExceeded) {
		t.Error(err)
	}
}
