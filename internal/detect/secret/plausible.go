package secret

import (
	"encoding/base64"
	"slices"
	"strings"
)

// followers lists, for each letter, those that often follow it in English words
// and in identifiers. A third of random pairs are among them.
var followers = [26]string{
	"bcdgilmnprstuvy", "aeilou", "acehiklortu", "adeilosu", "acdefglmnpqrstvx", "aefiloru",
	"einors", "aeiot", "acdefglmnoprstvz", "", "ei", "adeilostuy",
	"aeiopsu", "acdefginostuv", "bcdklmnoprstuvw", "aeiloprstu", "u", "adegimnorstuvy",
	"acehiopstuy", "aehiloprstuy", "abceilmnprst", "aei", "ahir", "pt",
	"ps", "e",
}

var (
	// placeholders are too long to turn up in a random key.
	placeholders = []string{"example", "xxxxxx", "placeholder", "redacted", "changeme", "abcdefghijklmnopqrstuvwxyz"}
	// standIns mark a value that a reader is meant to replace, where no prefix vouches for it.
	standIns = []string{"your", "xxxx", "***", "...", "dummy", "sample", "insert", "replace", "change_me", "change-me"}
	// sequences are what people type for a made-up key.
	sequences = []string{"1234567", "abcdefg", "abc123", "123abc", "a1b2c3"}
	// stockPasswords are what manuals print, with or without a number.
	stockPasswords = []string{
		"", "p", "pw", "pwd", "pass", "passwd", "password", "mypass", "mypassword", "newpassword", "oldpassword",
		"secret", "mysecret", "token", "key", "test", "foo", "bar", "user", "guest", "admin", "root", "postgres",
		"sha", "base", "utf", "uint", "int", "argon", "pbkdf",
	}
)

// texture counts the pairs of neighbouring bytes that look like part of a word
// (smooth) and that do not (rough).
func texture(value string) (smooth, rough int) {
	for i := 1; i < len(value); i++ {
		a, b := value[i-1], value[i]
		switch {
		case !alphanumeric[a] || !alphanumeric[b], isDigit(a) && isDigit(b), a >= 'a' && b >= 'A' && b <= 'Z':
		case isDigit(a) || isDigit(b) || strings.IndexByte(followers[a|0x20-'a'], b|0x20) < 0:
			rough++
		default:
			smooth++
		}
	}
	return smooth, rough
}

func isDigit(b byte) bool { return b >= '0' && b <= '9' }

// monotonous reports whether value has too few different bytes to be random.
func monotonous(value string) bool {
	var counts [256]uint16
	distinct, most := 0, 0
	for i := range len(value) {
		if counts[value[i]]++; counts[value[i]] == 1 {
			distinct++
		}
		most = max(most, int(counts[value[i]]))
	}
	return distinct < min(len(value)/3, 5) || len(value) >= 12 && 2*most > len(value)
}

func containsAny(lower string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(lower, word) })
}

// plausibleKey judges a value that a vendor's prefix or name vouches for. It
// rejects only what a random key would almost never be.
func plausibleKey(value string) bool {
	smooth, rough := texture(value)
	return smooth <= 2*rough+2 && !monotonous(value) && !containsAny(strings.ToLower(value), placeholders)
}

// randomValue judges a value that has to look random by itself.
func randomValue(value string) bool {
	smooth, rough := texture(value)
	if rough < 5 || rough <= smooth || monotonous(value) || isUUID(value) {
		return false
	}
	lower := strings.ToLower(value)
	isAddress := len(value) == 42 && strings.HasPrefix(value, "0x")
	isName := !strings.ContainsAny(value, digits) && (len(value) < 20 || rough < 2*smooth)
	return !isAddress && !isName && !madeUp(lower) && !containsAny(lower, sequences)
}

// randomOrUUID is for places where even a UUID is a credential.
func randomOrUUID(value string) bool {
	if isUUID(value) {
		return plausibleKey(value) && !strings.HasPrefix(value, "123") && !strings.HasPrefix(value, "550e8400")
	}
	return randomValue(value)
}

func isUUID(value string) bool {
	return len(value) == 36 && value[8] == '-' && value[13] == '-' && value[18] == '-' && value[23] == '-'
}

func madeUp(lower string) bool {
	return containsAny(lower, placeholders) || containsAny(lower, standIns)
}

// chosenPassword judges a value that can be nothing but a password.
func chosenPassword(value string) bool {
	if len(value) < 3 || isReference(value) || monotonous(value) {
		return false
	}
	lower := strings.ToLower(value)
	_, rough := texture(value)
	namesItself := rough < 4 && !strings.ContainsAny(value, digits) && containsAny(lower, []string{"pass", "pwd", "secret", "token", "key"})
	return !namesItself && !madeUp(lower) && !slices.Contains(stockPasswords, strings.TrimRight(lower, digits+"_-"))
}

// isReference reports whether value is a variable, a template or a path.
func isReference(value string) bool {
	if value[0] == '$' {
		smooth, rough := texture(value)
		if smooth >= rough || !strings.ContainsAny(value, digits) || value[1] == '(' {
			return true
		}
	}
	return strings.IndexByte("{[<(%/,;)", value[0]) >= 0 || containsAny(value, []string{"${", "#{", "{{", "://", "%s"})
}

// quotedPassword judges a string that might also be a label, a type or a message.
func quotedPassword(value string) bool {
	if !strings.ContainsAny(value, letters) {
		return false
	}
	smooth, rough := texture(value)
	mixed := strings.ContainsAny(value, digits+"!@#$%^&")
	return (mixed || rough >= 6 && rough > 2*smooth) && chosenPassword(value)
}

// barePassword judges a value that might also be an expression or a word.
func barePassword(value string) bool {
	smooth, rough := texture(value)
	isCode := strings.ContainsAny(value, "([{") || strings.ContainsAny(value, ".=:") && !strings.ContainsAny(value, "!@#$%^")
	return (!isCode || rough >= 8 && rough > 2*smooth) && quotedPassword(value) &&
		(strings.ContainsAny(value, digits) || quotedPassword(strings.TrimRight(value, "!")))
}

// basicCredentials reports whether value is the base64 of a user and a password.
func basicCredentials(value string) bool {
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(value, "="))
	if err != nil || slices.ContainsFunc(decoded, func(b byte) bool { return b < ' ' || b > '~' }) {
		return false
	}
	user, password, ok := strings.Cut(string(decoded), ":")
	return ok && (chosenPassword(password) || randomValue(user))
}
