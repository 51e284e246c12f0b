package sandbox

import (
	"path/filepath"
	"strconv"

	"github.com/prometheus/procfs"
)

// Running is a process of a host.
type Running struct {
	// PID is its id in the host.
	PID int
	// Path is where the host has, or had, its executable. File opens that very file from the sandbox.
	Path, File string
	// Dir is its working directory.
	Dir  string
	Args []string
}

// Running lists a host's processes, but for the first.
func (n *Namespaces) Running() (list []Running, err error) {
	proc := n.Outside("/proc")
	host, err := procfs.NewFS(proc)
	if err != nil {
		return nil, err
	}
	processes, err := host.AllProcs()
	for _, process := range processes {
		path, _ := process.Executable() // one that has ended has none
		dir, _ := process.Cwd()
		if args, _ := process.CmdLine(); path != "" && process.PID != 1 {
			list = append(list, Running{process.PID, path, filepath.Join(proc, strconv.Itoa(process.PID), "exe"), dir, args})
		}
	}
	return list, err
}

// PIDs lists the family's members by their ids in the host.
func (f *Family) PIDs() (pids []int) {
	for _, member := range f.members() {
		pids = append(pids, member.PID)
	}
	return pids
}
