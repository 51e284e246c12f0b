package topology

import (
	"context"
	"time"

	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/topology/internal/sandbox"
)

// watchRoom looks at the host's disks until ctx ends. The kernel tells only the writer that one is full.
func (d *Disk) watchRoom(ctx context.Context) {
	for tick := time.Tick(250 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			d.checkRoom()
		}
	}
}

// checkRoom notes each file system that the host's own programs have filled.
func (d *Disk) checkRoom() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, dir := range append([]string{"/"}, sandbox.Volatile...) {
		var usage unix.Statfs_t
		if dir == "/" && d.filled || unix.Statfs(d.host.namespaces.Load().Outside(dir), &usage) != nil {
			continue
		}
		switch {
		case usage.Blocks > 0 && usage.Bavail == 0:
			d.host.lab.note("%s ran out of room on %s: it is memory, so the lab limits it to %d MiB", d.host.ID, diskName(dir), usage.Blocks*uint64(usage.Bsize)>>20)
		case usage.Files > 0 && usage.Ffree == 0:
			d.host.lab.note("%s ran out of room on %s: it is memory, so the lab limits it to %d files", d.host.ID, diskName(dir), usage.Files)
		}
	}
}

func diskName(dir string) string {
	if dir == "/" {
		return "its disk"
	}
	return dir
}
