package topology

import (
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/topology/internal/intercept"
	"github.com/reconverge/reconverge/topology/internal/sandbox"
)

// Prerequisite is something that a lab needs of the machine.
type Prerequisite struct {
	What string
	// Obstacle is nil if the machine has it.
	Obstacle *Obstacle
}

// Obstacle is what stands in the way of a lab, and the command that removes it.
type Obstacle struct{ Problem, Cure string }

// Prerequisites tries each thing that a lab needs of the machine.
func Prerequisites() []Prerequisite {
	return []Prerequisite{
		{"namespaces", tryNamespaces()},
		{"/dev/net/tun", tryTun()},
		{"crashing a program at an exact step", tryInterception()},
	}
}

func tryNamespaces() *Obstacle {
	// Ubuntu lets anyone create a user namespace, and then denies every capability in it.
	const appArmor = "kernel.apparmor_restrict_unprivileged_userns"
	if os.Geteuid() != 0 && sysctl(appArmor) == "1" {
		return &Obstacle{"AppArmor restricts user namespaces", "run reconverge with sudo, or: sudo sysctl " + appArmor + "=0"}
	}
	s, err := sandbox.Start()
	switch {
	case err == nil:
		s.Close()
		return nil
	case os.Geteuid() == 0:
		return &Obstacle{err.Error(), "give reconverge CAP_SYS_ADMIN and CAP_NET_ADMIN; in a container, run it with --privileged"}
	case sysctl("kernel.unprivileged_userns_clone") == "0":
		return &Obstacle{"user namespaces are switched off", "run reconverge with sudo, or: sudo sysctl kernel.unprivileged_userns_clone=1"}
	}
	problem := "no user namespace is to be had: " + err.Error()
	if errors.Is(err, unix.ENOSPC) {
		return &Obstacle{problem, "run reconverge with sudo, or: sudo sysctl user.max_user_namespaces=10000"}
	}
	return &Obstacle{problem, "run reconverge with sudo; in a container, run it with --privileged; a chroot allows no user namespace"}
}

func sysctl(name string) string {
	value, _ := os.ReadFile("/proc/sys/" + strings.Replace(name, ".", "/", 1)) // a missing one is ""
	return strings.TrimSpace(string(value))
}

func tryTun() *Obstacle {
	tun, err := os.OpenFile("/dev/net/tun", os.O_RDWR, 0)
	switch {
	case os.IsPermission(err):
		return &Obstacle{err.Error(), "run reconverge with sudo, or: sudo chmod 0666 /dev/net/tun"}
	case err != nil:
		return &Obstacle{err.Error(), "sudo modprobe tun; in a container, run it with --device /dev/net/tun"}
	}
	_ = tun.Close()
	return nil
}

func tryInterception() *Obstacle {
	const until = "; until then, the scenarios that crash a program at a step give an error"
	switch err := intercept.Supported(); {
	case errors.Is(err, intercept.ErrListenerTaken):
		return &Obstacle{err.Error(), "run reconverge outside that container, or in a virtual machine" + until}
	case err != nil:
		return &Obstacle{err.Error(), "use Linux 5.19 or later" + until}
	}
	return nil
}
