package policy

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTextlessIsTheInputWithoutArguments(t *testing.T) {
	for _, in := range []*Input{fullInput(), {Phase: PhaseResponse}} {
		term, err := inputTerm(t.Context(), in, readSet{{}: true})
		if err != nil {
			t.Fatal(err)
		}
		want := strings.NewReplacer(`{"a":1}`, "null", `{"a":2}`, "null").Replace(toJSON(t, term))
		in.Flow = fullFlow()
		got := in.Textless(func(s string) string { return s })
		if diff := cmp.Diff(unmarshal[any](t, want), unmarshal[any](t, string(got))); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestTextlessMasksWhatAPeerChose(t *testing.T) {
	const chosen = "chosen \xff"
	object := []byte(`{"chosen":"chosen","readOnlyHint":"chosen","openWorldHint":false}`)
	in := &Input{
		Host: chosen, Model: chosen, Findings: []Finding{{Tool: chosen}},
		ToolCalls: []ToolCall{{ID: chosen, Name: chosen, Arguments: object}},
		Tools:     slices.Repeat([]Tool{{Name: chosen, Annotations: object}}, maxTextlessItems+1),
		MCP:       &MCP{Server: chosen, Method: chosen, Tool: chosen, Arguments: object, Annotations: []byte("chosen")},
	}
	got := string(in.Textless(func(string) string { return "masked \xff" }))
	if strings.Contains(got, "chosen") || strings.Count(got, `{"openWorldHint":false}`) != maxTextlessItems {
		t.Errorf("got %s", got)
	}
}
