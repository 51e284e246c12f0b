package sandbox

import (
	"os"
	"path/filepath"
	"strconv"

	"github.com/prometheus/procfs"
)

// Files lists what the family's members have open, as /proc names it.
func (f *Family) Files() (targets []string) {
	for _, member := range f.members() {
		links, _ := filepath.Glob(filepath.Join(f.proc, strconv.Itoa(member.PID), "fd", "*"))
		for _, link := range links {
			if target, err := os.Readlink(link); err == nil { // it may have been closed meanwhile
				targets = append(targets, target)
			}
		}
	}
	return targets
}

// Names lists the family's members, and the children that they have not waited for.
func (f *Family) Names() (names []string) {
	parents := map[int]bool{}
	for _, member := range f.members() {
		names, parents[member.PID] = append(names, member.Comm), true
	}
	host, err := procfs.NewFS(f.proc)
	if err != nil {
		return names
	}
	processes, _ := host.AllProcs() // the host may have been switched off
	for _, process := range processes {
		if stat, err := process.Stat(); err == nil && stat.State == "Z" && stat.NumThreads == 1 && parents[stat.PPID] {
			names = append(names, stat.Comm+" <defunct>")
		}
	}
	return names
}
