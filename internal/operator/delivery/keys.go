package delivery

import (
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// canaryKey is a namespace's own: its tenants can read it, and learn nothing of another's.
func canaryKey(root []byte, namespace string) ([]byte, error) {
	return derive(root, "shieldmesh canary v1 "+namespace)
}

// peerToken is what replicas show each other. Only they hold the root key.
func peerToken(root []byte) (string, error) {
	key, err := derive(root, "shieldmesh replica v1")
	return hex.EncodeToString(key), err
}

func derive(root []byte, purpose string) ([]byte, error) {
	if len(root) < 16 {
		return nil, fmt.Errorf("the root key has %d bytes, and needs 16", len(root))
	}
	return hkdf.Key(sha256.New, root, nil, purpose, sha256.Size)
}
