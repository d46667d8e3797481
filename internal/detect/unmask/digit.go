package unmask

// NoDigit is the value of a byte that is not in an alphabet.
const NoDigit = 0xFF

var (
	base64Digits = digits(
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_")
	hexDigits = digits("0123456789abcdef", "0123456789ABCDEF")
)

func digits(alphabets ...string) (t [256]byte) {
	for c := range t {
		t[c] = NoDigit
	}
	for _, alphabet := range alphabets {
		for value, c := range []byte(alphabet) {
			t[c] = byte(value)
		}
	}
	return t
}

// Base64 returns the value of c in either base64 alphabet, or [NoDigit].
func Base64(c byte) byte { return base64Digits[c] }

// Hex returns the value of the hex digit c, or [NoDigit].
func Hex(c byte) byte { return hexDigits[c] }
