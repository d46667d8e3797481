package inventory

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
)

// roughServer answers initialize and one list, and gives other methods to unknown.
func roughServer(capabilities, list string, unknown func(w http.ResponseWriter, id []byte)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			ID     json.RawMessage
			Method string
		}
		if json.NewDecoder(r.Body).Decode(&request) != nil || request.ID == nil {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		const response = `{"jsonrpc":"2.0","id":%s,"result":{%s}}`
		switch request.Method {
		case "initialize":
			fmt.Fprintf(w, response, request.ID, `"protocolVersion":"2025-03-26","serverInfo":{"version":1},"capabilities":`+capabilities)
		case list + "/list":
			fmt.Fprintf(w, response, request.ID, `"`+list+`":[{"name":"a"}]`)
		default:
			unknown(w, request.ID)
		}
	}
}

func TestFetchDoesNotRelyOnCapabilities(t *testing.T) {
	const both = `{"tools":{},"prompts":{}}`
	refuse := func(code int) func(http.ResponseWriter, []byte) {
		return func(w http.ResponseWriter, id []byte) {
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":"no"}}`, id, code)
		}
	}
	badRequest := func(w http.ResponseWriter, _ []byte) { w.WriteHeader(http.StatusBadRequest) }
	hangUp := func(http.ResponseWriter, []byte) { panic(http.ErrAbortHandler) }
	for name, c := range map[string]struct {
		capabilities string
		unknown      func(http.ResponseWriter, []byte)
		fails        bool
	}{
		"undeclared":           {`{}`, refuse(-32603), false},
		"undeclared, status":   {`{}`, badRequest, false},
		"undeclared, hang-up":  {`{}`, hangUp, false},
		"declared and absent":  {both, refuse(-32601), false},
		"declared and failing": {both, refuse(-32603), true},
		"declared, hang-up":    {both, hangUp, true},
	} {
		for _, list := range []string{"tools", "prompts"} {
			t.Run(name+"/"+list, func(t *testing.T) {
				server := httptest.NewServer(roughServer(c.capabilities, list, c.unknown))
				defer server.Close()
				found, err := Fetch(t.Context(), server.URL, Options{})
				if (err != nil) != c.fails || err == nil && (len(found.Tools)+len(found.Prompts) != 1 || found.Version != "1") {
					t.Errorf("got %+v, %v", found, err)
				}
			})
		}
	}
}
