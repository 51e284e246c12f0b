package topology

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4/nclient4"
)

// dhcpRetry is how soon a guest asks again. A real one waits for seconds, which would hide when the network was ready.
const dhcpRetry = 100 * time.Millisecond

// dhcpClient is a guest's.
type dhcpClient struct {
	// stop is nil unless it has been started.
	stop  func()
	lease atomic.Pointer[nclient4.Lease]
}

// StartDHCP has the workload ask for an address until it gets one, or is removed. It takes what the lease gives.
func (w *Workload) StartDHCP() error {
	var client *nclient4.Client
	if err := w.Enter(func() (err error) {
		client, err = nclient4.New(WorkloadLink, nclient4.WithTimeout(dhcpRetry), nclient4.WithRetry(2))
		return err
	}); err != nil {
		return fmt.Errorf("start a DHCP client: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	w.dhcp.stop = func() { cancel(); <-done }
	go func() {
		defer client.Close() // which waits for the kernel, and so comes last
		defer close(done)
		for ctx.Err() == nil {
			pace := time.After(dhcpRetry)
			if lease, err := client.Request(ctx); err == nil {
				if err := w.accept(lease); err != nil {
					w.Host.lab.note("a workload on %s could not use its DHCP lease: %v", w.Host.ID, err)
				}
				return
			}
			select {
			case <-ctx.Done():
			case <-pace:
			}
		}
	}()
	return nil
}

func (w *Workload) accept(lease *nclient4.Lease) error {
	ip, _ := netip.AddrFromSlice(lease.ACK.YourIPAddr.To4())
	bits, whole := lease.ACK.SubnetMask().Size()
	if whole == 0 {
		return errors.New("it has no subnet mask")
	}
	given := Address{Prefix: netip.PrefixFrom(ip, bits)}
	if routers := lease.ACK.Router(); len(routers) > 0 {
		given.Gateway, _ = netip.AddrFromSlice(routers[0].To4())
	}
	defer w.dhcp.lease.Store(lease)
	return w.take(given)
}

// LeasedBy is the DHCP server that gave the workload its lease, if any has.
func (w *Workload) LeasedBy() (server netip.Addr, leased bool) {
	if lease := w.dhcp.lease.Load(); lease != nil {
		return netip.AddrFromSlice(lease.ACK.ServerIdentifier().To4())
	}
	return server, false
}

// stopDHCP reports whether the client was still asking.
func (w *Workload) stopDHCP() (asking bool) {
	if w.dhcp.stop == nil {
		return false
	}
	w.dhcp.stop()
	return w.dhcp.lease.Load() == nil
}

// Renew asks the server that gave the workload its lease to extend that, until it answers or ctx ends. It returns
// a ProgramError unless the workload may keep its address.
func (w *Workload) Renew(ctx context.Context) (lasts time.Duration, err error) {
	failure := &ProgramError{Host: w.Host.ID, Program: "the DHCP server", Problem: "has given it no lease"}
	for ; ctx.Err() == nil; time.Sleep(dhcpRetry / 10) {
		old := w.dhcp.lease.Load()
		if old == nil {
			continue
		}
		renewed, err := w.renewOnce(ctx, old)
		switch _, refused := errors.AsType[*nclient4.ErrNak](err); {
		case refused:
			failure.Problem = "refused it"
			return 0, failure
		case err != nil:
			failure.Problem = fmt.Sprintf("at %s did not answer", old.ACK.ServerIdentifier())
		case !renewed.ACK.YourIPAddr.Equal(old.ACK.YourIPAddr):
			failure.Problem = fmt.Sprintf("gave %s in place of %s", renewed.ACK.YourIPAddr, old.ACK.YourIPAddr)
			return 0, failure
		default:
			w.dhcp.lease.Store(renewed)
			return renewed.ACK.IPAddressLeaseTime(0), nil
		}
	}
	failure.TimedOut = true
	return 0, failure
}

func (w *Workload) renewOnce(ctx context.Context, old *nclient4.Lease) (*nclient4.Lease, error) {
	var client *nclient4.Client
	if err := w.Enter(func() (err error) {
		client, err = nclient4.New(WorkloadLink, nclient4.WithTimeout(dhcpRetry), nclient4.WithRetry(3),
			nclient4.WithUnicast(&net.UDPAddr{Port: nclient4.ClientPort}),
			nclient4.WithServerAddr(&net.UDPAddr{IP: old.ACK.ServerIdentifier(), Port: nclient4.ServerPort}))
		return err
	}); err != nil {
		return nil, err
	}
	defer client.Close()
	return client.Renew(ctx, old)
}
