package ruleset

import (
	"encoding/binary"
	"testing"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/google/nftables/xt"
	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/runner/internal/diagnose/kernel"
)

func TestHowARuleReads(t *testing.T) {
	payload := func(base expr.PayloadBase, offset uint32) expr.Any {
		return &expr.Payload{DestRegister: 1, Base: base, Offset: offset}
	}
	meta := func(key expr.MetaKey) expr.Any { return &expr.Meta{Key: key, Register: 1} }
	compare := func(op expr.CmpOp, data ...byte) expr.Any { return &expr.Cmp{Register: 1, Op: op, Data: data} }
	mask := func(data ...byte) expr.Any { return &expr.Bitwise{SourceRegister: 1, DestRegister: 1, Mask: data} }
	number := func(n uint32) []byte { return binary.NativeEndian.AppendUint32(nil, n) }
	source, port := payload(expr.PayloadBaseNetworkHeader, 12), payload(expr.PayloadBaseTransportHeader, 2)
	drop := &expr.Verdict{Kind: expr.VerdictDrop}
	const is, isNot = expr.CmpOpEq, expr.CmpOpNeq

	for want, program := range map[string][]expr.Any{
		"l4proto udp dport 4789 drop":           {meta(expr.MetaKeyL4PROTO), compare(is, 17), port, compare(is, 0x12, 0xb5), &expr.Counter{}, drop},
		"dport 256-65535 dport 0-512 drop":      {port, compare(expr.CmpOpGte, 1, 0), compare(expr.CmpOpLte, 2, 0), drop},
		"ip saddr != 10.244.0.0/16 masquerade":  {source, compare(isNot, 10, 244), &expr.Masq{}},
		"ip saddr 10.240.0.0/12 jump mine":      {source, mask(255, 240, 0, 0), compare(is, 10, 240, 0, 0), &expr.Verdict{Kind: expr.VerdictJump, Chain: "mine"}},
		"iifname veth* oifname br0 reject":      {meta(expr.MetaKeyIIFNAME), compare(is, []byte("veth")...), meta(expr.MetaKeyOIF), compare(is, number(3)...), &expr.Reject{}},
		"mark 0x4000/0x4000 drop":               {meta(expr.MetaKeyMARK), mask(number(0x4000)...), compare(is, number(0x4000)...), drop},
		"ct state established,related drop":     {&expr.Ct{Register: 1, Key: expr.CtKeySTATE}, mask(number(6)...), compare(isNot, number(0)...), drop},
		"dnat 10.0.0.9":                         {&expr.Immediate{Register: 1, Data: []byte{10, 0, 0, 9}}, &expr.NAT{Type: expr.NATTypeDestNAT, RegAddrMin: 1}},
		"mark":                                  {&expr.Immediate{Register: 1, Data: number(1)}, &expr.Meta{Key: expr.MetaKeyMARK, SourceRegister: true, Register: 1}},
		"dport != 53 masquerade":                {&expr.Match{Info: &xt.Udp{SrcPorts: [2]uint16{0, 65535}, DstPorts: [2]uint16{53, 53}, InvFlags: xt.UdpInvDestPorts}}, &expr.Target{Name: "MASQUERADE"}},
		"ether type arp [payload] drop":         {meta(expr.MetaKeyPROTOCOL), compare(is, 8, 6), source, compare(is, 10), drop},
		"[ip saddr] drop":                       {source, mask(255, 0, 255, 0), compare(is, 10, 0, 1, 0), drop},
		"[ip saddr in a set] drop":              {source, &expr.Lookup{SourceRegister: 1}, drop},
		"delegate":                              {source, &expr.Lookup{SourceRegister: 1, IsDestRegSet: true}},
		"[physdev] drop":                        {&expr.Match{Name: "physdev"}, drop},
		"[limit] drop":                          {source, &expr.Dynset{Exprs: []expr.Any{&expr.Limit{}}}, drop},
		"[object] drop":                         {&expr.Objref{Type: unix.NFT_OBJECT_QUOTA}, drop},
		"ip saddr 10.0.0.0/8 [expression] drop": {source, compare(is, 10), compare(is, 1), drop}, // the library has left out a load
	} {
		chain := Decode(&nftables.Chain{Table: &nftables.Table{Family: nftables.TableFamilyINet}}, []*nftables.Rule{{Exprs: program}}, map[int]string{3: "br0"})
		if got := kernel.FirewallText(chain.Rules[0]); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
