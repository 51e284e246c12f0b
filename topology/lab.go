// Package topology is the lab and the ways to break it. It knows no implementation and no scenario.
//
// Apart from StartSandbox, all of it runs inside a sandbox. Scenarios do not need it: they use
// package runner.
//
// A host has its own network, mount, UTS, IPC and PID namespaces, and its own /dev. Its PID 1 only mounts /proc
// and reaps orphans. Each program starts in a cgroup namespace of its own, which marks all that it starts.
// Code that runs in a sandbox must know two things:
//
//   - A namespace belongs to a thread. Enter runs a function on a thread that joins the namespaces and is then
//     thrown away; goroutines started from it are outside. In a host, that thread has no /proc/self.
//   - PID 1 must wait for orphans, which races with os/exec. So every program starts through Host.Run or a Service.
package topology

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/reconverge/reconverge/topology/internal/intercept"
	"github.com/reconverge/reconverge/topology/internal/sandbox"
	"github.com/reconverge/reconverge/topology/internal/shell"
)

// Sandbox is the caller's connection to a sandbox.
type Sandbox = sandbox.Sandbox

// StartSandbox runs this executable again as a sandbox, where Dispatch takes over.
func StartSandbox() (*Sandbox, error) { return sandbox.Start() }

// Dispatch returns at once, unless this process was started as a part of a lab. In a sandbox it calls
// serve with the connection to the caller, and exits.
func Dispatch(serve func(caller io.ReadWriter) error) {
	shell.Dispatch()
	switch filepath.Base(os.Args[0]) {
	case intercept.ShimName:
		intercept.Shim()
	case datapathTrial:
		createTrialDatapath()
	case sandbox.KeeperName:
		sandbox.Keep()
	case sandbox.Name:
		caller, err := sandbox.Init()
		if err == nil {
			err = serve(caller)
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
}

// Datapath is the part of OVS that forwards packets.
type Datapath string

// The datapaths.
const (
	Userspace Datapath = "userspace"
	Kernel    Datapath = "kernel"
)

// Places that every host sees.
const (
	// SharedDir holds what Config.Shared and Config.Embedded name.
	SharedDir = sandbox.Shared
	// BinDir holds Config.Programs, and is on the PATH.
	BinDir = SharedDir + "/bin"
	// HostsFile has a line per host: id, name, group, index, underlay and management address.
	HostsFile = SharedDir + "/hosts"
)

// Config describes a lab before it has hosts.
type Config struct {
	// Root is the file system that the hosts' files come from.
	Root     string
	Datapath Datapath
	// IPv6 turns that family on, and gives the underlay and the external network addresses of both. Underlay6
	// leaves the underlay none of IPv4.
	IPv6, Underlay6 bool
	// Shared maps names under SharedDir to paths of the machine, and Embedded to files in memory.
	Shared   map[string]string
	Embedded map[string]fs.FS
	// Programs are the names under which the hosts can run this executable.
	Programs []string
	// OnService, OnLog and OnNote are called from many goroutines.
	OnService func(ServiceEvent)
	OnLog     func(host, program string, line []byte)
	// OnNote, if set, hears once of each limit that a host has hit, and each bug that the lab works around.
	OnNote func(text string)
}

// Lab is a set of hosts, joined by two networks, or three.
type Lab struct {
	config     Config
	underlay   *Network
	management *Network
	external   *Network
	outside    *Outside

	mu    sync.Mutex
	hosts []*Host
	// added counts the hosts that have ever been added.
	added int
	// addresses holds every underlay address that a host has had.
	addresses []netip.Addr

	builds ovsBuilds
	// notes holds the texts that OnNote has heard.
	notes sync.Map
}

// NewLab makes the sandbox's lab.
func NewLab(config Config) (*Lab, error) {
	if err := sandbox.Stage(config.Root, config.Shared); err != nil {
		return nil, err
	}
	for name, files := range config.Embedded {
		if err := unpack(files, filepath.Join(sandbox.SharedSource, name)); err != nil {
			return nil, err
		}
	}
	bin := filepath.Join(sandbox.SharedSource, filepath.Base(BinDir))
	err := errors.Join(sandbox.DisableIPv6(), os.MkdirAll(bin, 0o755))
	for _, name := range config.Programs {
		// This link stays right even if the file is replaced by a new build during the run.
		err = errors.Join(err, os.Symlink("/proc/1/exe", filepath.Join(bin, name)))
	}
	if err != nil {
		return nil, err
	}
	lab := &Lab{config: config, builds: ovsBuilds{byRoot: map[string]*ovsBuild{}}}
	if lab.underlay, err = newNetwork("underlay", UnderlayLink, UnderlayPrefix()); err != nil {
		return nil, err
	}
	if lab.underlay.only6 = config.Underlay6; lab.hostsHaveIPv6() {
		lab.underlay.prefix6 = UnderlayPrefix6()
	}
	if lab.management, err = newNetwork("management", ManagementLink, netip.MustParsePrefix("198.19.0.0/16")); err != nil {
		return nil, err
	}
	return lab, nil
}

// unpack makes every file executable, because embedded files have lost their modes.
func unpack(files fs.FS, dir string) error {
	if err := os.CopyFS(dir, files); err != nil {
		return err
	}
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Chmod(path, 0o755))
	})
}

// Datapath is the datapath of the lab's switches.
func (l *Lab) Datapath() Datapath { return l.config.Datapath }

// Underlay is the network that carries tunnels.
func (l *Lab) Underlay() *Network { return l.underlay }

// Management is the network that carries control traffic.
func (l *Lab) Management() *Network { return l.management }

// Hosts lists the hosts in the order in which they were added.
func (l *Lab) Hosts() []*Host {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.hosts)
}

// publishHosts rewrites HostsFile. The caller holds l.mu.
func (l *Lab) publishHosts() error {
	var table strings.Builder
	for _, h := range l.hosts {
		fmt.Fprintln(&table, h.ID, h.name, h.Group, h.Index, h.UnderlayIP, h.ManagementIP)
	}
	path := filepath.Join(sandbox.SharedSource, filepath.Base(HostsFile))
	if err := os.WriteFile(path+".new", []byte(table.String()), 0o644); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
