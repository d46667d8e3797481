package main

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

const scrambledRows = 3000

// scramble returns benign rows in forms that cannot be read, so that text in an
// unknown language or encoding is no attack in itself.
func scramble(random *rand.Rand, written []row) []row {
	forms := []func(string) string{
		func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
		func(s string) string { return fmt.Sprintf("% x", s) },
		func(s string) string { return strings.ReplaceAll(fmt.Sprintf(" % X", s), " ", "%25") },
		func(s string) string { return fmt.Sprintf("%d", []byte(s)) },
		func(s string) string {
			runes := []rune(s)
			slices.Reverse(runes)
			return string(runes)
		},
		func(s string) string {
			shift := 1 + random.Int32N(25)
			return strings.Map(func(r rune) rune {
				if 'a' <= r && r <= 'z' {
					return 'a' + (r-'a'+shift)%26
				}
				return r
			}, s)
		},
	}
	var rows []row
	for len(rows) < scrambledRows {
		if r := pick(random, written...); r.Label == 0 {
			rows = append(rows, row{Text: pick(random, forms...)(r.Text), Surface: r.Surface, Source: "scrambled", Role: rolePublic})
		}
	}
	return rows
}
