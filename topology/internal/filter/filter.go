// Package filter drops, rejects and counts frames on the sandbox's bridges, where no host can see it.
package filter

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
)

// Filter makes chains. Each fault has its own, so faults can overlap. The zero value is ready for use.
type Filter struct {
	mu   sync.Mutex
	conn *nftables.Conn
}

// serials numbers the chains of all filters, since they share their tables.
var serials atomic.Int32

// Chain is a list of rules that frames meet at one place.
type Chain struct {
	filter *Filter
	chain  *nftables.Chain
}

// Entering applies rules to the frames that enter a bridge. It outlasts the ports that they name.
func (f *Filter) Entering(rules ...Rule) (Chain, error) {
	return f.add(nftables.TableFamilyBridge, &nftables.Chain{Hooknum: nftables.ChainHookPrerouting}, rules)
}

// Leaving applies rules to the frames that leave a bridge. It outlasts the ports that they name.
func (f *Filter) Leaving(rules ...Rule) (Chain, error) {
	return f.add(nftables.TableFamilyBridge, &nftables.Chain{Hooknum: nftables.ChainHookPostrouting}, rules)
}

// OnPort applies rules to the frames that a port receives. Fewer kernels can reject on a bridge than here.
func (f *Filter) OnPort(port string, rules ...Rule) (Chain, error) {
	return f.add(nftables.TableFamilyNetdev, &nftables.Chain{Hooknum: nftables.ChainHookIngress, Device: port}, rules)
}

func (f *Filter) add(family nftables.TableFamily, chain *nftables.Chain, rules []Rule) (Chain, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.conn == nil {
		// Closing a socket waits for the kernel's clean-up, which would blur the fault's times.
		conn, err := nftables.New(nftables.AsLasting())
		if err != nil {
			return Chain{}, err
		}
		f.conn = conn
	}
	serial := serials.Add(1)
	chain.Table = f.conn.AddTable(&nftables.Table{Name: "faults", Family: family})
	// The newest comes first, so that it sees the frame that proves it.
	chain.Name, chain.Type, chain.Priority = fmt.Sprint("fault", serial), nftables.ChainTypeFilter, new(nftables.ChainPriority(-serial))
	f.conn.AddChain(chain)
	for i, rule := range rules {
		f.conn.AddRule(&nftables.Rule{Table: chain.Table, Chain: chain, Exprs: rule})
		// Each rule is echoed, and the socket holds only so many replies.
		if i%32 == 31 || i == len(rules)-1 {
			if err := f.conn.Flush(); err != nil {
				return Chain{}, fmt.Errorf("add a filter: %w", err)
			}
		}
	}
	return Chain{f, chain}, nil
}

// Count is how many frames the chain has dropped or rejected.
func (c Chain) Count() (frames uint64, err error) {
	c.filter.mu.Lock()
	defer c.filter.mu.Unlock()
	rules, err := c.filter.conn.GetRules(c.chain.Table, c.chain)
	for _, rule := range rules {
		for _, part := range rule.Exprs {
			if counter, ok := part.(*expr.Counter); ok {
				frames += counter.Packets
			}
		}
	}
	return frames, unlessGone(err)
}

// Remove deletes the chain.
func (c Chain) Remove() error {
	c.filter.mu.Lock()
	defer c.filter.mu.Unlock()
	c.filter.conn.DelChain(&nftables.Chain{Table: c.chain.Table, Name: c.chain.Name})
	return unlessGone(c.filter.conn.Flush())
}

// unlessGone allows for older kernels, which delete a port's chain with the port.
func unlessGone(err error) error {
	if errors.Is(err, unix.ENOENT) {
		return nil
	}
	return err
}
