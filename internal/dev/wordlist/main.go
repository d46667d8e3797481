// Wordlist prints the common words of labelled rows, for package normal:
//
//	go run ./internal/dev/wordlist training/data/*.jsonl >internal/detect/normal/words.new
//	mv internal/detect/normal/words.new internal/detect/normal/words.txt
//
// Scripts without spaces give pairs of characters in place of words.
package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/shieldmesh/shieldmesh/internal/detect/normal"
)

const (
	// minRows is how many rows must have a word. It leaves out names and slips.
	minRows = 2
	// maxWords keeps the tables in the processor's cache.
	maxWords = 15000
)

func main() {
	if err := run(os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "wordlist:", err)
		os.Exit(1)
	}
}

func run(files []string, out io.Writer) error {
	rows := map[string]int{}
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		for line := range bytes.Lines(content) {
			var row struct{ Text string }
			if err := json.Unmarshal(line, &row); err != nil {
				return fmt.Errorf("%s: %w", file, err)
			}
			for word := range wordsOf(row.Text) {
				rows[word]++
			}
		}
	}
	maps.DeleteFunc(rows, func(_ string, n int) bool { return n < minRows })
	words := slices.SortedFunc(maps.Keys(rows), func(a, b string) int { return cmp.Or(rows[b]-rows[a], strings.Compare(a, b)) })
	_, err := fmt.Fprintln(out, strings.Join(words[:min(len(words), maxWords)], "\n"))
	return err
}

func wordsOf(text string) map[string]bool {
	words := map[string]bool{}
	previous := ""
	for r := normal.NewReader(text); r.Next(); {
		w := &r.Word
		word := strings.ToLower(text[w.Start:w.End])
		switch {
		case strings.ContainsFunc(word, func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Mark) }):
			word = ""
		case !w.Solo:
			if w.Letters > 1 || word == "a" || word == "i" {
				words[word] = true
			}
			word = ""
		case previous != "" && w.Before&^normal.Space == 0:
			words[previous+word] = true
		}
		previous = word
	}
	return words
}
