package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/moby/go-archive"
	"golang.org/x/sys/unix"
)

// Disk is what a host keeps over a reboot: the top of its root file system. It is memory.
type Disk struct {
	dir  string
	size uint64
}

// Volatile lists the writable file systems that a host gets afresh at each boot.
var Volatile = []string{"/run", "/run/lock", "/tmp", "/dev", "/dev/shm"}

// DiskSize shares a quarter of the machine's memory out among a lab's hosts, within what a host needs
// at least and at most.
func DiskSize(hosts int) uint64 {
	const mebibyte, least, most = 1 << 20, 256, 1024
	var machine unix.Sysinfo_t
	_ = unix.Sysinfo(&machine) // it fails only for a bad address
	return min(max(machine.Totalram*uint64(machine.Unit)/mebibyte/4/uint64(hosts), least), most) * mebibyte
}

// limited is the options of a tmpfs. An empty file takes memory too, so their number has a limit as well.
func limited(mode string, size uint64) string {
	return fmt.Sprintf("mode=%s,size=%d,nr_inodes=%d", mode, size, size/4096)
}

// FormatDisk creates a disk of size bytes.
func FormatDisk(name string, size uint64) (Disk, error) {
	disk := filepath.Join(Staging, "disks", name)
	if err := mountTmpfs(disk, limited("755", size)); err != nil {
		return Disk{}, err
	}
	for _, dir := range []string{"var/lib", "var/log", "var/cache", "var/spool", "var/tmp"} {
		if err := os.MkdirAll(filepath.Join(disk, dir), 0o755); err != nil {
			return Disk{}, err
		}
	}
	for _, dir := range linked {
		if err := linkEntries(SharedSource+original+"/"+dir, Shared+original+"/"+dir, filepath.Join(disk, dir)); err != nil {
			return Disk{}, err
		}
	}
	links := map[string]string{"var/run": "/run", "var/lock": "/run/lock"}
	entries, err := os.ReadDir(SharedSource + original)
	for _, entry := range entries {
		if target, err := os.Readlink(filepath.Join(SharedSource, original, entry.Name())); err == nil && !slices.Contains(linked, entry.Name()) {
			links[entry.Name()] = target
		}
	}
	return Disk{disk, size}, errors.Join(err, symlinks(disk, links), os.Chmod(filepath.Join(disk, "var/tmp"), 0o777|os.ModeSticky))
}

// Copy makes another disk with the same files. No host may be using this one.
func (d Disk) Copy() (Disk, error) {
	dir, err := os.MkdirTemp(filepath.Dir(d.dir), "copy-")
	if err == nil {
		err = mountTmpfs(dir, limited("755", d.size))
	}
	if err == nil {
		err = archive.NewDefaultArchiver().CopyWithTar(d.dir, dir)
	}
	return Disk{dir, d.size}, err
}

// Discard gives the disk's memory back.
func (d Disk) Discard() error { return unix.Unmount(d.dir, unix.MNT_DETACH) }

// pivot makes the disk, on which /proc is mounted already, the root of the calling thread's new mount namespace.
func (d Disk) pivot() error {
	entries, err := os.ReadDir(SharedSource + original)
	if err != nil {
		return err
	}
	binds := map[string]string{Shared: SharedSource}
	for _, entry := range entries {
		if entry.IsDir() && !slices.Contains(linked, entry.Name()) {
			binds["/"+entry.Name()] = filepath.Join(SharedSource, original, entry.Name())
		}
	}
	for target, source := range binds {
		if err := Bind(source, d.dir+target); err != nil {
			return err
		}
	}
	const small = 4 << 20
	err = errors.Join(
		makeReadOnly(d.dir+Shared),
		mountTmpfs(d.dir+"/run", limited("755", d.size/2)),
		mountTmpfs(d.dir+"/run/lock", limited("1777", small)),
		mountTmpfs(d.dir+"/tmp", limited("1777", d.size/2)),
		mountTmpfs(d.dir+"/dev", limited("755", small)),
		mountTmpfs(d.dir+"/dev/shm", limited("1777", d.size/2)),
		makeDevices(d.dir+"/dev"),
		protectProc(d.dir+"/proc"),
		mountSys(d.dir+"/sys"),
	)
	if err != nil {
		return err
	}
	if err := unix.Chdir(d.dir); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("change the host's root: %w", err)
	}
	return unix.Unmount(".", unix.MNT_DETACH)
}

// Fill leaves no room on the disk, until free is called. It returns once a write has failed.
func (d Disk) Fill() (free func() error, err error) {
	disk := d.dir
	var usage unix.Statfs_t
	if err := unix.Statfs(disk, &usage); err != nil {
		return nil, err
	}
	resize := func(blocks uint64) error {
		return unix.Mount("", disk, "", unix.MS_REMOUNT, fmt.Sprint("nr_blocks=", blocks))
	}
	filler, err := os.OpenFile(filepath.Join(disk, ".filler"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, os.ErrExist) {
		return nil, errors.New("it is full already")
	} else if err != nil {
		return nil, err
	}
	defer filler.Close()
	// The disk is memory, so it is shrunk first. The kernel refuses a size below what is in use, and
	// programs may be writing meanwhile.
	const margin = 1024
	if err := resize(usage.Blocks - usage.Bfree + margin); err != nil {
		return nil, fmt.Errorf("shrink it: %w", err)
	}
	for block := make([]byte, 64<<10); err == nil; {
		_, err = filler.Write(block)
	}
	if !errors.Is(err, unix.ENOSPC) {
		return nil, err
	}
	return func() error { return errors.Join(resize(usage.Blocks), os.Remove(filler.Name())) }, nil
}
