package normal

// Key is a hash of folded letters. Spellings that a reader takes for the same
// word share a key; that includes i, l and 1, which pass for one another.
type Key uint64

const keyBase = 0x9E3779B97F4A7C15

// MaxJoin is the greatest length of a word that [Key.Join] takes, in letters.
const MaxJoin = 63

var keyPowers = func() (powers [stretchBytes]Key) {
	powers[0] = 1
	for i := range len(powers) - 1 {
		powers[i+1] = powers[i] * keyBase
	}
	return powers
}()

// Join returns the key of k's letters followed by those of next, a word of the
// given length.
func (k Key) Join(next Key, letters int) Key {
	return k*keyPowers[letters&MaxJoin] + next
}

// Prefixes returns the key of the first letter of phrase, of its first two
// letters, and so on. The last is the key of the whole, less its separators.
func Prefixes(phrase string) []Key {
	var keys []Key
	var key Key
	for _, r := range phrase {
		for _, letter := range foldedLetters(r) {
			key = key*keyBase + Key(letter)
			keys = append(keys, key)
		}
	}
	return keys
}
