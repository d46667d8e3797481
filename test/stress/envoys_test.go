//go:build stress

package stress

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

// redacted is an exchange whose bodies have size bytes of prose, and whose reply is edited.
func redacted(seed, size int) call {
	text := prose(seed, size)
	return call{request: question(text), upstream: answer(completion(text + " " + gt.Secret)), want: completion(text + " [REDACTED]")}
}

func TestEnvoy(t *testing.T) {
	for _, version := range scaled([]string{stack.EnvoyOldest, stack.EnvoyPrevious, stack.EnvoyLatest}, []string{stack.EnvoyLatest}) {
		t.Run(version+"/retries", func(t *testing.T) { testRetries(t, version) })
		t.Run(version+"/bodies near 1 MB", func(t *testing.T) {
			r := newRig(t, "", stack.Options{EnvoyVersion: version})
			each(scaled(100, 4), 4, func(i int) { r.want(r.do(redacted(i, 950_000+i*3000)), whole) })
		})
		t.Run(version+"/second ext_proc before", func(t *testing.T) { testChain(t, version, 0) })
		t.Run(version+"/second ext_proc after", func(t *testing.T) { testChain(t, version, 1) })
	}
}

func testRetries(t *testing.T, version string) {
	r := newRig(t, "", stack.Options{EnvoyVersion: version, Edit: func(b stack.Bootstrap) {
		b.VirtualHost()["retry_policy"] = stack.Object{"retry_on": "5xx", "num_retries": 2}
	}})
	each(scaled(100, 6), 2, func(i int) {
		var tries atomic.Int64
		c := redacted(i, 1+i%2*(130<<10))
		succeed := c.upstream
		c.upstream = func(w http.ResponseWriter, r *http.Request) {
			if tries.Add(1) <= 2 {
				w.WriteHeader(http.StatusServiceUnavailable)
			} else {
				succeed(w, r)
			}
		}
		r.want(r.do(c), whole)
	})
}

func testChain(t *testing.T, version string, place int) {
	r := newRig(t, "", stack.Options{EnvoyVersion: version, Edit: harness.WithEcho(t, place)})
	// Older Envoys lose bodies between two duplex processors. They must still leak nothing.
	allowed := []string{whole}
	if version != stack.EnvoyLatest {
		allowed = append(allowed, damaged, broken, blocked, unavailable, cancelled)
	}
	each(scaled(50, 6), 10, func(i int) {
		c := redacted(i, 130<<10)
		if version != stack.EnvoyLatest {
			c.cancelAfter = patience / 60
		}
		r.want(r.do(c), allowed...)
	})
}
