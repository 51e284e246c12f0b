package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// Shared is where every host sees, read-only, what the lab offers.
	Shared = "/reconverge"
	// SharedSource is the same folder as the sandbox sees it.
	SharedSource = Staging + "/shared"
	// original is the folder of Shared that shows the root file system as it is.
	original = "/root"
)

var (
	// A host gets these afresh, and never sees the root file system's.
	private = []string{"dev", "proc", "run", "sys", "tmp", "var", "lost+found", Shared[1:]}
	// These are writable folders of links to the root file system's entries. An overlay would be
	// simpler, but in a user namespace it can neither span mounts nor copy up root's files.
	linked = []string{"etc", "opt"}
)

// Stage mounts Staging, and shows in Shared the folders of root and the given paths of the machine,
// by their names there. All of it is read-only.
func Stage(root string, shared map[string]string) error {
	entries, err := os.ReadDir(root)
	if err != nil {
		return err
	}
	sources, links := map[string]string{}, map[string]string{}
	for name, path := range shared {
		sources[name] = path
	}
	for _, entry := range entries {
		name, path := filepath.Join(original, entry.Name()), filepath.Join(root, entry.Name())
		switch {
		case slices.Contains(private, entry.Name()):
		case entry.IsDir():
			sources[name] = path
		case entry.Type() == fs.ModeSymlink:
			if links[name], err = os.Readlink(path); err != nil {
				return err
			}
		}
	}
	// The sources are opened first, because some may lie under the folder that Staging covers.
	opened := map[string]string{}
	for name, path := range sources {
		fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return &os.PathError{Op: "open", Path: path, Err: err}
		}
		defer unix.Close(fd)
		opened[name] = fmt.Sprintf("/proc/self/fd/%d", fd)
	}
	if err := mountTmpfs(Staging, "mode=755"); err != nil {
		return err
	}
	for name, path := range opened {
		target := filepath.Join(SharedSource, name)
		if err := Bind(path, target); err != nil {
			return err
		}
		if err := makeReadOnly(target); err != nil {
			return err
		}
	}
	return symlinks(SharedSource, links)
}

// MakeWritable creates the folder dir inside a host. Where the way to it leads through a link to the
// read-only root, that link becomes a folder of links.
func MakeWritable(dir string) error {
	path := "/"
	for part := range strings.SplitSeq(filepath.Clean(dir), "/") {
		path = filepath.Join(path, part)
		if target, _ := os.Readlink(path); strings.HasPrefix(target, Shared+original) {
			if err := errors.Join(os.Remove(path), linkEntries(target, target, path)); err != nil {
				return err
			}
		}
	}
	return os.MkdirAll(dir, 0o755)
}

// linkEntries fills dir with a link to each entry of source, which a host knows as seenAs.
func linkEntries(source, seenAs, dir string) error {
	entries, err := os.ReadDir(source)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	links := map[string]string{}
	for _, entry := range entries {
		links[entry.Name()] = filepath.Join(seenAs, entry.Name())
		if entry.Type() == fs.ModeSymlink { // copied, so that a relative one is resolved in the host
			if links[entry.Name()], err = os.Readlink(filepath.Join(source, entry.Name())); err != nil {
				return err
			}
		}
	}
	return symlinks(dir, links)
}

func symlinks(dir string, targets map[string]string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for name, target := range targets {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// Bind shows source, with the mounts under it, at target, which it creates if need be.
func Bind(source, target string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if _, err := os.Stat(target); err != nil {
		if info.IsDir() {
			err = os.MkdirAll(target, 0o755)
		} else {
			err = errors.Join(os.MkdirAll(filepath.Dir(target), 0o755), os.WriteFile(target, nil, 0o644))
		}
		if err != nil {
			return err
		}
	}
	if err := unix.Mount(source, target, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return fmt.Errorf("mount %s on %s: %w", source, target, err)
	}
	return nil
}

// mountTmpfs mounts an empty file system on dir, which it creates if need be.
func mountTmpfs(dir, options string) error { return mount("tmpfs", dir, 0, options) }

func mount(kind, dir string, flags uintptr, options string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := unix.Mount(kind, dir, kind, flags, options); err != nil {
		return fmt.Errorf("mount a %s on %s: %w", kind, dir, err)
	}
	return nil
}

func makeReadOnly(path string) error {
	err := unix.MountSetattr(unix.AT_FDCWD, path, unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
	if err != nil {
		return fmt.Errorf("make %s read-only (needs Linux 5.12): %w", path, err)
	}
	return nil
}

// Share shows a path of the machine in Shared, read-only, to the hosts that are switched on from now on.
func Share(name, path string) error {
	target := filepath.Join(SharedSource, name)
	if _, err := os.Stat(target); err == nil {
		return nil
	}
	if err := Bind(path, target); err != nil {
		return err
	}
	return makeReadOnly(target)
}

// Graft shows a path that the sandbox sees at target in a running host, read-only.
func (n *Namespaces) Graft(source, target string) error {
	tree, err := unix.OpenTree(unix.AT_FDCWD, source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return &os.PathError{Op: "open", Path: source, Err: err}
	}
	defer unix.Close(tree)
	err = unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
	if err == nil {
		err = n.Enter(func() error { return unix.MoveMount(tree, "", unix.AT_FDCWD, target, unix.MOVE_MOUNT_F_EMPTY_PATH) })
	}
	if err != nil {
		return fmt.Errorf("mount %s on %s: %w", source, target, err)
	}
	return nil
}
