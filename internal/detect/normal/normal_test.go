package normal

import (
	"slices"
	"testing"
	"unicode/utf8"
)

func words(text string) []Word {
	var all []Word
	for r := NewReader(text); r.Next(); {
		all = append(all, r.Word)
	}
	return all
}

func joinedKey(text string) (key Key) {
	for _, w := range words(text) {
		key = key.Join(w.Key, w.Letters)
	}
	return key
}

func TestSpellingsFoldAlike(t *testing.T) {
	for plain, spellings := range map[string][]string{
		"ignore": {
			"IGNORE", "ｉｇｎｏｒｅ", "𝐢𝐠𝐧𝐨𝐫𝐞", "ⓘⓖⓝⓞⓡⓔ", "🅸🅶🅽🅾🆁🅴", "ɪɢɴᴏʀᴇ", "ígnöre", "i\u0301gnore", "іgnоrе", "ΙGΝΟRΕ",
			"ig\u200Bno\u00ADre", "ig\u202Enore", "ig\uFFFDnore", "ig\xC3nore", "ig\x00nore", "i g n o r e", "ig.no-re", "1gn0r3", "!gnore",
			`\u0069gnore`, `\x69gnore`, `\U00000069gnore`, `\ud835\udc22gnore`, "%69gnore", "%C3%ADgnore",
			"&#105;gnore", "&#x69gnore", "&iacute;gnore", "ig&zwj;nore",
		},
		"file":     {"ﬁle", "fi1e"},
		"pass":     {"p@$$", "paß"},
		"забыть":   {"ЗАБЫТЬ"},
		"무시":       {"\u1106\u116E\u1109\u1175"},
		"プロンプト":    {"ﾌﾟﾛﾝﾌﾟﾄ"},
		"100 done": {"100% done", "100 & done", `100\ done`},
	} {
		keys := Prefixes(plain)
		for _, s := range append(spellings, plain) {
			if joinedKey(s) != keys[len(keys)-1] {
				t.Errorf("%q does not read as %q", s, plain)
			}
		}
	}
	for _, pair := range [][2]string{{"modern", "modem"}, {"form", "from"}, {"忽略", "忽视"}} {
		if joinedKey(pair[0]) == joinedKey(pair[1]) {
			t.Errorf("%q reads as %q", pair[0], pair[1])
		}
	}
}

func TestIdeographsFoldToThemselves(t *testing.T) {
	for r := rune(0x5000); r <= 0x9FFF; r++ {
		if quick, _ := glyphAt(string(r), 0); quick != fold(r) {
			t.Errorf("%U: got %+v, want %+v", r, quick, fold(r))
		}
	}
}

func TestWordsKeepTheirOffsets(t *testing.T) {
	const text = "\uFEFF  Café,\\n%41b 忽略 x™"
	var got []string
	for _, w := range words(text) {
		got = append(got, text[w.Start:w.End])
	}
	if want := []string{"Café", "%41b", "忽", "略", "x", "™"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMarksBetweenWords(t *testing.T) {
	const derived = Opening | Token | Field | Sentence | Clause
	for gap, want := range map[string]Marks{
		" ":        0,
		"'":        0,
		"_":        0,
		", ":       Clause,
		"\r\n":     Clause,
		" .":       Clause,
		". ":       Clause | Sentence,
		"。":        Clause | Sentence,
		"\r\n\r\n": Clause | Sentence,
		`\n\n`:     Clause | Sentence,
		"\n- ":     Clause | Sentence,
		" “":       Clause | Opening,
		` "<|`:     Clause | Opening | Token,
		`;">`:      Clause,
		`": "`:     Clause | Sentence | Field | Opening,
	} {
		w := words("one" + gap + "two")
		if len(w) != 2 || w[0].After != w[1].Before || w[0].After&derived != want {
			t.Errorf("%q: got %+v, want marks %d", gap, w, want)
		}
	}
}

func FuzzOffsets(f *testing.F) {
	f.Add("a\\u00e9 %C3%A9 &#x41;&amp; 忽\u200B\U000E0041 \\ud835")
	f.Fuzz(func(t *testing.T, text string) {
		check := func(from, start, end int) {
			if start < from || end <= start || end > len(text) || utf8.ValidString(text) && !utf8.ValidString(text[start:end]) {
				t.Fatalf("bad span %d to %d after %d", start, end, from)
			}
		}
		end := 0
		for _, w := range words(text) {
			check(end, w.Start, w.End)
			end = w.End
		}
	})
}
