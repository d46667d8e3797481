package endpoint

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// MarkerHeader marks each call, so that a filter does not inspect its own when the
// proxy brings them back. Its value is HOPS.EXPIRY.DIGEST.MAC, and holds no secret.
// It vouches for one body to one host, until shortly after the call's deadline.
const MarkerHeader = "x-shieldmesh-call"

const (
	clockSkew = 30 * time.Second
	// maxHops allows a filter's call to pass one other filter that calls a model for it.
	maxHops = 1
)

// Marker is what a request's [MarkerHeader] says.
type Marker struct {
	// Own says that this set made it, for the request's host, and that it has not
	// expired. The request is the set's only if the marker also covers its body.
	Own    bool
	digest string
	hops   int
}

// ReadMarker reads the value of a [MarkerHeader] on a request to authority.
func (s *Set) ReadMarker(value, authority string, now time.Time) Marker {
	fields := strings.SplitN(value, ".", 4)
	if len(fields) < 4 {
		return Marker{}
	}
	hops, _ := strconv.ParseUint(fields[0], 10, 8)
	expiry, _ := strconv.ParseInt(fields[1], 10, 64)
	own := s != nil && now.Unix() <= expiry && hmac.Equal([]byte(value), []byte(s.sign(strings.Join(fields[:3], "."), authority)))
	return Marker{Own: own, digest: fields[2], hops: int(hops)}
}

// Covers reports whether body is the one that was marked.
func (m Marker) Covers(body []byte) bool { return m.Own && m.digest == digestOf(body) }

// Loops reports whether filters that do not know each other are calling models about
// each other's calls. Anyone can claim that, so it may only lead to a refusal.
func (m Marker) Loops() bool { return !m.Own && m.hops > maxHops }

type hopsKey struct{}

// Context returns the context for calls that are made about the marked request.
func (m Marker) Context(ctx context.Context) context.Context {
	return context.WithValue(ctx, hopsKey{}, m.hops)
}

func hopsOf(ctx context.Context) int {
	hops, _ := ctx.Value(hopsKey{}).(int)
	return hops
}

func (s *Set) mark(ctx context.Context, authority string, body []byte, expiry time.Time) string {
	return s.sign(fmt.Sprintf("%d.%d.%s", hopsOf(ctx)+1, expiry.Unix(), digestOf(body)), authority)
}

func (s *Set) sign(claim, authority string) string {
	mac := hmac.New(sha256.New, s.key)
	fmt.Fprintf(mac, "%s\n%s", claim, strings.ToLower(authority))
	return claim + "." + hex.EncodeToString(mac.Sum(nil))
}

func digestOf(body []byte) string {
	digest := sha256.Sum256(body)
	return hex.EncodeToString(digest[:])
}
