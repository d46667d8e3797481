package recording_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/coding"
	"github.com/shieldmesh/shieldmesh/internal/recording"
)

const line = `{"host":"a.test","method":"POST","path":"/p","status":200,"response":"é"}`

func har(headers, content string) string {
	return `{"log":{"pages":[{"entries":[1]}],"entries":[{"request":{"method":"POST","url":"https://a.test/p"},` +
		`"response":{"status":200,"headers":[` + headers + `],"content":{` + content + `}}}]}}`
}

// readAll returns a line for each exchange and each error.
func readAll(file string) string {
	var all []string
	for e, err := range recording.Read("f", strings.NewReader(file)) {
		if err != nil {
			all = append(all, err.Error())
		} else {
			all = append(all, fmt.Sprint(e.Place, " ", e.Host, e.Path, " ", e.ResponseHeaders["content-encoding"], string(e.ResponseBody()), " ", e.Truncated))
		}
	}
	return strings.Join(all, "\n")
}

func TestRead(t *testing.T) {
	compress := func(text string) string {
		chain, _ := coding.Parse("gzip")
		coded, err := chain.Encode([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return string(coded)
	}
	inBase64 := func(text string) string {
		return `"encoding":"base64","text":"` + base64.StdEncoding.EncodeToString([]byte(text)) + `"`
	}
	const (
		gzipHeader = `{"name":"Content-Encoding","value":"gzip"}`
		first      = "f:1 a.test/p é false"
		entry      = "f#1 a.test/p é false"
	)
	edited := func(old, replacement string) string { return strings.Replace(line, old, replacement, 1) }
	for name, c := range map[string]struct{ file, want string }{
		"lines":             {line + "\r\n\n\uFEFF" + line, first + "\nf:3 a.test/p é false"},
		"gzip":              {compress("\uFEFF" + line), first},
		"a recorder's note": {edited(`"host"`, `"note":1,"request_id":2,"host"`), first},
		"damaged line":      {line[:30] + "\n" + line, "f:1: not a whole JSON object; a recording has one on each line, or is a HAR file\nf:2 a.test/p é false"},
		"misspelt":          {edited("response", "responze"), `f:1: unknown field "responze"; did you mean "response"?`},
		"misspelt caller":   {edited(`"host"`, `"workload":{"namspace":""},"host"`), `f:1: unknown field "namspace"; did you mean "namespace"?`},
		"array":             {"[\n" + line + "\n]", "f: the JSON is an array or is indented; put each exchange on one line, as jq -c does"},
		"missing":           {edited("method", "verb"), `f:1: the field "method" is missing`},
		"wrong type":        {edited(`"é"`, "{}"), `f:1: the field "response" must be a string`},
		"HAR":               {har("", `"text":"é"`), entry},
		"HAR in gzip":       {compress(har("", inBase64("é"))), entry},
		"already decoded":   {har(gzipHeader, `"text":"é"`), entry},
		"decoded, base64":   {har(gzipHeader, inBase64("é")), entry},
		"still coded":       {har(gzipHeader, inBase64(compress("é"))), entry},
		"read as Latin-1":   {har("", `"mimeType":"text/event-stream","text":"Ã©"`), entry},
		"meant so":          {har("", `"mimeType":"application/json","text":"Ã©"`), "f#1 a.test/p Ã© false"},
		"body left out":     {har("", `"size":9`), "f#1 a.test/p  true"},
		"HAR cut short":     {har("", `"text":"é"`)[:80], "f#1: the JSON is cut short or damaged at byte 80"},
		"no entries":        {`{"log":{"entrys":[]}}`, `f: the list "log.entries" is missing`},
		"two HARs":          {strings.Repeat(har("", `"text":"é"`), 2), entry + "\nf: there is more after the HAR file's end; give each as a file of its own"},
	} {
		if got := readAll(c.file); got != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, c.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(line)
	f.Add(har(`{"name":"content-encoding","value":"br"}`, `"encoding":"base64","text":"AAAA"`))
	f.Fuzz(func(t *testing.T, file string) {
		for e, err := range recording.Read("f", strings.NewReader(file)) {
			if (e == nil) == (err == nil) || e != nil && e.Method == "" {
				t.Fatalf("got %v and %v", e, err)
			}
		}
	})
}
