//go:build !purego

package classifier

// pool is [network.portablePool] in SSE2, which every amd64 has.
func (n *network) pool(f *features, tokens []Token) { poolSSE2(f, &n.Rest, &n.rows[0], tokens) }

// poolSSE2 checks no bounds: every token must have a row.
//
//go:noescape
func poolSSE2(f, rest *features, rows *byte, tokens []Token)
