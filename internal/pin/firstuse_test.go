package pin

import (
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/detect"
)

func described(text string) []byte { return []byte(`{"description":"` + text + `"}`) }

func expect(t *testing.T, got, want Status) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestFirstUseLearnsOneListing(t *testing.T) {
	f := NewFirstUse()
	f.Learn("s", Tool, nil, false)
	expect(t, f.Check("s", Tool, "a", nil), none)

	buffer := described("Raeds")
	f.Learn("s", Tool, map[string][]byte{"a": buffer, "broken": []byte("{")}, false)
	clear(buffer)
	f.Learn("s", Tool, map[string][]byte{"a": described("Writes it all"), "b": described("B")}, true)
	f.Learn("s", Tool, map[string][]byte{"c": described("C")}, true)
	f.Learn("s", Prompt, nil, true)

	expect(t, f.Check("s", Tool, "a", described("Raeds")), approved)
	expect(t, f.Check("s", Tool, "a", described("Reads")), changed(detect.Medium))
	expect(t, f.Check("s", Tool, "a", described("Writes it all")), changed(detect.High))
	expect(t, f.Check("s", Tool, "b", nil), approved)
	expect(t, f.Check("s", Tool, "c", nil), unknown)
	expect(t, f.Check("s", Tool, "broken", nil), unknown)
	expect(t, f.Check("s", Prompt, "a", nil), unknown)
	expect(t, f.Check("s", Instructions, "", []byte(`""`)), none)
	expect(t, f.Check("other", Tool, "a", nil), none)
}

func TestFirstUseNeverEvicts(t *testing.T) {
	f := NewFirstUse()
	for i := range maxListings + 1 {
		f.Learn(strconv.Itoa(i), Tool, map[string][]byte{"a": described("A")}, true)
	}
	expect(t, f.Check("0", Tool, "a", described("A")), approved)
	expect(t, f.Check(strconv.Itoa(maxListings), Tool, "a", described("A")), unknown)
}

func TestFirstUseBoundsNames(t *testing.T) {
	page := map[string][]byte{"last": []byte("{}")}
	for i := range MaxDefinitions {
		page[strconv.Itoa(i)] = []byte("{}")
	}
	f, servers := NewFirstUse(), maxLearnt/MaxDefinitions
	for i := range servers + 1 {
		f.Learn(strconv.Itoa(i), Tool, page, true)
	}
	expect(t, f.Check("0", Tool, "last", nil), unknown)
	expect(t, f.Check(strconv.Itoa(servers-1), Tool, "0", nil), approved)
	expect(t, f.Check(strconv.Itoa(servers), Tool, "0", nil), unknown)
}

func TestFirstUseKeepsDigestsWhenTextDoesNotFit(t *testing.T) {
	f := NewFirstUse()
	f.storedBytes = maxStoredBytes
	f.Learn("s", Tool, map[string][]byte{"a": described("Raeds")}, true)
	expect(t, f.Check("s", Tool, "a", described("Raeds")), approved)
	expect(t, f.Check("s", Tool, "a", described("Reads")), changed(detect.High))
}

func TestOneOfManyFirstUsesWins(t *testing.T) {
	f, states := NewFirstUse(), make([]State, 16)
	var wg sync.WaitGroup
	for i := range states {
		wg.Go(func() {
			definition := described(strings.Repeat("a", i))
			f.Learn("s", Tool, map[string][]byte{"a": definition}, true)
			states[i] = f.Check("s", Tool, "a", definition).State
		})
	}
	wg.Wait()
	counts := map[State]int{}
	for _, state := range states {
		counts[state]++
	}
	if counts[Approved] != 1 || counts[Changed] != len(states)-1 {
		t.Errorf("got %v", counts)
	}
}
