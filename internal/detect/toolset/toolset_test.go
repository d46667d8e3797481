package toolset

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
)

func tool(name string, characters int) Tool {
	return Tool{name, bytes.Repeat([]byte("é"), characters)}
}

func TestCheck(t *testing.T) {
	tests := []struct {
		name       string
		tools      []Tool
		fromServer bool
		want       []string
	}{
		{"distinct names", []Tool{tool("read_file", 90), tool("read_files", 90), tool("tool1", 0), tool("tool2", 0)}, true, nil},
		{"other scripts", []Tool{tool("検索", 0), tool("поиск", 0), tool("größe_ändern", 0)}, true, nil},
		{"unnamed tools", []Tool{{}, {}}, false, nil},
		{"duplicate on a server", []Tool{tool("send", 0), tool("send", 0)}, true, []string{"1 duplicate_name high"}},
		{"repeat in a request", []Tool{tool("send", 9), tool("send", 9)}, false, nil},
		{"duplicate in a request", []Tool{tool("send", 9), tool("send", 20)}, false, []string{"1 duplicate_name medium"}},
		{"Cyrillic twin listed first", []Tool{tool("r\u0435ad_file", 0), tool("read_file", 0)}, true, []string{"0 lookalike_name high"}},
		{"twin of another server's tool", []Tool{tool("s\u0435nd", 0)}, true, []string{"0 lookalike_name high"}},
		{"invisible character", []Tool{tool("send", 0), tool("se\u200bnd", 0)}, true, []string{"1 lookalike_name high"}},
		{"capital I for l", []Tool{tool("read_file", 0), tool("read_fiIe", 0)}, true, []string{"1 lookalike_name medium"}},
		{"case and separator", []Tool{tool("get_user", 0), tool("Get-User", 0)}, true, []string{"1 lookalike_name medium"}},
		{"capitals", []Tool{tool("read_file", 0), tool("READ_FILE", 0), tool("readFile", 0)}, true, []string{"1 lookalike_name medium", "2 lookalike_name medium"}},
		{"Turkish", []Tool{tool("ara_kayıt", 0)}, true, nil},
		{"long on a server", []Tool{tool("a", 4000), tool("b", 4001)}, true, []string{"1 long_description medium"}},
		{"long in a request", []Tool{tool("a", 16_000), tool("b", 16_001)}, false, []string{"1 long_description medium"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			var got []string
			for _, f := range Check(tt.tools, tt.fromServer) {
				got = append(got, fmt.Sprint(f.Tool, " ", f.Kind, " ", f.Severity))
			}
			if !slices.Equal(got, tt.want) {
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}
