package suites_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func TestDoctorNamesDNFPackagesOnFedora(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	for _, dir := range []string{"etc", "usr/bin"} {
		if err := os.MkdirAll(filepath.Join(root, dir), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(filepath.Join(root, "etc/os-release"), []byte("ID=fedora\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	o := reconverge(t, "doctor", "--impl", "l2pop,root="+root)
	if o.expect(t, 3, "dnf install", "openvswitch"); strings.Contains(o.output, "apt-get") || strings.Contains(o.output, "openvswitch-switch") {
		t.Errorf("doctor takes it for Debian:\n%s", o.output)
	}
}

func TestDoctorSeesThatTheSeccompListenerIsTaken(t *testing.T) {
	t.Parallel()
	// The filter, which allows everything, belongs to this thread and what it starts. The thread ends with the test.
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		t.Fatal(err)
	}
	allow := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&allow)))
	if errno != 0 {
		t.Fatal(errno)
	}
	defer unix.Close(int(listener))
	reconverge(t, "doctor").expect(t, 3, "MISSING  crashing a program", "seccomp listener")
}

func TestDoctorFindsNothingMissingWhereLabsWork(t *testing.T) {
	t.Parallel()
	o := reconverge(t, "doctor")
	if o.expect(t, 0, "a lab of two nodes"); strings.Contains(o.output, "MISSING") {
		t.Errorf("the other tests run labs here, and yet:\n%s", o.output)
	}
}
