package pool

import (
	"fmt"
	"math"
	"os"
	"path"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/runner/internal/engine"
)

// resources are amounts of what a machine has only so much of.
type resources struct{ megabytes, descriptors, neighbours, threads, namespaces int64 }

// size is what a lab has to have and to probe.
type size struct{ nodes, workloads, endpoints, pairs, tunnels int64 }

func (j *Job) size() size {
	c := j.Conditions
	nodes := int64(c.Nodes)
	var workloads, each int64
	for n := range c.Nodes {
		count := int64(c.WorkloadsOn(n))
		workloads, each = workloads+count, max(each, count)
	}
	endpoints := workloads
	if j.Impl.Lacks("path:host") == "" {
		endpoints, each = endpoints+nodes, each+1
	}
	pairs, tunnels := endpoints*(endpoints-1), nodes*(nodes-1)
	if (engine.Setup{Conditions: c, Settings: j.Settings}).Sampled() {
		// To and from the target, which scenarios give one more workload, and each endpoint's partner.
		pairs, tunnels = 2*endpoints*(each+2), 4*nodes
	}
	return size{nodes, workloads, endpoints, pairs, tunnels}
}

// demand estimates what the lab takes. Of an implementation it counts what a small agent does.
func (s size) demand() resources {
	return resources{
		megabytes: 100 + 32*s.nodes + s.workloads/2 + s.pairs/64,
		// Each pair holds a connection open, both ends of which are the sandbox's. Most of an endpoint's are its source ports.
		descriptors: 200 + 10*s.nodes + 26*s.endpoints + 2*s.pairs,
		neighbours:  s.pairs + s.tunnels + 2*s.nodes,
		threads:     50 + 16*s.nodes,
		namespaces:  2 + s.nodes + s.workloads,
	}
}

// limit is one resource: how much of it a lab needs, and the machine has.
type limit struct {
	need, have int64
	what, cure string
	// own is set if each lab gets that much.
	own bool
}

func limits(need, have resources) []limit {
	raise := func(setting string, to int64) string { return fmt.Sprintf("sudo sysctl %s=%d", setting, 2*to) }
	return []limit{
		{need.megabytes, have.megabytes, "MB of memory", "free some, or raise the control group's memory.max", false},
		{need.descriptors, have.descriptors, "file descriptors", fmt.Sprint("raise the hard limit: ulimit -Hn ", 2*need.descriptors), true},
		{need.neighbours, have.neighbours, "entries of the neighbour table", raise("net.ipv4.neigh.default.gc_thresh3", need.neighbours), false},
		{need.threads, have.threads, "threads", "raise the least of kernel.pid_max, kernel.threads-max and the control group's pids.max", false},
		{need.namespaces, have.namespaces, "network namespaces", raise("user.max_net_namespaces", need.namespaces), false},
	}
}

// oversized says why the machine cannot hold the job's lab, or is empty if it can.
func (j *Job) oversized() string {
	var reasons []string
	for _, l := range limits(j.size().demand(), machine()) {
		if l.need > l.have {
			reasons = append(reasons, fmt.Sprintf("about %d %s, where the machine has %d (%s)", l.need, l.what, l.have, l.cure))
		}
	}
	if reasons == nil {
		return ""
	}
	return "the lab needs " + strings.Join(reasons, ", and ")
}

// share is the largest part that the job's lab takes of anything that labs share.
func (j *Job) share() (most float64) {
	for _, l := range limits(j.size().demand(), machine()) {
		if !l.own {
			most = max(most, float64(l.need)/float64(max(1, l.have)))
		}
	}
	return most
}

// machine is read once, before any lab has taken its part.
var machine = sync.OnceValue(func() resources {
	descriptors := unix.Rlimit{Max: math.MaxInt64}
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &descriptors)
	return resources{
		megabytes: min(
			number("/proc/meminfo", "MemAvailable:")>>10,
			controlGroup("", "memory.max")>>20, controlGroup("memory", "memory.limit_in_bytes")>>20),
		descriptors: int64(min(descriptors.Max, math.MaxInt64)),
		// All namespaces share one table. Only the machine's own shows its size.
		neighbours: number("/proc/sys/net/ipv4/neigh/default/gc_thresh3", ""),
		threads: min(
			number("/proc/sys/kernel/pid_max", ""), number("/proc/sys/kernel/threads-max", ""),
			controlGroup("", "pids.max"), controlGroup("pids", "pids.max")),
		namespaces: number("/proc/sys/user/max_net_namespaces", ""),
	}
})

// number reads what follows a label in a file. What is missing, or is "max", sets no limit.
func number(file, label string) int64 {
	text, _ := os.ReadFile(file)
	_, rest, _ := strings.Cut(string(text), label)
	n := int64(math.MaxInt64)
	_, _ = fmt.Sscan(rest, &n)
	return n
}

// controlGroup is the least that a setting has in this process's group and those above it. Version 2
// has no controller.
func controlGroup(controller, setting string) int64 {
	groups, _ := os.ReadFile("/proc/self/cgroup")
	_, group, found := strings.Cut(string(groups), ":"+controller+":")
	group, _, _ = strings.Cut(group, "\n")
	least := int64(math.MaxInt64)
	for ; found; group = path.Dir(group) {
		least = min(least, number(path.Join("/sys/fs/cgroup", controller, group, setting), ""))
		found = len(group) > 1
	}
	return least
}
