package certs

import (
	"testing"
	"time"
)

func TestReplicasWithDifferentCAsShareABundle(t *testing.T) {
	const old, fresh = "old\n", "new\n"
	replicas := map[string]*overlap{old: {}, fresh: {}}
	var bundle []byte
	now := time.Now()
	for i, step := range []struct {
		after    time.Duration
		ca, want string
	}{
		{0, old, old},
		{0, old, old},
		{time.Hour, fresh, old + fresh},
		{0, old, old + fresh},
		{0, fresh, old + fresh},
		{overlapTime - 1, fresh, old + fresh},
		// A replica that outlives the overlap gets another.
		{1, old, old},
		{0, fresh, old + fresh},
		{0, old, old + fresh},
		{0, fresh, old + fresh},
		{overlapTime, fresh, fresh},
	} {
		now = now.Add(step.after)
		if bundle = replicas[step.ca].next(bundle, []byte(step.ca), now); string(bundle) != step.want {
			t.Fatalf("step %d: got %q, want %q", i, bundle, step.want)
		}
	}
}
