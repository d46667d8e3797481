// Package cachekey hashes untrusted bytes for this process's caches, several times as
// fast as SHA-256.
//
// A key is the GMAC of the bytes under a random secret. Whoever knows neither the
// secret nor any key makes two texts of n blocks collide with a chance of n in 2^128.
// Keys would give the secret away, so they must never leave the process's memory.
package cachekey

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"sync"
)

// Key stands for some bytes.
type Key [16]byte

var nonce [12]byte

// gmac is nil where it is not allowed, as with GODEBUG=fips140=only.
var gmac = sync.OnceValue(func() cipher.AEAD {
	var secret [16]byte
	rand.Read(secret[:])
	block, _ := aes.NewCipher(secret[:]) // Only the size can be wrong.
	aead, _ := cipher.NewGCM(block)
	return aead
})

// Set makes k the key of data.
func (k *Key) Set(data []byte) {
	if aead := gmac(); aead != nil {
		aead.Seal(k[:0], nonce[:], nil, data) //nolint:gosec // Nothing is encrypted, and no tag leaves the process.
		return
	}
	sum := sha256.Sum256(data)
	copy(k[:], sum[:])
}

// SetStrings makes k the key of a list of texts.
func (k *Key) SetStrings(texts ...string) {
	size := 0
	for _, text := range texts {
		size += binary.MaxVarintLen64 + len(text)
	}
	material := make([]byte, 0, size)
	for _, text := range texts {
		material = append(binary.AppendUvarint(material, uint64(len(text))), text...)
	}
	k.Set(material)
}
