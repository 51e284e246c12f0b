// Package hostinit is PID 1 of a host. It mounts the host's /proc, which only a process of the
// namespace can, and then keeps the namespace alive until it is killed.
//
// A lab has one for each host, so it takes over while packages are still being initialised, before the
// rest of the executable has cost any time or memory. It imports next to nothing in order to come early.
package hostinit

import (
	"syscall"
	"unsafe"
)

const (
	// Name is argv[0] of the process.
	Name = "reconverge-init"
	// ProcVariable names the folder to mount /proc on. The process closes its standard output when
	// that is done, or prints why not.
	ProcVariable = "RECONVERGE_PROC"
)

func init() {
	if dir, set := syscall.Getenv(ProcVariable); set && syscall.Getpid() == 1 {
		run(dir)
	}
}

func run(proc string) {
	// With SIGCHLD ignored the kernel reaps orphans by itself. With the others, "kill 1" does nothing.
	const signals, maskSize = 64, 8
	ignore := struct{ handler, flags, restorer, mask uintptr }{handler: 1}
	for signal := uintptr(1); signal <= signals; signal++ {
		_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, signal, uintptr(unsafe.Pointer(&ignore)), 0, maskSize, 0, 0)
	}
	if err := syscall.Mount("proc", proc, "proc", syscall.MS_NOSUID|syscall.MS_NODEV|syscall.MS_NOEXEC, ""); err != nil {
		_, _ = syscall.Write(1, []byte(err.Error()))
		syscall.Exit(1)
	}
	// On a real host the low ids are the kernel's, and they would be mistaken for other numbers in file names.
	if last, err := syscall.Open(proc+"/sys/kernel/ns_last_pid", syscall.O_WRONLY, 0); err == nil {
		_, _ = syscall.Write(last, []byte("999"))
		_ = syscall.Close(last)
	}
	_ = syscall.Close(1)
	for {
		_, _ = syscall.Select(0, nil, nil, nil, nil)
	}
}
