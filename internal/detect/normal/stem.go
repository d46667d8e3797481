package normal

// keyBaseInverse undoes a multiplication by keyBase.
const keyBaseInverse = 0xF1DE83E19937733D

// Trim returns the key of k's word without last, its final byte. It reports
// false unless that is an ASCII letter or digit.
func (k Key) Trim(last byte) (Key, bool) {
	letter := plainLetters[last]
	return (k - Key(letter)) * keyBaseInverse, letter != 0
}
