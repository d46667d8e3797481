package visible

import "testing"

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		"plain é 日本 😀\n":            "plain é 日本 😀\n",
		"\x1b[2K\r\t\u009b":         `\u001b[2K\u000d\u0009\u009b`,
		"a\u200bb\u202e\u00a0":      `a\u200bb\u202e\u00a0`,
		"\u3164\u2800\ufe0f\u034f":  `\u3164\u2800\ufe0f\u034f`,
		"\U000e0041\U000e0100\xffa": `\U000e0041\U000e0100` + "\uFFFDa",
	} {
		if got := Escape(text); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}
