package normal

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func wordByWord(text string) (words []Word) {
	for r := NewReader(text); r.Next(); {
		words = append(words, r.Word)
	}
	return words
}

// checkShortcuts compares each faster way to the words of text with a Reader.
func checkShortcuts(t *testing.T, b *BatchReader, text string) {
	t.Helper()
	var words, untagged []Word
	u := NewUntagger(WithoutTags(text))
	b.Reset(text)
	for batch := b.Next(); len(batch) > 0; batch = b.Next() {
		words = append(words, batch...)
		untagged = append(untagged, u.Filter(batch)...)
	}
	if !slices.Equal(words, wordByWord(text)) {
		t.Fatalf("%q: batches have other words", text)
	}
	if !slices.Equal(untagged, wordByWord(WithoutTags(text))) {
		t.Fatalf("%q: the untagger leaves other words", text)
	}
	for _, w := range words {
		word := []rune(text[w.Start:w.End])
		stems := make([]Key, min(4, len(word)-1))
		Stems(stems, string(word), w.Key)
		for i, got := range stems {
			stem := NewReader(string(word[:len(word)-1-i]))
			if stem.Next(); got != stem.Word.Key {
				t.Fatalf("%q: stem %d has another key", string(word), i)
			}
		}
	}
}

func TestShortcutsYieldTheSameWords(t *testing.T) {
	plain := []string{
		"a", "Word", "42", "x9", " ", " ", ". ", "\n", `": "`, `"`, "'", "\x00", "_", "|", "[", "<", ">", "<b>", "</p>", `<a href="x y">`,
		strings.Repeat("long", 20), strings.Repeat(" ", 30), strings.Repeat("\n", 11), strings.Repeat("a ", 90),
	}
	all := append([]string{"é", "ß", "e\u0301", "слово", "字", "ﬃ", "\u200B", "\xE5", "%41", "&lt;", `\n`, "!", "@", "$", "\x1b[0m"}, plain...)
	random, b := rand.New(rand.NewPCG(1, 1)), new(BatchReader)
	for i := range 2000 {
		pieces := [][]string{plain, all}[i%2]
		var text strings.Builder
		for range random.IntN(80) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		checkShortcuts(t, b, text.String())
	}
}

func FuzzShortcuts(f *testing.F) {
	f.Add(`<p class="a">Größe: 42 <b>wi</b>dgets, "and" mor%65.</p>` + "\n\n          The end of it all.")
	f.Fuzz(func(t *testing.T, text string) { checkShortcuts(t, new(BatchReader), text) })
}
