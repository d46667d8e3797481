package secret

import (
	"encoding/base64"
	"slices"
	"strings"
)

var (
	// placeholders are too long to turn up in a random key.
	placeholders = newWordList("example", "xxxxxx", "placeholder", "redacted", "changeme", "abcdefghijklmnopqrstuvwxyz")
	// standIns mark a value that is to be replaced, where no prefix vouches for it.
	standIns = newWordList("your", "xxxx", "***", "...", "dummy", "sample", "insert", "replace", "change_me", "change-me",
		"${", "#{", "{{", "://")
	// sequences are what people type for a made-up key.
	sequences = newWordList("1234567", "abcdefg", "abc123", "123abc", "a1b2c3")
	selfNames = newWordList("pass", "pwd", "secret", "token", "key", "p@ssword")
	// stockPasswords are what manuals and code print, with or without a number.
	stockPasswords = []string{
		"", "pw", "pwd", "pass", "passwd", "password", "mypass", "mypassword", "newpassword", "oldpassword",
		"secret", "mysecret", "token", "key", "test", "foo", "bar", "user", "guest", "admin", "root", "postgres",
		"sha", "base", "utf", "uint", "int", "argon", "pbkdf",
	}
)

// plausibleKey judges a value that a vendor's prefix or name vouches for. It
// rejects only what a random key would almost never be.
func plausibleKey(value string) bool {
	var t texture
	t.measure(value)
	return t.smooth <= 2*t.rough+2 && !t.monotonous && !placeholders.in(value)
}

// randomValue judges a value that has to look random by itself.
func randomValue(value string) bool {
	var t texture
	t.measure(value)
	if t.rough < 5 || 3*t.rough <= 2*t.smooth || t.monotonous || isUUID(value) {
		return false
	}
	isName := !t.has(digits) && (len(value) < 20 || !t.random(0))
	isWallet := len(value) == 42 && strings.HasPrefix(value, "0x")
	isJWTHeader := len(value) <= 40 && strings.HasPrefix(value, "eyJ")
	return !isName && !isWallet && !isJWTHeader && !madeUp(value) && !sequences.in(value)
}

// randomOrUUID is for places where even a UUID is a credential.
func randomOrUUID(value string) bool {
	if isUUID(value) {
		isStock := strings.HasPrefix(value, "123e4567") || strings.HasPrefix(value, "550e8400") || sequences.in(value)
		return !isStock && plausibleKey(value)
	}
	return randomValue(value)
}

func isUUID(value string) bool {
	return len(value) == 36 && value[8] == '-' && value[13] == '-' && value[18] == '-' && value[23] == '-'
}

func madeUp(value string) bool { return placeholders.in(value) || standIns.in(value) }

// chosenPassword judges a value that can be nothing but a password.
func chosenPassword(value string) bool {
	var t texture
	t.measure(value)
	return isPassword(value, &t)
}

// quotedPassword judges a string that might also be a label, a type or a message.
func quotedPassword(value string) bool {
	var t texture
	t.measure(value)
	return (t.has(digits+"!@#$%^&") || t.random(6)) && t.has(letters) && isPassword(value, &t)
}

// barePassword judges a value that might also be an expression or a word.
func barePassword(value string) bool {
	var t texture
	t.measure(value)
	hasSymbol := t.has("@#$%^") || strings.Contains(strings.TrimRight(value, "!"), "!")
	if isCode := t.has("([{") || t.has(".=:") && !hasSymbol; isCode && (t.rough < 7 || t.rough <= t.smooth) {
		return false
	}
	return (hasSymbol || t.has(digits) || t.random(6)) && t.has(letters) && isPassword(value, &t)
}

// isPassword rules out variables, templates, paths and the passwords of manuals.
func isPassword(value string, t *texture) bool {
	if len(value) < 4 || t.monotonous {
		return false
	}
	isReference := strings.IndexByte("{[<(%/,;)", value[0]) >= 0 || value[0] == '$' && value[1] == '(' ||
		(value[0] == '$' || value[0] == '@') && (t.smooth >= t.rough || !t.has(digits))
	namesItself := t.rough < 4 && !t.has(digits) && selfNames.in(value)
	stem := value
	for stem != "" && strings.IndexByte(digits+"_-", stem[len(stem)-1]) >= 0 {
		stem = stem[:len(stem)-1]
	}
	isStock := slices.ContainsFunc(stockPasswords, func(stock string) bool {
		return len(stock) == len(stem) && strings.EqualFold(stock, stem)
	})
	return !isReference && !namesItself && !isStock && !madeUp(value)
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
