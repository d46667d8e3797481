package toolset

import (
	"fmt"
	"slices"
	"testing"
)

func TestCheck(t *testing.T) {
	tests := []struct {
		name       string
		tools      []Tool
		fromServer bool
		want       []string
	}{
		{"distinct names", []Tool{{"read_file", 90}, {"read_files", 90}, {"tool1", 0}, {"tool2", 0}}, true, nil},
		{"other scripts", []Tool{{"検索", 0}, {"поиск", 0}, {"größe_ändern", 0}}, true, nil},
		{"unnamed tools", []Tool{{}, {}}, false, nil},
		{"duplicate on a server", []Tool{{"send", 0}, {"send", 0}}, true, []string{"1 duplicate_name high"}},
		{"duplicate in a request", []Tool{{"send", 0}, {"send", 0}}, false, []string{"1 duplicate_name medium"}},
		{"Cyrillic twin listed first", []Tool{{"r\u0435ad_file", 0}, {"read_file", 0}}, true, []string{"0 lookalike_name high"}},
		{"twin of another server's tool", []Tool{{"s\u0435nd", 0}}, true, []string{"0 lookalike_name high"}},
		{"invisible character", []Tool{{"send", 0}, {"se\u200bnd", 0}}, true, []string{"1 lookalike_name high"}},
		{"capital I for l", []Tool{{"read_file", 0}, {"read_fiIe", 0}}, true, []string{"1 lookalike_name medium"}},
		{"case and separator", []Tool{{"get_user", 0}, {"Get-User", 0}}, true, []string{"1 lookalike_name medium"}},
		{"long on a server", []Tool{{"a", 4000}, {"b", 4001}}, true, []string{"1 long_description medium"}},
		{"long in a request", []Tool{{"a", 16_000}, {"b", 16_001}}, false, []string{"1 long_description medium"}},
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
