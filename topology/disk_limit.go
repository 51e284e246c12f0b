package topology

import (
	"context"
	"time"

	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/topology/internal/sandbox"
)

// watchRoom looks at the host's disks until ctx ends. The kernel tells only the writer that one is full.
func (h *Host) watchRoom(ctx context.Context) {
	for tick := time.Tick(250 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			h.checkRoom()
		}
	}
}

// checkRoom notes each file system that the host's own programs have filled.
func (h *Host) checkRoom() {
	h.filling.Lock()
	defer h.filling.Unlock()
	for _, dir := range append([]string{"/"}, sandbox.Volatile...) {
		var usage unix.Statfs_t
		if dir == "/" && h.filled || unix.Statfs(h.namespaces.Load().Outside(dir), &usage) != nil {
			continue
		}
		switch {
		case usage.Blocks > 0 && usage.Bavail == 0:
			h.lab.note("%s ran out of room on %s: it is memory, so the lab limits it to %d MiB", h.ID, diskName(dir), usage.Blocks*uint64(usage.Bsize)>>20)
		case usage.Files > 0 && usage.Ffree == 0:
			h.lab.note("%s ran out of room on %s: it is memory, so the lab limits it to %d files", h.ID, diskName(dir), usage.Files)
		}
	}
}

func diskName(dir string) string {
	if dir == "/" {
		return "its disk"
	}
	return dir
}
