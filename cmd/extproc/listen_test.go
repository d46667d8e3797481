package main

import (
	"errors"
	"os"
	"syscall"
	"testing"
)

func TestUnixSocketIsOpenToEnvoyAndNotTakenFromALiveFilter(t *testing.T) {
	// A socket's path is limited to about 100 bytes.
	t.Chdir(t.TempDir())
	const path = "filter.sock"
	first, err := listen(t.Context(), "unix://"+path)
	if err != nil {
		t.Fatal(err)
	}
	defer first.Close()
	if _, err := listen(t.Context(), "unix://"+path); !errors.Is(err, syscall.EADDRINUSE) {
		t.Errorf("a second filter got %v", err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o666 {
		t.Errorf("got %v, %v; want a socket that other users can write", info, err)
	}
}
