package topology

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/reconverge/reconverge/topology/internal/ovs"
)

// The roles of Open vSwitch's two daemons.
const (
	RoleDatabase = "ovsdb"
	RoleSwitch   = "vswitchd"
)

// Bridge is an OVS bridge with its ports and flows.
type Bridge = ovs.Bridge

// OVSConfig describes a host's Open vSwitch.
type OVSConfig struct {
	// Database and Switch, if set, take the place of the lab's daemons.
	Database, Switch *ServiceConfig
	// Remotes are further addresses for the lab's ovsdb-server.
	Remotes []string
	// Bare leaves out what deals with wrong cached flows of OVS: the spare tunnel ports, the flush, and ForgetOldPorts.
	Bare bool
}

// OVS is a host's Open vSwitch.
type OVS struct {
	Database, Switch *Service
	// Stock is set if both are the lab's, and none the implementation's.
	Stock bool

	host *Host
	bare bool
	// restoring is held while the underlay is restored, which both daemons' starts lead to.
	restoring sync.Mutex
	// started is when ovs-vswitchd last got ready.
	started atomic.Pointer[time.Time]
	// version is that of the latest ovs-vswitchd.
	version atomic.Pointer[ovs.Version]
	// serving is the build that the lab last prepared the database for.
	serving atomic.Pointer[ovsBuild]
}

// AddOVS registers the two daemons as services, without starting them.
func (h *Host) AddOVS(config OVSConfig) (*OVS, error) {
	o := &OVS{Stock: config.Database == nil && config.Switch == nil, host: h, bare: config.Bare}
	database := daemon(RoleDatabase, ovs.Server(config.Remotes))
	database.Ready.Listen, database.prepare = ovs.Socket, o.prepareDatabase
	vswitchd := daemon(RoleSwitch, ovs.Switch(h.userspace))
	if config.Database != nil {
		database = *config.Database
		if database.Ready.Listen == "" {
			database.Ready.Listen = ovs.Socket
		}
	}
	if config.Switch != nil {
		vswitchd = *config.Switch
	}
	database.finish = func(ctx context.Context) error {
		switch err := h.ports.follow(); {
		case err != nil:
			return err
		case o.Switch.PID() != 0 && !o.Switch.Paused():
			return o.restoreUnderlay(ctx)
		case config.Switch != nil: // it may wait for jobs that read the ids; the lab's own starts at once
			return o.recordIdentity(ctx)
		}
		return nil
	}
	vswitchd.finish = func(ctx context.Context) error {
		if !o.Database.await(ctx, func() bool { return o.Database.ready }) {
			return context.Cause(ctx)
		}
		if config.Switch != nil { // it cannot be asked its version until it answers
			if _, err := o.Run(ctx, ovs.Touch(time.Now().UnixNano())...); err != nil {
				return err
			}
		}
		if err := o.learnVersion(ctx, config.Switch == nil); err != nil {
			return err
		}
		if err := o.restoreUnderlay(ctx); err != nil {
			return err
		}
		o.started.Store(new(time.Now()))
		return o.dropOrphanedFlows(ctx)
	}
	o.Database, o.Switch = h.AddService(database), h.AddService(vswitchd)
	h.ovs.Store(o)

	return o, h.Enter(makeOVSFolders)
}

func daemon(role string, argv []string) ServiceConfig {
	return ServiceConfig{
		Name: argv[0], Role: role, Command: func() Command { return Command{Argv: argv} },
		Ready:   Readiness{Timeout: time.Minute},
		Restart: "always", RestartDelay: 100 * time.Millisecond, StartLimit: 5,
	}
}

// OVS is the host's Open vSwitch, or nil.
func (h *Host) OVS() *OVS { return h.ovs.Load() }

// UnderlayDevice is the link that holds the host's underlay address, given whether it runs OVS.
func (l *Lab) UnderlayDevice(withOVS bool) string {
	if withOVS && l.Datapath() == Userspace {
		return ovs.UnderlayBridge
	}
	return UnderlayLink
}

// restoreUnderlay waits until the switch has applied its database, and gives the host its underlay
// address. That is the host's own network configuration, and no part of an implementation.
func (o *OVS) restoreUnderlay(ctx context.Context) error {
	o.restoring.Lock()
	defer o.restoring.Unlock()
	h := o.host
	identity, err := o.identify()
	if err != nil {
		return err
	}
	argv := append(ovs.Touch(time.Now().UnixNano()), identity...)
	if h.bridgesUnderlay() {
		argv = slices.Concat(argv, ovs.AddUnderlay(UnderlayLink, h.lab.underlay.mac(h)), o.spareTunnels())
	}
	if _, err := o.Run(ctx, argv...); err != nil || !h.bridgesUnderlay() {
		return err
	}
	uplink, err := h.netlink.LinkByName(UnderlayLink)
	if err != nil {
		return err
	}
	addresses, err := Dump(func() ([]netlink.Addr, error) { return h.netlink.AddrList(uplink, netlink.FAMILY_ALL) })
	for _, address := range addresses {
		err = errors.Join(err, h.netlink.AddrDel(uplink, &address))
	}
	if err := errors.Join(err, h.bringUp(ovs.UnderlayBridge, h.lab.underlay.addresses(h)...)); err != nil {
		return &ProgramError{
			Host: h.ID, Program: "ovs-vswitchd", Lab: true, Log: o.Switch.Processes().program.tail(),
			Problem: "has no userspace datapath, which needs access to /dev/net/tun: " + err.Error(),
		}
	}
	return nil
}

// Run executes one of OVS's tools for the lab's own purposes.
func (o *OVS) Run(ctx context.Context, argv ...string) ([]byte, error) {
	return o.run(ctx, Command{Argv: argv})
}

func (o *OVS) run(ctx context.Context, command Command) ([]byte, error) {
	output, err := o.host.Run(ctx, command)
	if failure, ok := errors.AsType[*ProgramError](err); ok {
		failure.Lab = true
	}
	return output, err
}

// Responsive reports whether both daemons are ready and not frozen.
func (o *OVS) Responsive() bool { return o.Database.responsive() && o.Switch.responsive() }

// Bridges lists the implementation's bridges.
func (o *OVS) Bridges(ctx context.Context) ([]Bridge, error) {
	bridges, err := o.listBridges(ctx)
	if err != nil {
		return nil, &ProgramError{Host: o.host.ID, Program: "ovsdb-server", Lab: true, Problem: "did not list the bridges: " + err.Error()}
	}
	for i := 0; err == nil && i < len(bridges); i++ {
		var output []byte
		output, err = o.Run(ctx, ovs.DumpFlows(bridges[i].Name)...)
		bridges[i].Flows = ovs.ParseFlows(output)
	}
	return bridges, err
}

func (o *OVS) listBridges(ctx context.Context) ([]Bridge, error) {
	conn, err := o.host.dialDatabase()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	return ovs.ListBridges(conn)
}

func (h *Host) dialDatabase() (conn net.Conn, err error) {
	err = h.Enter(func() (err error) {
		conn, err = net.Dial("unix", ovs.Socket)
		return err
	})
	return conn, err
}

func (s *Service) responsive() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ready && !s.paused
}
