package quarantine

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"io"
	"regexp"
	"strings"
)

const (
	sealPrefix = "shieldmesh-sealed-"
	nonceBytes = 12
)

var sealPattern = regexp.MustCompile(sealPrefix + `[A-Za-z0-9_-]+`)

// Key is a namespace's secret. It keeps tenants apart in a [Store], names references,
// and seals extractions. Replicas that share it read each other's seals.
type Key []byte

type digest [sha256.Size]byte

func (k Key) sum(purpose string, texts ...string) digest {
	// Under the key itself, a canary would be the hash of a text of the client's choice.
	derived := sha256.Sum256(append([]byte("shieldmesh quarantine v1 "+purpose+" "), k...))
	mac := hmac.New(sha256.New, derived[:])
	for _, text := range texts {
		mac.Write(binary.BigEndian.AppendUint64(nil, uint64(len(text))))
		io.WriteString(mac, text) //nolint:errcheck // A hash does not fail.
	}
	return digest(mac.Sum(nil))
}

// reference returns the same stand-in for the same text, and tells nothing of it.
func (k Key) reference(text string) string {
	sum := k.sum("reference", text)
	return referencePrefix + hex.EncodeToString(sum[:referenceDigits/2]) + referenceSuffix
}

func (k Key) cipher() cipher.AEAD {
	secret := k.sum("seal")
	block, _ := aes.NewCipher(secret[:]) // The sizes are right.
	aead, _ := cipher.NewGCM(block)
	return aead
}

// Seal returns the text of e with one more member, which holds all of e, encrypted.
// An agent carries that from an MCP result to an LLM request, through any replica.
// The same extraction gives the same bytes.
func (k Key) Seal(e *Extraction) string {
	if e.Text == Failed {
		return Failed
	}
	plain, _ := json.Marshal(e) // It holds only strings.
	nonce := k.sum("nonce", string(plain))
	sealed := k.cipher().Seal(nonce[:nonceBytes:nonceBytes], nonce[:nonceBytes], plain, nil)
	return strings.TrimSuffix(e.Text, "}") + `,"seal":"` + sealPrefix + base64.RawURLEncoding.EncodeToString(sealed) + `"}`
}

// Unseal returns the distinct extractions whose seals are in text, however a client
// has wrapped them. Forged ones are passed over.
func (k Key) Unseal(text string) (opened []*Extraction) {
	seen := map[string]bool{}
	for _, seal := range sealPattern.FindAllString(text, -1) {
		if seen[seal] {
			continue
		}
		seen[seal] = true
		if e := k.open(seal); e != nil {
			opened = append(opened, e)
		}
	}
	return opened
}

func (k Key) open(seal string) *Extraction {
	const tagBytes = 16
	sealed, err := base64.RawURLEncoding.DecodeString(seal[len(sealPrefix):])
	if err != nil || len(sealed) < nonceBytes+tagBytes {
		return nil
	}
	e := new(Extraction)
	if plain, err := k.cipher().Open(nil, sealed[:nonceBytes], sealed[nonceBytes:], nil); err != nil || json.Unmarshal(plain, e) != nil {
		return nil
	}
	return e
}
