package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose/kernel"
)

// stop explains the turn at which a packet dies, by what the baseline had there or what the host's peers have.
func (t turn) stop() []cause {
	remark := ""
	switch t.By {
	case history.ByRoute:
		remark = t.peersRoute()
	case history.ByLink:
		if found := staleMAC(t.failure, t.trace, t.Key); found != nil {
			return found
		}
		remark = t.formerLink()
	case history.ByBridge:
		if found := t.lostPort(); found != nil {
			return found
		}
		if t.Found != "" && t.site.comparable() && kernel.Port(t.site.before, t.Link, t.Key) != t.Found {
			remark = isNew
		}
	case history.ByForwarding:
		if found := staleMAC(t.failure, t.trace, t.Key); found != nil {
			return found
		}
		if found := t.farEnd(); found != nil {
			return found
		}
		remark = t.formerForwarding()
	case history.ByTunnel:
		remark = t.formerTunnel()
	case history.BySetting:
		remark = t.formerSetting()
	case history.ByFirewall:
		remark = t.formerFirewall()
	}
	if remark == "" {
		remark = formerly(t.failure, t.trace, t.hop)
	}
	kind := t.hop.Text
	if t.By == history.ByFirewall { // whichever probe it is
		kind = "dropped in " + t.Key + " " + t.Found
	}
	return t.blame(kind, "%s%s", t.hop.Text, remark)
}

const isNew = " (which was not there before the fault)"

func (t turn) peersRoute() string {
	if kernel.Choose(t.site.after, t.question()) != (kernel.Choice{}) {
		return ""
	}
	for _, peer := range t.peersOf(t.site, t.endpointAt(t.trace.To).Node) {
		if choice := kernel.Choose(peer.after, t.question()); choice.Leads() {
			return fmt.Sprintf(" (%s has the route %s)", peer.host, kernel.RouteText(choice.Route))
		}
	}
	return ""
}

func (t turn) formerLink() string {
	was, now := linkNamed(t.site.before, t.Link), linkNamed(t.site.after, t.Link)
	had := ""
	switch {
	case was == nil || now == nil:
		return ""
	case was.Up && !now.Up:
		had = "was up"
	case t.trace.Ending == history.TooLarge && was.MTU != now.MTU:
		had = fmt.Sprint("had ", was.MTU)
	case was.Master != now.Master && was.Master != "" && was.Master != "ovs-system":
		if had = "was on " + was.Master; linkNamed(t.site.after, was.Master) == nil {
			return fmt.Sprintf(" (it was on %s before the fault, which is gone)", was.Master)
		}
	case now.Isolated && !was.Isolated:
		had = "was not isolated"
	case t.trace.Ending != history.TooLarge && len(now.Addresses) == 0 && len(was.Addresses) > 0:
		had = "had the address " + addressesOf(was)
	case t.Key == was.MAC && now.MAC != was.MAC:
		had = "had that MAC"
	default:
		route := find(kernel.Routes(t.site.before), func(r *history.Route) bool { return r.Link == t.Link })
		if route == nil || kernel.Routed(t.site.after, now) {
			return ""
		}
		return fmt.Sprintf(", and %s has no route by it (it had the route %s before the fault)", t.site, kernel.RouteText(*route))
	}
	return fmt.Sprintf(" (it %s before the fault)", had)
}

// lostPort finds the tunnel or the uplink that a bridge had, for a packet that must leave the host.
func (t turn) lostPort() []cause {
	if t.endpointAt(t.trace.To).Node == t.hop.Host || t.Found != "" {
		return nil
	}
	leaves := func(link *history.Link) bool {
		return link.Master == t.Link && (link.VXLAN != nil || link.Network != "")
	}
	if find(t.site.after.Links, leaves) != nil {
		return nil
	}
	if was := find(t.site.before.Links, leaves); was != nil {
		return t.blame("a bridge has lost its way out", "%s %s, so %s", t.site.link(was.Name), disabled(was, t.site.after), t.hop.Text)
	}
	return nil
}

// disabled says what keeps a link from the work that it did at the baseline, if anything does.
func disabled(was *history.Link, after history.Stack) string {
	switch now := linkNamed(after, was.Name); {
	case now == nil:
		return "is gone"
	case was.Master != "" && now.Master != was.Master:
		return fmt.Sprintf("is on %s (it was on %s before the fault)", cmp.Or(now.Master, "no bridge"), was.Master)
	case was.Up && !now.Up:
		return "is down (it was up before the fault)"
	}
	return ""
}

// farEnd blames the VXLAN device that a missing entry led to, if that is out of order. A control plane is right to withdraw it.
func (t turn) farEnd() []cause {
	own := linkNamed(t.site.after, t.Link)
	for _, s := range t.sitesOn(t.Found) {
		if own == nil || own.VXLAN == nil || withVNI(s.before, own.VXLAN.VNI) == nil {
			continue
		}
		was, now := withVNI(s.before, own.VXLAN.VNI), withVNI(s.after, own.VXLAN.VNI)
		state := ""
		if now == nil || now.Name == was.Name {
			state = disabled(was, s.after)
		}
		if state == "" && now != nil && now.VXLAN.Local != "" && holderIn(hostIn(t.after, s.host).Stack, now.VXLAN.Local) == nil {
			state = fmt.Sprintf("has the local address %s, which %s does not have", now.VXLAN.Local, s.host)
		}
		if state == "" && hasRemotes(s.before, was.Name) && !hasRemotes(s.after, was.Name) {
			state = "has lost all its forwarding entries"
		}
		if state != "" {
			return []cause{newCause(direct, "the far VXLAN device "+state, s.host, was.Name, "%s on %s %s, and on %s %s", s.link(was.Name), s.host, state, t.hop.Host, t.hop.Text)}
		}
	}
	return nil
}

