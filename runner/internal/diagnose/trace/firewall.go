package trace

import (
	"cmp"
	"net/netip"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose/kernel"
)

// maxSuspects is how many rules of one hook a trace notes that may stop the packet.
const maxSuspects = 6

// passage is a packet's way through a hook of the firewall, from one link to another.
type passage struct {
	hook, in, out string
	// family is "bridge" or "netdev" for a hook that takes frames, and empty for one of IP.
	family string
}

// filter takes a packet through a hook. The way has ended if a rule is sure to drop it, or to send it elsewhere.
func (l leg) filter(at Place, through passage, w way) way {
	p, families, device := w.packet, []string{"ip", "inet"}, cmp.Or(through.out, through.in)
	if w.notedIn != at {
		w.noted, w.notedIn = kernel.Notes{}, at
	}
	seen := kernel.Packet{Protocol: p.protocol, Src: p.src, Dst: p.dst, SrcPort: fixed(p.srcPort), DstPort: fixed(p.dstPort),
		Reply: p.reply, Notes: w.noted, In: through.in, Out: through.out}
	if through.family != "" {
		families, seen.SrcMAC, seen.DstMAC = []string{through.family}, p.srcMAC, p.dstMAC
	} else if p.protocol == arp {
		return w
	}
	suspects := 0
	for _, o := range kernel.Filter(l.stack(at), through.hook, seen, families...) {
		chain, rule := kernel.ChainText(o.Chain), kernel.FirewallText(o.Rule)
		what := "the rule \"" + rule + "\" in " + chain
		if o.Policy {
			what, rule = "the policy of "+chain, ""
		}
		if at.Namespace != "" {
			what += " of the namespace " + at.Namespace
		}
		decision := history.Decision{By: history.BySuspect, Key: chain, Found: rule}
		switch action := o.Rule.Action; {
		case action == history.Mark || action == history.NoTrack:
			w.noted.Note(action)
		case action == history.SNAT || action == history.Masquerade:
			if w.translated = true; o.Sure {
				w.packet.src = l.newSource(at, through.out, o.Rule, p.src)
				decision.By, decision.From = history.BySource, w.packet.src.String()
				w = w.then(at.Host, device, "%s gives it the source %s", what, w.packet.src).by(at, decision)
			}
		case o.Sure && o.Drops():
			decision.By = history.ByFirewall
			return w.then(at.Host, device, "%s drops %s to %s", what, p.withPort(), p.dst).by(at, decision).end(history.Dropped)[0]
		case o.Sure:
			return w.then(at.Host, device, "%s changes its headers", what).by(at, decision).end(history.Unfollowed)[0]
		case suspects < maxSuspects:
			suspects++
			w = w.then(at.Host, device, "%s may apply to it", what).by(at, decision)
		}
	}
	return w
}

// onLink takes a frame past what is attached to a link itself. No trace can tell what that does.
func (l leg) onLink(at Place, link *history.Link, through passage, w way) way {
	if link.Programs {
		w = w.then(at.Host, link.Name, "XDP or a filter of tc on %s may act on it", l.describe(at, link)).by(at, history.Decision{By: history.ByProgram, Link: link.Name})
	}
	through.family = "netdev"
	return l.filter(at, through, w)
}

// fixed is 0 for a port that the sender's kernel picks.
func fixed(port int) int {
	if port == anyPort {
		return 0
	}
	return port
}

func (l leg) newSource(at Place, out string, rule history.FirewallRule, old netip.Addr) netip.Addr {
	if target, err := netip.ParseAddr(rule.Target); err == nil {
		return target
	}
	if link := named(l.stack(at), out); link != nil && len(link.Addresses) > 0 {
		return firstAddress(link)
	}
	return old
}
