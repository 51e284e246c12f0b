package topology

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/reconverge/reconverge/topology/internal/sandbox"
)

// WriteFile creates or replaces a file of the host, and the folders above it.
func (h *Host) WriteFile(path string, content []byte, mode fs.FileMode) error {
	return h.Enter(func() error { return writeFile(path, content, mode) })
}

func writeFile(path string, content []byte, mode fs.FileMode) error {
	if err := sandbox.MakeWritable(filepath.Dir(path)); err != nil {
		return err
	}
	_ = os.Remove(path) // it may be a link to the read-only root
	return os.WriteFile(path, content, mode)
}

// Mount shows the host's path from at to as well, until the host is switched off.
func (h *Host) Mount(from, to string) error {
	return h.Enter(func() error {
		if err := sandbox.MakeWritable(filepath.Dir(to)); err != nil {
			return err
		}
		return sandbox.Bind(from, to)
	})
}

// Share adds to what Config.Shared shows to the host.
func (h *Host) Share(name, path string) error {
	if err := sandbox.Share(name, path); err != nil {
		return err
	}
	return h.namespaces.Load().Graft(path, filepath.Join(SharedDir, name))
}

// Upgrade replaces the host's programs and libraries by those of another root file system, for good.
// As after an upgrade of its packages, its configuration stays, and running programs keep their code.
func (h *Host) Upgrade(root string) error {
	if len(programFolders(root)) == 0 {
		return fmt.Errorf("%s is no root file system: it has no usr, bin or lib", root)
	}
	h.lab.mu.Lock()
	h.root = root
	h.lab.mu.Unlock()
	return h.applyRoot()
}

func programFolders(root string) []string {
	return slices.DeleteFunc([]string{"/usr", "/bin", "/sbin", "/lib", "/lib64"}, func(folder string) bool {
		info, err := os.Lstat(root + folder)
		return err != nil || !info.IsDir()
	})
}

// upgradedTo is the root of the latest Upgrade, or "".
func (h *Host) upgradedTo() string {
	h.lab.mu.Lock()
	defer h.lab.mu.Unlock()
	return h.root
}

func (h *Host) applyRoot() (err error) {
	if root := h.upgradedTo(); root != "" {
		for _, folder := range programFolders(root) {
			err = errors.Join(err, h.namespaces.Load().Graft(filepath.Join(root, folder), folder))
		}
	}
	// A program that was built from source keeps its sockets and logs there, and so may the machine's own.
	for _, folder := range []string{"/var/run", "/var/log"} {
		local := "/usr/local" + folder
		if info, missing := os.Lstat(h.namespaces.Load().Outside(local)); missing == nil && info.IsDir() {
			err = errors.Join(err, h.Enter(func() error { return sandbox.Bind(folder, local) }))
		}
	}
	return err
}

// FillDisk leaves no room on the host's disk, until free is called. It returns once a write has failed.
func (h *Host) FillDisk() (free func() error, err error) {
	h.filling.Lock()
	defer h.filling.Unlock()
	empty, err := h.disk.Fill()
	if err != nil {
		return nil, fmt.Errorf("fill the disk of %s: %w", h.ID, err)
	}
	h.filled = true
	return func() error {
		h.filling.Lock()
		defer h.filling.Unlock()
		h.filled = false
		return empty()
	}, nil
}

// DeleteFiles deletes the files and folders that match a pattern, and lists them.
func (h *Host) DeleteFiles(pattern string) (deleted []string, err error) {
	err = h.Enter(func() error {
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
func (h *Host) TruncateFiles(pattern string, size int64) (shorter []string, err error) {
	err = h.Enter(func() error {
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
