package manifest

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// watch runs a Watcher on a fake clock. The function that it returns lets some
// polls pass, and checks what they reported: the names in a Set, or "error".
func watch(t *testing.T, w *Watcher) func(polls int, want string) {
	t.Helper()
	reports := make(chan string, 100)
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	go w.Run(ctx, time.Second, func(set *Set, err error) {
		if err != nil {
			reports <- "error"
			return
		}
		reports <- "[" + names(set) + "]"
	})
	return func(polls int, want string) {
		t.Helper()
		time.Sleep(time.Duration(polls) * time.Second)
		synctest.Wait()
		var got []string
		for len(reports) > 0 {
			got = append(got, <-reports)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("reported %q, want %q", got, want)
		}
	}
}

func TestWatcher(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		path := filepath.Join(dir, "p.yaml")
		write(t, path, named("a"))
		w, _, err := NewWatcher(dir)
		must(t, err)

		write(t, path, named("early"))
		after := watch(t, w)
		after(5, "[early]")

		write(t, path, named("early"))
		after(5, "")

		write(t, path, "")
		after(1, "")
		write(t, path, named("b"))
		after(1, "")
		write(t, path, named("b")+"---\n"+named("c"))
		after(5, "[b c]")

		write(t, path, "")
		after(5, "error")
		write(t, path, "# still nothing")
		after(5, "error")
		write(t, path, named("b")+"spec: {mode: x}")
		after(5, "error")
		write(t, path, named("b"))
		after(5, "[b]")

		must(t, os.Remove(path))
		after(5, "[]")
		must(t, os.Remove(dir))
		after(5, "error")
	})
}

func TestConfigMapVolume(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		publish := func(version, name string) {
			write(t, filepath.Join(dir, version, "p.yaml"), named(name))
			must(t, os.Symlink(version, filepath.Join(dir, "..data_tmp")))
			must(t, os.Rename(filepath.Join(dir, "..data_tmp"), filepath.Join(dir, "..data")))
		}
		publish("..2026_01_01", "a")
		must(t, os.Symlink("..data/p.yaml", filepath.Join(dir, "p.yaml")))
		w, set, err := NewWatcher(dir, filepath.Join(dir, "..data"))
		if err != nil || names(set) != "a" {
			t.Fatalf("got %v, %v", set, err)
		}
		after := watch(t, w)
		publish("..2026_01_02", "a")
		after(5, "")
		publish("..2026_01_03", "b")
		after(5, "[b]")
	})
}
