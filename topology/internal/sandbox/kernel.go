package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// devices are those of the machine's that a host has too. None reaches hardware or another namespace.
var devices = []string{"null", "zero", "full", "random", "urandom", "tty", "net/tun"}

// makeDevices fills a host's empty /dev.
func makeDevices(dev string) error {
	err := errors.Join(
		os.Mkdir(dev+"/net", 0o755),
		mount("devpts", dev+"/pts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0620"),
		symlinks(dev, map[string]string{
			"ptmx": "pts/ptmx", "fd": "/proc/self/fd", "stdin": "/proc/self/fd/0", "stdout": "/proc/self/fd/1", "stderr": "/proc/self/fd/2",
		}),
	)
	for _, name := range devices {
		var device unix.Stat_t
		source, target := filepath.Join("/dev", name), filepath.Join(dev, name)
		switch {
		case unix.Stat(source, &device) != nil: // doctor tells of the one that matters
		case unix.Mknod(target, unix.S_IFCHR, int(device.Rdev)) == nil:
			err = errors.Join(err, os.Chmod(target, 0o666))
		default:
			// A user namespace may make no device. A read-only mount lets data through, but no chmod.
			err = errors.Join(err, Bind(source, target), makeReadOnly(target))
		}
	}
	return err
}

// ownSysctls are the parts of /proc/sys that a host's network, UTS and IPC namespaces cover.
var ownSysctls = []string{
	"net", "fs/mqueue", "kernel/hostname", "kernel/domainname", "kernel/sem",
	"kernel/shmall", "kernel/shmmax", "kernel/shmmni", "kernel/shm_rmid_forced", "kernel/msgmax", "kernel/msgmnb", "kernel/msgmni",
}

// machineWide lists the entries of /proc that belong to no process and could be written to.
var machineWide = sync.OnceValues(func() (names []string, err error) {
	entries, err := os.ReadDir("/proc")
	for _, entry := range entries {
		if _, err := strconv.Atoi(entry.Name()); err == nil || entry.Type() == fs.ModeSymlink {
			continue
		}
		if info, err := entry.Info(); err == nil && (info.IsDir() || info.Mode()&0o222 != 0) {
			names = append(names, entry.Name())
		}
	}
	return names, err
})

// protectProc makes all of a host's /proc read-only that would change the machine.
func protectProc(proc string) error {
	names, err := machineWide()
	for _, name := range names {
		err = errors.Join(err, remount(filepath.Join(proc, name), unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}))
	}
	for _, name := range ownSysctls {
		err = errors.Join(err, remount(filepath.Join(proc, "sys", name), unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY}))
	}
	return err
}

// mountSys mounts a sysfs, which shows the links of the calling thread's network namespace. Only those are writable.
func mountSys(sys string) error {
	const flags = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC
	if err := mount("sysfs", sys, flags, ""); errors.Is(err, unix.EPERM) {
		// A user namespace gets no writable one where the machine's is read-only, as in a container.
		return mount("sysfs", sys, flags|unix.MS_RDONLY, "")
	} else if err != nil {
		return err
	}
	return errors.Join(makeReadOnly(sys), remount(sys+"/devices/virtual/net", unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY}))
}

// remount mounts a path on itself, with other attributes than the rest of its file system. A kernel may lack the path.
func remount(path string, attr unix.MountAttr) error {
	err := unix.Mount(path, path, "", unix.MS_BIND, "")
	if err == nil {
		err = unix.MountSetattr(unix.AT_FDCWD, path, 0, &attr)
	}
	if err != nil && !errors.Is(err, unix.ENOENT) {
		return &os.PathError{Op: "remount", Path: path, Err: err}
	}
	return nil
}