func (t turn) formerForwarding() string {
	before, after := hostIn(t.before, t.Found).Stack, hostIn(t.after, t.Found).Stack
	leading := func(stack history.Stack, link string, to history.Stack) *history.Forwarding {
		return find(kernel.Remotes(stack, link, t.Key), func(entry *history.Forwarding) bool { return holderIn(to, entry.Remote) != nil })
	}
	remark := ""
	if old := leading(t.site.before, t.Link, before); old != nil && leading(t.site.after, t.Link, before) != nil {
		return fmt.Sprintf("; it still sends to %s, which %s had before the fault", old.Remote, t.Found)
	} else if old != nil && t.trace.Ending == history.Misdirected {
		return fmt.Sprintf(" (it led to %s before the fault)", old.Remote)
	} else if old != nil {
		remark = " (there was one before the fault)"
	}
	// Whether the others have one tells if this host has not heard, or the other has not spoken.
	var have, lack []string
	own := linkNamed(t.site.after, t.Link)
	if own == nil || own.VXLAN == nil {
		return remark
	}
	for _, peer := range t.peersOf(t.site, t.Found) {
		if device := withVNI(peer.after, own.VXLAN.VNI); device != nil && leading(peer.after, device.Name, after) != nil {
			have = append(have, peer.host)
		} else if device != nil {
			lack = append(lack, peer.host)
		}
	}
	switch {
	case len(have) > 0:
		remark += "; " + have[0] + " has one"
	case len(lack) > 0:
		remark += "; no other node has one either"
	}
	return remark
}

func hasRemotes(stack history.Stack, link string) bool {
	return slices.ContainsFunc(kernel.Tables(stack).Forwarding, func(entry history.Forwarding) bool { return entry.Link == link && entry.Remote != "" })
}

func (t turn) formerTunnel() string {
	vni, _ := strconv.Atoi(t.Key)
	for _, s := range t.sitesOn(t.hop.Host) {
		was := withVNI(s.before, vni)
		if was == nil {
			continue
		}
		if now := linkNamed(s.after, was.Name); now != nil {
			return fmt.Sprintf(" (%s did before the fault, and has %s now)", s.link(was.Name), segment(now))
		}
		return fmt.Sprintf(" (%s did before the fault, and is gone)", s.link(was.Name))
	}
	return ""
}

func (t turn) formerSetting() string {
	is := kernel.Tables(t.site.after).Settings[t.Key]
	if was, read := kernel.Tables(t.site.before).Settings[t.Key]; read && was != is {
		return fmt.Sprintf(" (it was %d before the fault)", was)
	}
	return ""
}

// hasRule reports whether a chain has a rule or, for an empty one, the policy to drop.
func hasRule(stack history.Stack, chain, rule string) bool {
	c := find(kernel.Tables(stack).Chains, func(c *history.Chain) bool { return kernel.ChainText(c) == chain })
	return c != nil && (rule == "" && c.Drops || rule != "" && slices.ContainsFunc(c.Rules, func(r history.FirewallRule) bool { return kernel.FirewallText(r) == rule }))
}

// novelty says that the firewall's rule or policy is not the baseline's.
func (t turn) novelty() string {
	if t.Found == "" {
		return " (it did not before the fault)"
	}
	return " (the rule was not there before the fault)"
}

func (t turn) formerFirewall() string {
	if !t.site.comparable() {
		return ""
	}
	remark := ""
	if !hasRule(t.site.before, t.Key, t.Found) {
		remark = t.novelty()
	}
	table := t.Key[:strings.LastIndex(t.Key, " ")+1]
	lost := lostRules(t.site, func(c *history.Chain, r history.FirewallRule) bool {
		return strings.HasPrefix(kernel.ChainText(c), table) && slices.Contains([]history.Action{history.Accept, history.Return, history.Jump, history.Goto}, r.Action)
	})
	if len(lost) == 0 {
		return remark
	}
	return fmt.Sprintf("%s; the table has lost %s that let packets pass, such as %s", remark, count(len(lost), "rule"), clip(lost[0]))
}

// lostRules describes the baseline's firewall rules of some sort that a namespace no longer has.
func lostRules(s site, suits func(*history.Chain, history.FirewallRule) bool) []string {
	return without(firewallTexts(s.before, suits), firewallTexts(s.after, suits))
}

func firewallTexts(stack history.Stack, suits func(*history.Chain, history.FirewallRule) bool) (texts []string) {
	for _, chain := range kernel.Tables(stack).Chains {
		for _, rule := range chain.Rules {
			if suits(&chain, rule) {
				texts = append(texts, fmt.Sprintf("%q in %s", kernel.FirewallText(rule), kernel.ChainText(&chain)))
			}
		}
	}
	return texts
}
