package probe

import (
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/reports/history"
)

// arrival is a probe as its receiver got it.
type arrival struct {
	number uint32
	source netip.Addr
	data   []byte
}

func addressOf(peer unix.Sockaddr) netip.Addr {
	if peer, ok := peer.(*unix.SockaddrInet4); ok {
		return netip.AddrFrom4(peer.Addr)
	}
	return netip.Addr{}
}

// inspect records what is wrong with a probe that has reached its receiver.
func (rx *receiver) inspect(t *path, got arrival) {
	flaw, slot := history.Flaw{At: rx.prober.now, Path: t.index}, &t.heard[got.number%uint32(len(t.heard))]
	// A host chooses among its addresses, and commonly sees a workload under that of its node.
	keepsSource := !rx.allowed.Masquerade && t.from.Tenant != 0 && t.to.Tenant != 0
	switch {
	case got.number == 0 || got.number > t.numbered || !whole(got.data, t.size()):
		flaw.Damage = history.Changed
	case *slot == got.number:
		flaw.Damage = history.Repeated
	case keepsSource && got.source != t.from.Address.Addr():
		flaw.Damage, flaw.Source = history.Rewritten, got.source.String()
	}
	if *slot = got.number; flaw.Damage != "" && (t.flawed == 0 || rx.prober.now-t.flawed >= history.FlawSpacing) {
		t.flawed, rx.flaws = rx.prober.now, append(rx.flaws, flaw)
	}
}
