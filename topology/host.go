package topology

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/topology/internal/sandbox"
)

// HostConfig describes a host to add.
type HostConfig struct {
	// ID is the lab's name for it, which never changes.
	ID    string
	Group string
	Index int
	// UnderlayIP is chosen by the lab if it is not set.
	UnderlayIP netip.Addr
	// External connects it to the external network.
	External bool
	// OwnLinks are those of the lab's links that it only sets up, and leaves to what runs on the host.
	OwnLinks []string
	// Cgroups lets it make cgroups below the one that the sandbox has been given.
	Cgroups bool
}

// Host is a machine of the lab, with its own network, processes, mounts, name and disk.
type Host struct {
	HostConfig
	ManagementIP netip.Addr
	// ExternalIP is set if it is on the external network.
	ExternalIP netip.Addr
	Disk       *Disk
	stack

	lab    *Lab
	serial int
	// name and services are guarded by lab.mu.
	name     string
	services []*Service

	stopWatching context.CancelFunc
	// printed counts the bytes of each log, by its name.
	printed sync.Map
	// madeUpSystemID is what the lab last gave OVS for want of another.
	madeUpSystemID string

	running atomic.Bool
	ports   *portKeeper
	ovs     atomic.Pointer[OVS]
	watcher atomic.Pointer[Watcher]
}

// AddHost adds a host that is switched off, and goes by its ID.
func (l *Lab) AddHost(config HostConfig) (*Host, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.added++
	h := &Host{HostConfig: config, ManagementIP: l.management.address(l.added), lab: l, serial: l.added, name: config.ID}
	if h.Disk = (&Disk{host: h}); h.External {
		h.ExternalIP = l.external.address(hostsPerOctet + h.serial)
	}
	var err error
	if h.UnderlayIP, err = l.takeAddress(config.UnderlayIP); err != nil {
		return nil, err
	}
	l.hosts = append(l.hosts, h)
	return h, l.publishHosts()
}

// takeAddress checks an underlay address or, if it is not set, picks one that no host has had. The
// caller holds l.mu.
func (l *Lab) takeAddress(ip netip.Addr) (netip.Addr, error) {
	if ip.IsValid() {
		ip = l.underlay.own(ip)
	}
	if at := slices.IndexFunc(l.hosts, func(h *Host) bool { return h.UnderlayIP == ip }); at >= 0 {
		return ip, fmt.Errorf("%s has the address %s", l.hosts[at].ID, ip)
	}
	for serial := 1; !ip.IsValid(); serial++ {
		if next := l.underlay.address(serial); !slices.Contains(l.addresses, next) {
			ip = next
		}
	}
	l.addresses = append(l.addresses, ip)
	return ip, nil
}

// SetUnderlayIP gives a host that is switched off another address. If ip is not set, the lab chooses.
func (h *Host) SetUnderlayIP(ip netip.Addr) error {
	h.lab.mu.Lock()
	defer h.lab.mu.Unlock()
	ip, err := h.lab.takeAddress(ip)
	if err != nil {
		return err
	}
	h.UnderlayIP = ip
	return h.lab.publishHosts()
}

// RemoveHost switches a host off for good.
func (l *Lab) RemoveHost(ctx context.Context, h *Host) error {
	if err := h.PowerOff(ctx); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hosts = slices.DeleteFunc(l.hosts, func(other *Host) bool { return other == h })
	return l.publishHosts()
}

// Running reports whether the host is switched on.
func (h *Host) Running() bool { return h.running.Load() }

// PowerOn gives the host fresh namespaces on its disk, and connects it. It has no services yet.
func (h *Host) PowerOn() error {
	disk, err := h.Disk.attach()
	if err != nil {
		return err
	}
	namespaces, err := sandbox.NewHost(disk, func() error { return h.open(h.lab.Datapath(), h.lab.hostsHaveIPv6()) })
	if err != nil {
		return err
	}
	h.namespaces.Store(namespaces)
	h.ports = &portKeeper{host: h}
	var on context.Context
	on, h.stopWatching = context.WithCancel(context.Background())
	go h.Disk.watchRoom(on)
	defer h.running.Store(true)
	if h.Cgroups {
		err = h.showCgroups()
	}
	return errors.Join(
		err,
		h.Enter(mountNamespacesDir),
		h.Disk.applyRoot(),
		h.applyName(),
		h.lab.underlay.plug(h),
		h.lab.management.plug(h),
		h.configure(h.lab.underlay),
		h.configure(h.lab.management),
		h.joinExternal(),
		h.ports.refresh(),
	)
}

func (h *Host) showCgroups() error {
	return h.Enter(func() error { return sandbox.ShowCgroups(h.Cgroups) })
}

// PowerOff pulls the plug: every process dies at once, and only the disk stays.
func (h *Host) PowerOff(ctx context.Context) error {
	if !h.running.Swap(false) {
		return nil
	}
	// The cables go first, so that the peers hear no goodbye from the dying sockets.
	err := errors.Join(h.lab.underlay.unplug(h), h.lab.management.unplug(h))
	if h.External {
		err = errors.Join(err, h.lab.external.unplug(h))
	}
	h.stopWatching()
	for _, service := range slices.Backward(h.Services()) {
		service.StopAbruptly()
	}
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	select {
	case <-h.namespaces.Load().KillAll():
	case <-ctx.Done():
		err = errors.Join(err, fmt.Errorf("the processes of %s did not end: %w", h.ID, context.Cause(ctx)))
	}
	h.ports.close()
	h.close()
	h.ovs.Store(nil)
	h.lab.mu.Lock()
	defer h.lab.mu.Unlock()
	h.services = nil
	return err
}

// Name is the name that the host goes by.
func (h *Host) Name() string {
	h.lab.mu.Lock()
	defer h.lab.mu.Unlock()
	return h.name
}

// SetName changes the hostname.
func (h *Host) SetName(name string) error {
	h.lab.mu.Lock()
	h.name = name
	err := h.lab.publishHosts()
	h.lab.mu.Unlock()
	if err != nil || !h.Running() {
		return err
	}
	return h.applyName()
}

func (h *Host) applyName() error {
	name := h.Name()
	return h.Enter(func() error {
		return errors.Join(
			unix.Sethostname([]byte(name)),
			writeFile("/etc/hostname", []byte(name+"\n"), 0o644),
			writeFile("/etc/hosts", fmt.Appendf(nil, "127.0.0.1 localhost\n%s %s\n", h.ManagementIP, name), 0o644),
			writeFile("/etc/resolv.conf", nil, 0o644),
		)
	})
}

// Sync prepares the links and OVS ports that have appeared. Until it returns, probes through them
// cannot be trusted.
func (h *Host) Sync(ctx context.Context) error {
	if err := h.ports.sync(ctx); err != nil {
		return fmt.Errorf("%s: %w", h.ID, err)
	}
	return nil
}

// poll waits for something that the kernel does not announce. The pause grows with the wait, so that
// it never adds more than a small share to it.
func poll(ctx context.Context, done func() bool) error {
	for start := time.Now(); !done(); {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(min(time.Millisecond+time.Since(start)/8, 200*time.Millisecond)):
		}
	}
	return nil
}
