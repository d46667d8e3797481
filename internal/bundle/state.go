package bundle

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	stateFile = "bundle.tar.gz"
	// partialFile has a fixed name, so that crashes leave at most one behind.
	partialFile = stateFile + ".partial"
)

// prepareState finds out at the start whether snapshots can be saved.
func (c *Client) prepareState() error {
	dir := c.config.StateDir
	if dir == "" {
		return nil
	}
	partial := filepath.Join(dir, partialFile)
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		err = writeSynced(partial, nil)
	}
	if err != nil {
		return fmt.Errorf("preparing the state directory: %w", err)
	}
	return os.Remove(partial)
}

func (c *Client) readState() (*Snapshot, error) {
	if c.config.StateDir == "" {
		return nil, fs.ErrNotExist
	}
	f, err := os.Open(filepath.Join(c.config.StateDir, stateFile))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	encoded, err := io.ReadAll(io.LimitReader(f, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	return Decode(encoded)
}

// writeState replaces the saved snapshot in one step. It encodes s again, since
// loading may have added last good versions to it.
func (c *Client) writeState(s *Snapshot) error {
	dir := c.config.StateDir
	if dir == "" {
		return nil
	}
	saved := *s
	encoded, err := Encode(&saved)
	if err != nil {
		return err
	}
	partial := filepath.Join(dir, partialFile)
	if err := writeSynced(partial, encoded); err != nil {
		return err
	}
	return os.Rename(partial, filepath.Join(dir, stateFile))
}

func writeSynced(path string, content []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	return errors.Join(err, f.Sync(), f.Close())
}
