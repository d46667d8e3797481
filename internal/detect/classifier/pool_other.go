//go:build !amd64 || purego

package classifier

func (n *network) pool(f *features, tokens []Token) { n.portablePool(f, tokens) }
