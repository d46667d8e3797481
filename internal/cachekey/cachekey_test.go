package cachekey_test

import (
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/cachekey"
)

func TestEveryByteAndTheLengthCount(t *testing.T) {
	seen := map[cachekey.Key]bool{}
	add := func(data []byte) {
		var key, again cachekey.Key
		key.Set(data)
		again.Set(data)
		if seen[key] || key != again {
			t.Fatalf("the key of %x is not its own", data)
		}
		seen[key] = true
	}
	for length := range 300 {
		data := make([]byte, length)
		add(data)
		for i := range data {
			data[i] = 1
			add(data)
			data[i] = 0
		}
	}
}
