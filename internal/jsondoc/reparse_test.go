package jsondoc

import (
	"fmt"
	"slices"
	"testing"
)

func FuzzReusedDocParsesAsAFreshOne(f *testing.F) {
	const event = `{"id":"a","choices":[{"index":0,"delta":{"content":"Hel"}},"x"],"p":"abc"}`
	for _, next := range []string{
		event,
		`{"id":"a","choices":[{"index":0,"delta":{"content":"lo, \"w\u00f6rld\""}},""],"p":"a"}`,
		`{"id":"a","choices":[{"index":1,"delta":{"content":"Hel"}},"x"],"p":"abc"}`,
		`{"id":"a","choices":[{"index":0,"delta":{"content":"a","content":"b"}},"x"],"p":"abc"}`,
		`{"id":"a","choices":[{"index":0,"delta":{"content":"bad \x"}},"x"],"p":"abc"}`,
		"{\"id\":\"a\",\"choices\":[{\"index\":0,\"delta\":{\"content\":\"\n\"}},\"x\"],\"p\":\"abc\"}",
		`{"id":"a","choices":[{"index":0,"delta":{"content":"cut`,
		event + "x",
	} {
		f.Add(event, next)
		f.Add(next, event)
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		var reused, fresh Doc
		_ = reused.Parse([]byte(first), Options{})
		got, want := reused.Parse([]byte(second), Options{}), fresh.Parse([]byte(second), Options{})
		if fmt.Sprint(got) != fmt.Sprint(want) || want == nil && !slices.Equal(reused.nodes, fresh.nodes) {
			t.Errorf("reused: %v %v\nfresh:  %v %v", got, reused.nodes, want, fresh.nodes)
		}
	})
}
