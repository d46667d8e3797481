package main

import "testing"

func TestOnlyASmallHeapGetsMoreHeadroom(t *testing.T) {
	for live, want := range map[uint64]int{0: 600, 16 << 20: 300, 17 << 20: 275, 48 << 20: 100, 1 << 30: 100} {
		if got := gcPercent(live); got != want {
			t.Errorf("%d bytes: got %d%%, want %d%%", live, got, want)
		}
	}
}

func TestMemoryIsReturnedOnceAfterEachBurst(t *testing.T) {
	var watch restWatch
	var allocated uint64
	for i, look := range []struct {
		kib  uint64
		want bool
	}{{0, false}, {100_000, false}, {5000, false}, {200, true}, {200, false}, {3000, false}, {0, false}, {6000, false}, {0, true}} {
		allocated += look.kib << 10
		if got := watch.shouldReturn(allocated); got != look.want {
			t.Errorf("look %d: got %t", i, got)
		}
	}
}
