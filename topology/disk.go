package topology

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"github.com/reconverge/reconverge/topology/internal/sandbox"
)

// Disk is a host's files. They outlast a loss of power.
type Disk struct {
	host  *Host
	tmpfs *sandbox.Disk

	mu sync.Mutex
	// root is the file system that an upgrade has taken the host's programs from.
	root string
	// filled is set while a fault keeps the disk full.
	filled bool
	// backup is the copy that BackUp has made, or nil.
	backup *sandbox.Disk
}

// attach formats the disk at the host's first start.
func (d *Disk) attach() (sandbox.Disk, error) {
	if d.tmpfs == nil {
		tmpfs, err := sandbox.FormatDisk(strconv.Itoa(d.host.serial), sandbox.DiskSize(len(d.host.lab.Hosts())))
		if err != nil {
			return tmpfs, err
		}
		d.tmpfs = &tmpfs
	}
	return *d.tmpfs, nil
}

// WriteFile creates or replaces a file of the host, and the folders above it.
func (d *Disk) WriteFile(path string, content []byte, mode fs.FileMode) error {
	return d.host.Enter(func() error { return writeFile(path, content, mode) })
}

func writeFile(path string, content []byte, mode fs.FileMode) error {
	if err := sandbox.MakeWritable(filepath.Dir(path)); err != nil {
		return err
	}
	_ = os.Remove(path) // it may be a link to the read-only root
	return os.WriteFile(path, content, mode)
}

// Mount shows the host's path from at to as well, until the host is switched off.
func (d *Disk) Mount(from, to string) error {
	return d.host.Enter(func() error {
		if err := sandbox.MakeWritable(filepath.Dir(to)); err != nil {
			return err
		}
		return sandbox.Bind(from, to)
	})
}

// Share adds to what Config.Shared shows to the host.
func (d *Disk) Share(name, path string) error {
	if err := sandbox.Share(name, path); err != nil {
		return err
	}
	return d.host.namespaces.Load().Graft(path, filepath.Join(SharedDir, name))
}

// Upgrade replaces the host's programs and libraries by those of another root file system, for good.
// As after an upgrade of its packages, its configuration stays, and running programs keep their code.
func (d *Disk) Upgrade(root string) error {
	if len(programFolders(root)) == 0 {
		return fmt.Errorf("%s is no root file system: it has no usr, bin or lib", root)
	}
	d.mu.Lock()
	d.root = root
	d.mu.Unlock()
	return d.applyRoot()
}

func programFolders(root string) []string {
	return slices.DeleteFunc([]string{"/usr", "/bin", "/sbin", "/lib", "/lib64"}, func(folder string) bool {
		info, err := os.Lstat(root + folder)
		return err != nil || !info.IsDir()
	})
}

// upgradedTo is the root of the latest Upgrade, or "".
func (d *Disk) upgradedTo() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.root
}

func (d *Disk) applyRoot() (err error) {
	if root := d.upgradedTo(); root != "" {
		for _, folder := range programFolders(root) {
			err = errors.Join(err, d.host.namespaces.Load().Graft(filepath.Join(root, folder), folder))
		}
	}
	// A program that was built from source keeps its sockets and logs there, and so may the machine's own.
	for _, folder := range []string{"/var/run", "/var/log"} {
		local := "/usr/local" + folder
		if info, missing := os.Lstat(d.host.namespaces.Load().Outside(local)); missing == nil && info.IsDir() {
			err = errors.Join(err, d.host.Enter(func() error { return sandbox.Bind(folder, local) }))
		}
	}
	return err
}

// Fill leaves no room on the host's disk, until free is called. It returns once a write has failed.
func (d *Disk) Fill() (free func() error, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	empty, err := d.tmpfs.Fill()
	if err != nil {
		return nil, fmt.Errorf("fill the disk of %s: %w", d.host.ID, err)
	}
	d.filled = true
	return func() error {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.filled = false
		return empty()
	}, nil
}

// DeleteFiles deletes the files and folders that match a pattern, and lists them.
func (d *Disk) DeleteFiles(pattern string) (deleted []string, err error) {
	err = d.host.Enter(func() error {
		if deleted, err = filepath.Glob(pattern); err != nil {
			return err
		}
		for _, match := range deleted {
			if err := filepath.WalkDir(match, func(path string, _ fs.DirEntry, _ error) error { return own(os.Lstat, path) }); err != nil {
				return err
			}
		}
		for _, match := range deleted {
			err = errors.Join(err, os.RemoveAll(match))
		}
		return err
	})
	return deleted, err
}

// TruncateFiles cuts the files that match a pattern to a size or, if that is negative, by so much.
// It lists those that got shorter.
func (d *Disk) TruncateFiles(pattern string, size int64) (shorter []string, err error) {
	err = d.host.Enter(func() error {
		matches, err := filepath.Glob(pattern)
		for _, path := range matches {
			info, missing := os.Stat(path)
			if missing != nil || !info.Mode().IsRegular() || info.Size() <= max(size, 0) {
				continue
			}
			keep := size
			if size < 0 {
				keep = max(0, info.Size()+size)
			}
			if err := own(os.Stat, path); err != nil {
				return err
			}
			shorter, err = append(shorter, path), errors.Join(err, os.Truncate(path, keep))
		}
		return err
	})
	return shorter, err
}

// own refuses a path that is on none of the host's own file systems.
func own(stat func(string) (fs.FileInfo, error), path string) error {
	device := func(path string) uint64 {
		if info, err := stat(path); err == nil {
			return info.Sys().(*syscall.Stat_t).Dev
		}
		return 0
	}
	its := device(path)
	if its != 0 && !slices.ContainsFunc([]string{"/", "/run", "/run/lock", "/tmp"}, func(top string) bool { return device(top) == its }) {
		return fmt.Errorf("%s is not the host's own: only what it has written to /etc, /var, /opt, /run and /tmp is", path)
	}
	return nil
}
