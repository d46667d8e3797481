package pii

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// weighted returns the sum of the first digits of id, each times its weight.
func weighted(id string, weights ...int) (sum int) {
	for i, weight := range weights {
		sum += weight * int(id[i]-'0')
	}
	return sum
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func luhn(digits string) bool {
	sum := 0
	for i := range len(digits) {
		d := int(digits[len(digits)-1-i]-'0') << (i % 2)
		sum += d/10 + d%10
	}
	return sum%10 == 0
}

func isDate(month, day int) bool { return month >= 1 && month <= 12 && day >= 1 && day <= 31 }

func validSSN(id string) bool {
	return id[:3] != "000" && id[:3] != "666" && id[0] != '9' && id[3:5] != "00" && id[5:] != "0000"
}

func validTFN(id string) bool { return weighted(id, 1, 4, 3, 7, 5, 8, 6, 9, 10)%11 == 0 }
func validSIN(id string) bool { return luhn(id) }
func validBSN(id string) bool { return weighted(id, 9, 8, 7, 6, 5, 4, 3, 2, -1)%11 == 0 }
func validNHS(id string) bool { return weighted(id, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1)%11 == 0 }

func validCPF(id string) bool {
	return strings.Trim(id, id[:1]) != "" &&
		weighted(id, 10, 9, 8, 7, 6, 5, 4, 3, 2)*10%11%10 == number(id[9:10]) &&
		weighted(id, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2)*10%11%10 == number(id[10:])
}

func validResidentID(id string) bool {
	born, err := time.Parse("20060102", id[6:14])
	return err == nil && born.Year() >= 1900 && born.Year() < 2100 &&
		"10X98765432"[weighted(id, 7, 9, 10, 5, 8, 4, 2, 1, 6, 3, 7, 9, 10, 5, 8, 4, 2)%11] == id[17]
}

// validDNI also takes a foreigner's NIE, whose X, Y or Z stands for 0, 1 or 2.
func validDNI(id string) bool {
	first := strings.IndexByte("0123456789XYZ", id[0])
	return first >= 0 && "TRWAGMYFPDXBNJZSQVHLCKE"[(first%10*1e7+number(id[1:8]))%23] == id[8]
}

var corsica = strings.NewReplacer("2A", "19", "2B", "18")

func validNIR(id string) bool {
	n, err := strconv.ParseInt(corsica.Replace(id[:13]), 10, 64)
	return err == nil && int(97-n%97) == number(id[13:])
}

// validAadhaar applies Verhoeff's check, a product in the dihedral group D5.
func validAadhaar(id string) bool {
	product := 0
	for i := range len(id) {
		d := int(id[len(id)-1-i] - '0')
		for range i % 8 {
			d = int("1576283094"[d] - '0')
		}
		turn := product + d
		if product >= 5 {
			turn = product - d + 10
		}
		product = turn%5 + 5*(product/5^d/5)
	}
	return product == 0 && id[0] >= '2'
}

func validFiscalCode(id string) bool {
	sum := 0
	for i, c := range []byte(id[:15]) {
		if isDigit(c) {
			c += 'A' - '0'
		}
		if i%2 == 0 {
			c = "BAFHJNPRTVCESULDGIMOQKWZYX"[c-'A']
		}
		sum += int(c - 'A')
	}
	return byte('A'+sum%26) == id[15]
}

func validPESEL(id string) bool {
	return isDate(number(id[2:4])%20, number(id[4:6])) && weighted(id, 1, 3, 7, 9, 1, 3, 7, 9, 1, 3, 1)%10 == 0
}

// validPersonnummer also takes a coordination number, whose day has 60 added.
func validPersonnummer(id string) bool {
	id = id[len(id)-10:]
	return isDate(number(id[2:4]), number(id[4:6])%60) && luhn(id)
}

// validNINO checks the letters, as the number has no checksum.
func validNINO(id string) bool {
	return !strings.ContainsAny(id[:2], "DFIQUV") && id[1] != 'O' && id[8] <= 'D' &&
		!slices.Contains([]string{"BG", "GB", "KN", "NK", "NT", "TN", "ZZ"}, id[:2])
}
