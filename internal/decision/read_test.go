package decision_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/shieldmesh/shieldmesh/internal/decision"
)

// firstFormat is a record with only the fields that version 1 began with.
const firstFormat = `{"version":1,"time":"2026-01-02T03:04:05Z","id":"a1","phase":"request","api":"mcp","action":"block","host":"h",` +
	`"workload":{"namespace":"n"},"policies":[{"name":"p","revision":"r","enforced":true,"action":"block",` +
	`"reasons":[{"action":"block","rule":"x","reason":"y","finding":"f1"}],` +
	`"findings":[{"id":"f1","type":"secret","kind":"k","severity":"high","score":1,"count":2,"path":"a.b","start":1,"end":9}]}]}`

func TestReadTakesLogsAsTheyAreSaved(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(firstFormat + "\r\n")
	if err != nil {
		t.Fatal(err)
	}
	for name, log := range map[string]string{
		"plain":          firstFormat,
		"BOM and CRLF":   "\ufeff\r\n" + firstFormat + "\r\n\r\n",
		"UTF-16":         utf16,
		"other lines":    "level=INFO msg={ready\n" + `{"version":"1.2","id":7}` + "\n" + firstFormat + "\n{}\n\xff",
		"kubectl prefix": "[pod/a/shieldmesh] 2026-01-02T03:04:05.1Z " + firstFormat + "\n",
		"spaced":         strings.ReplaceAll(firstFormat, `":`, `": `),
		"a later field":  strings.Replace(firstFormat, `"host"`, `"later":[1],"host"`, 1),
	} {
		var got []byte
		for r, err := range decision.Read(strings.NewReader(log)) {
			again, encodeErr := json.Marshal(r)
			if err := errors.Join(err, encodeErr); err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			got = append(got, again...)
		}
		if string(got) != firstFormat {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestReadLosesNoRecordOfAReshapedLog(t *testing.T) {
	indent := func(text string) string {
		var b bytes.Buffer
		if err := json.Indent(&b, []byte(text), "", "  "); err != nil {
			t.Fatal(err)
		}
		return b.String() + "\n"
	}
	array := "[" + firstFormat + "," + firstFormat + "]"
	for name, c := range map[string]struct{ log, want string }{
		"an array":          {array, "[a1 a1]"},
		"a spaced array":    {strings.ReplaceAll(array, `":`, `": `), "[a1 a1]"},
		"an indented array": {indent(array), "[a1 a1]"},
		"indented":          {strings.ReplaceAll(indent(firstFormat)+indent(firstFormat), "\n", "\r\n"), "[a1 a1]"},
		"CR alone":          {firstFormat + "\r" + firstFormat, "[a1 a1]"},
		"a stray brace":     {"{\n" + firstFormat + "\n{\n", "[a1]"},
		"indented and cut":  {firstFormat + "\n" + indent(firstFormat)[:90], "[a1 damaged]"},
		"cut, then whole":   {firstFormat[:90] + firstFormat, "[damaged a1]"},
		"cut, then a line":  {indent(firstFormat)[:90] + "\n" + firstFormat, "[damaged a1]"},
		"cut, then another": {indent(firstFormat)[:90] + "\n" + indent(firstFormat), "[damaged a1]"},
	} {
		var got []string
		for r, err := range decision.Read(strings.NewReader(c.log)) {
			if errors.Is(err, decision.ErrDamaged) {
				got = append(got, "damaged")
			} else if err == nil {
				got = append(got, r.ID)
			}
		}
		if fmt.Sprint(got) != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}

func TestReadNamesADamagedLineAndGoesOn(t *testing.T) {
	var got []string
	for r, err := range decision.Read(strings.NewReader("\n" + firstFormat[:90] + "\n" + firstFormat)) {
		got = append(got, fmt.Sprint(r != nil, " ", err))
	}
	if want := "[false line 2: the record is cut short or damaged true <nil>]"; fmt.Sprint(got) != want {
		t.Errorf("got %v", got)
	}
}

func TestReadNamesAVersionThatItCannotRead(t *testing.T) {
	for _, version := range []string{`"1"`, "1.0", "2", "null"} {
		line := strings.Replace(firstFormat, `"version":1`, `"version":`+version, 1)
		var got []string
		for r, err := range decision.Read(strings.NewReader(line + "\n[" + line + "," + line + "]\n" + firstFormat)) {
			got = append(got, fmt.Sprint(r != nil, errors.Is(err, decision.ErrDamaged) && strings.Contains(err.Error(), `"version"`)))
		}
		if fmt.Sprint(got) != "[false true false true false true true false]" {
			t.Errorf("version %s: got %q", version, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("x " + firstFormat + "\n{")
	f.Fuzz(func(t *testing.T, log string) {
		for r, err := range decision.Read(strings.NewReader(log)) {
			if (r == nil) == (err == nil) {
				t.Errorf("got %v and %v", r, err)
			}
		}
	})
}

func TestRecentForgetsTheOldest(t *testing.T) {
	const added = 20_000
	var recent decision.Recent
	for i := range added {
		recent.Add(&decision.Record{ID: fmt.Sprint(i / 2)})
	}
	for id, want := range map[int]int{0: 0, added/2 - 1: 2} {
		reply := httptest.NewRecorder()
		recent.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, fmt.Sprint(decision.RecentPath, id), nil))
		if got := strings.Count(reply.Body.String(), "\n"); got != want {
			t.Errorf("ID %d has %d records, want %d", id, got, want)
		}
	}
}
