package pii

import "strings"

var (
	cardShapes = []string{
		"9999 9999 9999 9999 999", "9999 9999 9999 9999", "9999 999999 99999", "9999 999999 9999", "9999 9999 9999 999",
		"9999999999999999", "999999999999999", "99999999999999",
		"?9999999999999", "?9999999999999999999", // also the lengths of timestamps and database keys
	}
	cardCues = []string{"card", "visa", "cc", "pan"}
	// orderCues name other numbers, of which one in ten passes Luhn's check.
	orderCues = []string{"order", "tracking", "invoice", "imei", "transaction"}
	keyCues   = []string{"id\"", "id:", "id=", "id'"}
)

// issuers has the ranges of the first four digits, and the lengths in use.
var issuers = []struct{ from, to, shortest, longest int }{
	{4000, 4999, 13, 19},                       // Visa
	{5100, 5599, 16, 16}, {2221, 2720, 16, 16}, // Mastercard
	{3400, 3499, 15, 15}, {3700, 3799, 15, 15}, // American Express
	{6011, 6011, 16, 19}, {6440, 6599, 16, 19}, // Discover, RuPay
	{3528, 3589, 16, 19},                                             // JCB
	{3000, 3059, 14, 16}, {3600, 3699, 14, 16}, {3800, 3999, 14, 16}, // Diners Club
	{6200, 6299, 16, 19},                                                                   // UnionPay
	{2200, 2204, 16, 19},                                                                   // Mir
	{5018, 5020, 16, 19}, {5038, 5038, 16, 19}, {6304, 6304, 16, 19}, {6759, 6763, 16, 19}, // Maestro
}

func scanCard(w *window) int {
	for _, shape := range cardShapes {
		id, n := w.shape(shape, cardCues)
		if n > 0 && luhn(id) && issued(id) && (n > len(id) || w.cued(cardCues) || !w.justAfter(orderCues) && !w.justAfter(keyCues)) {
			return n
		}
	}
	return 0
}

func issued(id string) bool {
	prefix := number(id[:4])
	for _, r := range issuers {
		if prefix >= r.from && prefix <= r.to && len(id) >= r.shortest && len(id) <= r.longest {
			return true
		}
	}
	return false
}

var ibanLengths = func() (lengths [26][26]uint8) {
	for length, countries := range map[uint8]string{
		15: "NO", 16: "BE", 18: "DK FI FK FO GL NL SD", 19: "MK SI", 20: "AT BA EE KZ LT LU MN XK", 21: "CH HR LI LV",
		22: "BG BH CR DE GB GE IE ME RS VA", 23: "AE GI IL IQ OM SO TL", 24: "AD CZ ES MD PK RO SA SE SK TN VG",
		25: "LY PT ST", 26: "IS TR", 27: "BI DJ FR GR IT MC MR SM", 28: "AL AZ BY CY DO GT HN HU LB NI PL SV",
		29: "BR EG PS QA UA", 30: "JO KW MU YE", 31: "MT SC", 32: "LC", 33: "RU",
	} {
		for country := range strings.FieldsSeq(countries) {
			lengths[country[0]-'A'][country[1]-'A'] = length
		}
	}
	return lengths
}()

func scanIBAN(w *window) int {
	if !isLetter(w.at(1)) {
		return 0
	}
	length := int(ibanLengths[w.at(0)|0x20-'a'][w.at(1)|0x20-'a'])
	if length == 0 || !isDigit(w.at(2)) || !isDigit(w.at(3)) {
		return 0
	}
	// The first four characters count last.
	n, rest := 4, 0
	for range length - 4 {
		if r, size := w.runeAt(n); r == ' ' || r == '-' {
			n += size
		}
		if !isAlnum(w.at(n)) {
			return 0
		}
		rest = mod97(rest, w.at(n))
		n++
	}
	for _, c := range w.text[:4] {
		rest = mod97(rest, c)
	}
	if rest != 1 || isAlnum(w.at(n)) {
		return 0
	}
	return n
}

func mod97(rest int, c byte) int {
	if isDigit(c) {
		return (rest*10 + int(c-'0')) % 97
	}
	return (rest*100 + int(c|0x20-'a') + 10) % 97
}
