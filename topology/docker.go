package topology

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/topology/internal/docker"
	"github.com/reconverge/reconverge/topology/internal/sandbox"
)

const (
	roleDocker = "dockerd"
	// dockerTimeout bounds each thing that the lab asks of an engine.
	dockerTimeout = 30 * time.Second
)

// Docker is a host's container engine. It goes when the host is switched off.
type Docker struct {
	// Service is dockerd. Stopping it ends every container.
	Service *Service

	bridge string
	client *docker.Client
	// starting is held while the engine or a container starts, which may take a restart. A removal only reads it.
	starting sync.RWMutex
	// seen is the bridge as the engine read it at its start.
	seen atomic.Pointer[bridgeState]
}

type bridgeState struct {
	address netip.Prefix
	mtu     int
}

// AddDocker registers an engine without starting it. Its containers start on a Linux bridge that the
// implementation makes and addresses or, if bridge is empty, with no link.
func (h *Host) AddDocker(bridge string) (d *Docker, err error) {
	d = &Docker{bridge: bridge}
	d.client, err = docker.NewClient(func() (conn net.Conn, err error) {
		err = h.Enter(func() error {
			conn, err = net.Dial("unix", docker.Socket)
			return err
		})
		return conn, err
	})
	if !h.Cgroups {
		err = errors.Join(err, h.showCgroups())
	}
	if err := errors.Join(err, h.Disk.WriteFile(docker.ConfigFile, docker.Config(), 0o644)); err != nil {
		return nil, fmt.Errorf("prepare Docker on %s: %w", h.ID, err)
	}
	d.Service = h.AddService(ServiceConfig{
		Name: "dockerd", Role: roleDocker, Command: d.command,
		Ready: Readiness{Listen: docker.Socket, Timeout: dockerTimeout}, finish: d.client.Prepare,
		prepare: func() error { return h.Enter(func() error { return os.RemoveAll(docker.NetworkState) }) },
		// A respawn would end the containers, and look like the implementation's outage. Giving up is an error.
		Restart: "always", StartLimit: 0, stopsItsChildren: true,
	})
	return d, nil
}

func (d *Docker) command() Command {
	if d.bridge == "" {
		return Command{Argv: []string{"dockerd", "--bridge=none"}}
	}
	return Command{Argv: []string{"dockerd", "--bridge=" + d.bridge, "--mtu=" + strconv.Itoa(d.seen.Load().mtu)}}
}

// Start starts the engine, once its bridge has an address, and waits until it is ready. It may be called again.
func (d *Docker) Start(ctx context.Context) error {
	d.starting.Lock()
	defer d.starting.Unlock()
	return d.start(ctx)
}

func (d *Docker) start(ctx context.Context) error {
	if !d.Service.Wanted() {
		bridge, err := d.awaitBridge(ctx)
		if err != nil {
			return err
		}
		d.seen.Store(&bridge)
		if err := d.Service.Start(); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, dockerTimeout)
	defer cancel()
	return d.Service.WaitReady(ctx)
}

func (d *Docker) awaitBridge(ctx context.Context) (bridge bridgeState, err error) {
	if d.bridge == "" {
		return bridge, nil
	}
	h := d.Service.host
	ctx, cancel := context.WithTimeout(ctx, dockerTimeout)
	defer cancel()
	err = poll(ctx, func() bool {
		link, err := h.netlink.LinkByName(d.bridge)
		if err != nil {
			return false
		}
		addresses, err := h.netlink.AddrList(link, netlink.FAMILY_V4)
		if err != nil || len(addresses) == 0 {
			return false
		}
		bridge = bridgeState{netip.MustParsePrefix(addresses[0].IPNet.String()), link.Attrs().MTU}
		return true
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = &ProgramError{Host: h.ID, Program: "the implementation", Problem: "gave Docker's bridge " + d.bridge + " no address", TimedOut: true}
	}
	return bridge, err
}

// followBridge restarts an engine whose bridge has moved to another address, since it reads that only at its start.
func (d *Docker) followBridge(ctx context.Context) error {
	if !d.Service.Wanted() {
		return fmt.Errorf("%s is not running", d.Service)
	}
	bridge, err := d.awaitBridge(ctx)
	if err != nil {
		return err
	}
	if bridge.address != d.seen.Load().address {
		d.Service.Stop()
	}
	return d.start(ctx)
}

// AddWorkload starts a container.
func (d *Docker) AddWorkload(id string) (*Workload, error) {
	d.starting.Lock()
	defer d.starting.Unlock()
	if err := d.followBridge(context.Background()); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), dockerTimeout)
	defer cancel()
	pid, err := d.client.Run(ctx, id, d.bridge != "")
	if err != nil {
		return nil, fmt.Errorf("start a container on %s: %w", d.Service.host.ID, err)
	}
	process := d.Service.host.namespaces.Load().Outside(fmt.Sprint("/proc/", pid))
	w, err := d.Service.host.addWorkload(id, func(prepare func() error) (*sandbox.Namespaces, error) {
		return sandbox.NetworkAt(process+"/ns/net", prepare)
	})
	if err != nil {
		return nil, err
	}
	w.container = &container{engine: d, name: id}
	w.container.process, err = sandbox.OpenProcess(process)
	return w, err
}

// container is what runs in a workload.
type container struct {
	engine  *Docker
	name    string
	process sandbox.Handle
}

func (c *container) remove() error {
	defer c.process.Close()
	c.engine.starting.RLock()
	defer c.engine.starting.RUnlock()
	if !c.engine.Service.Wanted() {
		c.process.Signal(unix.SIGKILL) // it has mostly ended with its engine
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), dockerTimeout)
	defer cancel()
	if err := c.engine.client.Remove(ctx, c.name); err != nil {
		return fmt.Errorf("remove the container %s: %w", c.name, err)
	}
	return nil
}
