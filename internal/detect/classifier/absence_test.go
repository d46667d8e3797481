package classifier

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/detect/normal"
)

func TestAbsenceRulesOutOnlyWhatTheLexiconLacks(t *testing.T) {
	const strangers = 100_000
	lexicon, random := model(t).lexicon, rand.New(rand.NewPCG(1, 1))
	var keys []normal.Key
	for word := range strings.FieldsSeq(readAll(t, "../../../training/lexicon/classes.txt")) {
		keys = append(keys, normal.Prefixes(word)...)
	}
	a := newAbsence(lexicon)
	for _, key := range keys {
		if a.lacks(key) && lexicon.find(key) != padding {
			t.Fatalf("key %#x is ruled out, and has a class", key)
		}
	}
	ruledOut := 0
	for range strangers {
		if a.lacks(normal.Key(random.Uint64())) {
			ruledOut++
		}
	}
	if ruledOut < strangers*8/10 {
		t.Errorf("ruled out %d of %d random keys", ruledOut, strangers)
	}
}
