package sandbox

import (
	"cmp"
	"slices"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// tick is the unit of the times in /proc, on every architecture that Go supports.
const tick = 10 * time.Millisecond

// Load tells whether any thread of the family has or wants a processor, and how much processor time
// the family has had.
func (f *Family) Load() (busy bool, used time.Duration) {
	host, err := procfs.NewFS(f.proc)
	if err != nil {
		return false, 0
	}
	for _, member := range f.members() {
		used += time.Duration(int(member.UTime+member.STime)+member.CUTime+member.CSTime) * tick
		if busy = busy || member.State == "R"; busy || member.NumThreads == 1 {
			continue
		}
		threads, _ := host.AllThreads(member.PID) // it may have ended meanwhile
		for _, thread := range threads {
			stat, _ := thread.Stat()
			busy = busy || stat.State == "R"
		}
	}
	return busy, used
}

// KillLargest kills the member that has the most memory, and names it. first is set if that is the family's
// first process. ended reports whether it has gone.
func (f *Family) KillLargest() (name string, first bool, ended func() bool) {
	members := f.members()
	if len(members) == 0 {
		return "", false, nil
	}
	largest := slices.MaxFunc(members, func(a, b procfs.ProcStat) int { return cmp.Compare(a.RSS, b.RSS) })
	first = largest.PID == f.leader()
	f.signal(largest.PID, unix.SIGKILL)
	return largest.Comm, first, func() bool {
		return !slices.ContainsFunc(f.members(), func(member procfs.ProcStat) bool { return member.PID == largest.PID })
	}
}
