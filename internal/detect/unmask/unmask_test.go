package unmask

import "testing"

func TestLetter(t *testing.T) {
	for want, forms := range map[rune]string{
		'a': "aAáÅаАαＡ𝐚ⓐ🇦\U000E0061", '7': "7７𝟕", 'ж': "жЖ", '漢': "漢", 0: " -\u200b\u0301\u3164😀™\uFFFD",
	} {
		for _, r := range forms {
			if got := Letter(r); got != want {
				t.Errorf("Letter(%q) = %q, want %q", r, got, want)
			}
		}
	}
}

var escapes = map[string]rune{
	"%41": 'A', "%E6%BC%A2": '漢', `\x41`: 'A', `\xc3\xa9`: 'é', `\u0041`: 'A', `\u{41}`: 'A', `\U00000041`: 'A',
	`\ud835\udc1a`: '𝐚', `\n`: '\n', "&#65;": 'A', "&#x41;": 'A', "&amp;": '&', "&eacute;": 'é',
}

func TestNext(t *testing.T) {
	for s, want := range escapes {
		if r, n := Next(s+"z", false); r != want || n != len(s) {
			t.Errorf("Next(%q) = %q, %d", s, r, n)
		}
		if _, n := Next(s[:len(s)-1], false); n != 0 {
			t.Errorf("Next read %d bytes of an unfinished %q", n, s)
		}
	}
	for _, s := range []string{"% ", "%zz", "%ff", "%c3%41", `\q`, "& ", "&nothing;", "&#;", "&#99999999;", "%4"} {
		if r, n := Next(s, true); r != rune(s[0]) || n != 1 {
			t.Errorf("Next(%q) = %q, %d, want its first byte", s, r, n)
		}
	}
}

func FuzzNext(f *testing.F) {
	for s := range escapes {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		for i := 1; i < len(s) && StartsEscape(s[0]); i++ {
			r, n := Next(s[:i], false)
			if whole, size := Next(s, true); n > 0 && (r != whole || n != size) || n == 0 && i > maxEscape {
				t.Fatalf("%q gives %q, %d, but %q gives %q, %d", s[:i], r, n, s, whole, size)
			}
		}
	})
}
