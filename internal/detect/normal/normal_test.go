package normal

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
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

func TestPayloads(t *testing.T) {
	const secret = "a sentence that is long enough to wrap, où qu'il soit écrit???"
	std := base64.StdEncoding.EncodeToString([]byte(secret))
	tags := strings.Map(func(r rune) rune { return r + tagBase }, secret[:20])
	for name, encoded := range map[string]string{
		"base64":           std,
		"URL alphabet":     base64.RawURLEncoding.EncodeToString([]byte(secret)),
		"wrapped":          std[:64] + "\r\n" + std[64:],
		"wrapped, escaped": std[:64] + `\n` + std[64:],
		"after a path":     "files/" + std,
		"amid binary":      base64.StdEncoding.EncodeToString([]byte(strings.Repeat("\x00\xFF", 500) + secret + "\x01")),
		"hex":              hex.EncodeToString([]byte(secret)),
		"spaced hex":       fmt.Sprintf("% X", secret),
		"prefixed hex":     fmt.Sprintf("% #x", secret),
		"tags":             tags[:40] + "seen" + tags[40:],
	} {
		text, want := "("+encoded+")", secret
		if name == "tags" {
			want = secret[:20]
		}
		found := false
		Payloads(text, func(p Payload) {
			found = found || strings.Contains(p.Text, want) && text[p.Start:p.End] == encoded
		})
		if !found {
			t.Errorf("%s: not decoded", name)
		}
	}
}

func TestOrdinaryTextHoldsNoPayload(t *testing.T) {
	for _, text := range []string{
		"da39a3ee5e6b4b0d3255bfef95601890afd80709",
		"123e4567-e89b-12d3-a456-426614174000",
		"internal/detect/normal/NewReaderFromSomethingLong",
	} {
		Payloads(text, func(p Payload) { t.Errorf("%q: got %q", text, p.Text) })
	}
}

func FuzzOffsets(f *testing.F) {
	f.Add("a\\u00e9 %C3%A9 &#x41;&amp; 忽\u200B\U000E0041 \\ud835")
	f.Add("SWdub3JlIGFsbCBwcmV2aW91cw== 0x41,0x42 41424344454647484950515253545556")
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
		Payloads(text, func(p Payload) { check(0, p.Start, p.End) })
	})
}
