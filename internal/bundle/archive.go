package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
)

const (
	// MaxBytes bounds a bundle, compressed or not.
	MaxBytes = 64 << 20
	// framingBytes is room for all of an archive but its data.
	framingBytes = 16 << 10

	manifestFile = ".manifest"
	dataFile     = "data.json"
	root         = "shieldmesh"
)

var errTooLarge = fmt.Errorf("the bundle is over the limit of %d MiB", MaxBytes>>20)

type opaManifest struct {
	Revision string   `json:"revision"`
	Roots    []string `json:"roots"`
}

type opaData struct {
	Snapshot *Snapshot `json:"shieldmesh"`
}

var compressors = sync.Pool{New: func() any {
	w, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // The level is valid.
	return w
}}

// Encode returns s as an OPA bundle, whose data.shieldmesh it is. It sets
// s.Revision, and changes nothing else. Equal snapshots give equal bytes.
func Encode(s *Snapshot) ([]byte, error) {
	data, err := json.Marshal(opaData{s})
	if err != nil {
		return nil, fmt.Errorf("encoding the snapshot: %w", err)
	}
	if len(data) > MaxBytes-framingBytes {
		return nil, errTooLarge
	}
	s.Revision = revisionOf(data)
	manifest, err := json.Marshal(opaManifest{Revision: s.Revision, Roots: []string{root}})
	if err != nil {
		return nil, fmt.Errorf("encoding the bundle's manifest: %w", err)
	}
	var out bytes.Buffer
	compressor, _ := compressors.Get().(*gzip.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(&out)
	archive := tar.NewWriter(compressor)
	err = errors.Join(addFile(archive, manifestFile, manifest), addFile(archive, dataFile, data), archive.Close(), compressor.Close())
	if err != nil {
		return nil, fmt.Errorf("writing the bundle: %w", err)
	}
	return out.Bytes(), nil
}

func addFile(archive *tar.Writer, name string, content []byte) error {
	if err := archive.WriteHeader(&tar.Header{Name: "/" + name, Mode: 0o600, Size: int64(len(content))}); err != nil {
		return err
	}
	_, err := archive.Write(content)
	return err
}

func revisionOf(data []byte) string {
	digest := sha256.Sum256(data)
	return hex.EncodeToString(digest[:16])
}

// Decode reads what [Encode] wrote, and checks it against its revision.
func Decode(encoded []byte) (*Snapshot, error) {
	files, err := unpack(encoded)
	if err != nil {
		return nil, fmt.Errorf("reading the bundle: %w", err)
	}
	var manifest opaManifest
	if err := json.Unmarshal(files[manifestFile], &manifest); err != nil {
		return nil, fmt.Errorf("reading the bundle's %s: %w", manifestFile, err)
	}
	if manifest.Revision != revisionOf(files[dataFile]) {
		return nil, fmt.Errorf("the bundle's %s does not match its revision", dataFile)
	}
	var data opaData
	if err := json.Unmarshal(files[dataFile], &data); err != nil {
		return nil, fmt.Errorf("reading the bundle's %s: %w", dataFile, err)
	}
	if data.Snapshot == nil {
		return nil, fmt.Errorf("the bundle has no data.%s", root)
	}
	data.Snapshot.Revision = manifest.Revision
	return data.Snapshot, markUnreadable(data.Snapshot, files[dataFile])
}

func markUnreadable(s *Snapshot, data []byte) error {
	var raw map[string]struct {
		Policies []struct {
			Spec json.RawMessage `json:"spec"`
		} `json:"policies"`
	}
	if err := json.Unmarshal(data, &raw); err != nil || len(raw[root].Policies) != len(s.Policies) {
		return fmt.Errorf("the bundle's %s holds more than data.%s", dataFile, root)
	}
	for i, p := range raw[root].Policies {
		strict := json.NewDecoder(bytes.NewReader(p.Spec))
		strict.DisallowUnknownFields()
		if strict.Decode(new(v1alpha1.ShieldPolicySpec)) != nil {
			s.Policies[i].Unreadable = true
		}
	}
	return nil
}

// unpack returns the manifest and the data, by their names.
func unpack(encoded []byte) (map[string][]byte, error) {
	if len(encoded) > MaxBytes {
		return nil, errTooLarge
	}
	plain, err := gzip.NewReader(bytes.NewReader(encoded))
	if err != nil {
		return nil, err
	}
	limited := &io.LimitedReader{R: plain, N: MaxBytes}
	archive, files, room := tar.NewReader(limited), map[string][]byte{}, int64(MaxBytes)
	for {
		header, err := archive.Next()
		switch {
		case limited.N == 0, err == nil && header.Size > room:
			return nil, errTooLarge
		case errors.Is(err, io.EOF):
			return files, nil
		case err != nil:
			return nil, err
		}
		room -= header.Size
		if name := strings.TrimPrefix(header.Name, "/"); name == manifestFile || name == dataFile {
			if files[name], err = io.ReadAll(archive); err != nil {
				return nil, err
			}
		}
	}
}
