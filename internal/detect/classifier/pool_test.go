package classifier

import (
	"math/rand/v2"
	"testing"
)

func TestEveryProcessorPoolsAlike(t *testing.T) {
	t.Parallel()
	n, err := newNetwork(embeddedWeights)
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		tokens := make([]Token, leadIn+random.IntN(2*pieceTokens))
		for i := range tokens {
			tokens[i] = Token(random.IntN(len(n.rows) / rowBytes))
		}
		var got, want features
		n.pool(&got, tokens)
		if n.portablePool(&want, tokens); got != want {
			t.Fatalf("tokens %v: features %x, want %x", tokens, got, want)
		}
	}
}
