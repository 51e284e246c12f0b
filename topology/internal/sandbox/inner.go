package sandbox

import (
	"fmt"
	"path"
	"slices"
	"strconv"

	"github.com/prometheus/procfs"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// Inner is a network namespace inside a host.
type Inner struct {
	// Name is that of the file that it is mounted on, or else of a program that runs in it.
	Name string
	*Namespaces
}

// InnerNetworks opens the network namespaces that a host has mounted or that its programs run in, but
// for its own and the known ones. The caller closes them. One that goes meanwhile is left out.
func (n *Namespaces) InnerNetworks(known []netns.NsHandle) (found []Inner, err error) {
	proc := n.Outside("/proc")
	host, err := procfs.NewFS(proc)
	if err != nil {
		return nil, err
	}
	processes, err := host.AllProcs()
	if err != nil {
		return nil, err
	}
	seen := map[uint64]bool{}
	for _, handle := range append(slices.Clip(known), n.Network()) {
		var stat unix.Stat_t
		if unix.Fstat(int(handle), &stat) == nil {
			seen[stat.Ino] = true
		}
	}
	open := func(file string, inode uint64, name string) {
		if seen[inode] {
			return
		}
		if handle, err := netns.GetFromPath(file); err == nil {
			seen[inode], found = true, append(found, Inner{name, &Namespaces{handles: []netns.NsHandle{handle}}})
		}
	}
	folder := func(p procfs.Proc) string { return path.Join(proc, strconv.Itoa(p.PID)) }
	for _, p := range processes {
		// A daemon may mount them where only it sees them.
		if mounts := inodeOf(folder(p) + "/ns/mnt"); mounts != 0 && !seen[mounts] {
			seen[mounts] = true
			list, _ := p.MountInfo() // it may have ended
			for _, mount := range list {
				var inode uint64
				if _, err := fmt.Sscanf(mount.Root, "net:[%d]", &inode); err == nil {
					open(folder(p)+"/root"+mount.MountPoint, inode, path.Base(mount.MountPoint))
				}
			}
		}
	}
	for _, p := range processes {
		if file := folder(p) + "/ns/net"; !seen[inodeOf(file)] {
			name, _ := p.Comm()
			open(file, inodeOf(file), name)
		}
	}
	return found, nil
}

// inodeOf is 0 for a file that has gone.
func inodeOf(file string) uint64 {
	var stat unix.Stat_t
	_ = unix.Stat(file, &stat)
	return stat.Ino
}
