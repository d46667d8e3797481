package harden_test

import (
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/harden"
)

func TestStripUndoesOnlyTheLastAddition(t *testing.T) {
	addition := (&harden.Addition{Rules: []string{" Be kind.\n"}, Canaries: []string{"token-1"}, Spotlight: true}).Text()
	for _, want := range []string{"\n- Be kind.\n", "token-1", "tool-data"} {
		if !strings.Contains(addition, want) {
			t.Errorf("%q is missing from %s", want, addition)
		}
	}
	for _, prompt := range []string{"", "Be brief.\n\n", "Quoted:" + addition + " and more", "ends in </security-rules>"} {
		if plain, hardened := harden.Strip(prompt), harden.Strip(prompt+addition); plain != len(prompt) || hardened != len(prompt) {
			t.Errorf("%q: lengths %d and %d, want %d", prompt, plain, hardened, len(prompt))
		}
	}
}

// Replicas of two versions must agree, so the tokens are pinned to published vectors.
func TestTokensAreStable(t *testing.T) {
	if got := harden.Canary([]byte("Jefe"), []byte("what do ya want for nothing?")); got != "SMC-5bdcc146bf60754e6a04" {
		t.Errorf("canary %s is not the HMAC of RFC 4231", got)
	}
	if got := harden.Marker([]byte("abc")); got != "tool-data-ba7816bf8f01cfea" {
		t.Errorf("marker %s is not the SHA-256 of FIPS 180", got)
	}
}
