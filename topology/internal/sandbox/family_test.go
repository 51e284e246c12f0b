package sandbox

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// The kernel gives a freed namespace's number to the next, whose processes a search would then take for members, and kill.
func TestAFamilyKeepsItsMarkWhileItsMembersAreSought(t *testing.T) {
	check := func(err error) {
		if err != nil {
			t.Helper()
			t.Fatal(err)
		}
	}
	// In this /proc a search stays at the only process until its stat is closed.
	proc := t.TempDir()
	check(os.Mkdir(filepath.Join(proc, "7"), 0o700))
	check(unix.Mkfifo(filepath.Join(proc, "7", "stat"), 0o600))
	mark, err := os.Open(proc)
	check(err)
	f := &Family{Process: &Process{Done: make(chan struct{})}, proc: proc, mark: mark, name: "cgroup:[1]"}
	close(f.Done)

	go f.Gone()
	stat, err := os.OpenFile(filepath.Join(proc, "7", "stat"), os.O_WRONLY, 0)
	check(err)
	released := make(chan struct{})
	go func() {
		f.Release()
		close(released)
	}()
	select {
	case <-released:
		t.Error("the mark was released during the search")
	case <-time.After(100 * time.Millisecond):
	}
	check(stat.Close())
	<-released
}
