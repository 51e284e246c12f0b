package steps

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	define("The host and its files",
		eachHost[ChangeAddress]("change-address", "replaces a link's address, by default with an unused one. On `{uplink}` it also restarts the agent"),
		eachHost[ChangeMAC]("change-mac", "replaces its MAC address, likewise"),
		eachHost[ChangeMTU]("change-mtu", "replaces its MTU"),
		eachHost[LinkDown]("link-down", "sets it down, which drops its routes, and up again after `for`. Without `for`, only `{uplink}` is lasting; any other is left to the implementation"),
		eachHost[DeleteLink]("delete-link", "deletes it"),
		eachHost[RecreateLink]("recreate-link", "deletes it and creates it again, bare. Only the uplink gets its address back"),
	)
	explores(linkMoves)
}

// Uplink stands for the link that holds a host's underlay address. Every implementation has it.
const Uplink = "{uplink}"

// ChangeAddress replaces a link's address by hand.
type ChangeAddress struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// Link is a link's name, or its role in braces: {gateway}, {bridge}, {tunnel}, {uplink}.
	Link string `yaml:"link,required"`
	// To is an address with its prefix length, by default one that nothing uses.
	To string `yaml:"to,omitempty"`
}

func (s ChangeAddress) about() About {
	if s.Link == Uplink {
		return fault(s.On, "node", "change the address of "+Uplink+" on {on}", "role:agent").active(model.Passing)
	}
	return fault(s.On, "host", "change the address of "+s.Link+" on {on}", linkNeeds(s.Link)...)
}

func (s ChangeAddress) validate() error {
	to, _ := netip.ParsePrefix(s.To)
	if err := validPrefix("to", s.To); err != nil || s.Link != Uplink || s.To == "" {
		return err
	}
	if underlay := topology.UnderlayPrefix(); to.Masked() != underlay {
		return bad("to", "%s is not in the underlay, %s, with its prefix length", s.To, underlay)
	}
	return validUnderlayIP("to", to.Addr().String())
}

// notUplink refuses what would break the lab's own network for good, and blame the implementation.
func notUplink(link string) error {
	if link == Uplink {
		return bad("link", "%s is the lab's, and no implementation would mend it; see link-down, recreate-link and shrink-mtu", Uplink)
	}
	return nil
}

// strayAddress is from a range that is set aside for documentation, so that nothing uses it.
const strayAddress = "203.0.113.1/24"

func (s ChangeAddress) on(l *Lab, h *topology.Host) error {
	if s.Link == Uplink {
		return s.readdress(l, h)
	}
	link, err := usedLink(l, h, s.Link)
	if err != nil {
		return err
	}
	address, err := netlink.ParseAddr(cmp.Or(s.To, strayAddress))
	if err != nil {
		return err
	}
	old, err := topology.Dump(func() ([]netlink.Addr, error) { return h.Netlink().AddrList(link, netlink.FAMILY_V4) })
	if err != nil {
		return err
	}
	if len(old) == 0 {
		return fmt.Errorf("%s on %s has no address to replace", link.Attrs().Name, h.ID)
	}
	return changeLink(l, h, link, old[0].IPNet.String(), address.IPNet.String(), func() error {
		if err := h.Netlink().AddrDel(link, &old[0]); err != nil {
			return err
		}
		return h.Netlink().AddrAdd(link, address)
	})
}

// ChangeMAC replaces a link's MAC address by hand.
type ChangeMAC struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// Link is a link's name, or its role in braces: {gateway}, {bridge}, {tunnel}.
	Link string `yaml:"link,required"`
	// To is by default one that nothing uses.
	To string `yaml:"to,omitempty"`
}

func (s ChangeMAC) about() About {
	return fault(s.On, "host", "change the MAC of "+s.Link+" on {on}", linkNeeds(s.Link)...)
}

func (s ChangeMAC) validate() error { return first(notUplink(s.Link), validMAC("to", s.To)) }

func (s ChangeMAC) on(l *Lab, h *topology.Host) error {
	link, err := usedLink(l, h, s.Link)
	if err != nil {
		return err
	}
	mac := net.HardwareAddr{0x02, 0x66, byte(l.Record.Step().Index), byte(link.Attrs().Index), byte(h.Index >> 8), byte(h.Index)}
	if s.To != "" {
		if mac, err = net.ParseMAC(s.To); err != nil {
			return err
		}
	}
	return changeLink(l, h, link, link.Attrs().HardwareAddr.String(), mac.String(), func() error {
		return h.Netlink().LinkSetHardwareAddr(link, mac)
	})
}

// ChangeMTU replaces a link's MTU by hand.
type ChangeMTU struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// Link is a link's name, or its role in braces: {gateway}, {bridge}, {tunnel}.
	Link string `yaml:"link,required"`
	// To is from 68 to 65535.
	To int `yaml:"to,required"`
}

func (s ChangeMTU) about() About {
	return fault(s.On, "host", fmt.Sprintf("change the MTU of %s on {on} to %d", s.Link, s.To), linkNeeds(s.Link)...)
}

func (s ChangeMTU) validate() error {
	return first(notUplink(s.Link), between("to", s.To, MinMTU, 65535))
}

func (s ChangeMTU) on(l *Lab, h *topology.Host) error {
	link, err := usedLink(l, h, s.Link)
	if err != nil {
		return err
	}
	return changeLink(l, h, link, fmt.Sprint("MTU ", link.Attrs().MTU), fmt.Sprint("MTU ", s.To), func() error {
		return h.Netlink().LinkSetMTU(link, s.To)
	})
}

// DeleteLink deletes one of the implementation's links. Nothing but the implementation brings it back.
type DeleteLink struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// Link is a link's name, or its role in braces: {gateway}, {bridge}, {tunnel}.
	Link string `yaml:"link,required"`
}

func (s DeleteLink) about() About {
	return fault(s.On, "host", "delete "+s.Link+" on {on}", linkNeeds(s.Link)...)
}

func (s DeleteLink) validate() error { return notUplink(s.Link) }

func (s DeleteLink) on(l *Lab, h *topology.Host) error {
	link, err := usedLink(l, h, s.Link)
	if err != nil {
		return err
	}
	if err := h.Netlink().LinkDel(link); err != nil {
		return fmt.Errorf("delete %s on %s: %w", link.Attrs().Name, h.ID, err)
	}
	l.Record.Acted()
	l.Record.Saw("%s (index %d) on %s is gone", link.Attrs().Name, link.Attrs().Index, h.ID)
	return nil
}

// RecreateLink deletes a link, and with it the links on top of it, and creates it again. The uplink
// gets its address back, as from the host's network configuration. A bridge or VXLAN device of the
// implementation comes back bare: down, and with no addresses, routes or ports.
type RecreateLink struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// Link is a link's name, or its role in braces: {bridge}, {tunnel}, {uplink}.
	Link string `yaml:"link,required"`
}

func (s RecreateLink) about() About {
	return fault(s.On, "host", "recreate "+s.Link+" on {on}", linkNeeds(s.Link)...)
}

func (s RecreateLink) on(l *Lab, h *topology.Host) error {
	old, err := usedLink(l, h, s.Link)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), labTimeout)
	defer cancel()
	name := old.Attrs().Name
	switch name {
	case topology.UnderlayLink:
		err = l.Driver.Lab.Underlay().Replug(ctx, h)
	case topology.ManagementLink:
		err = l.Driver.Lab.Management().Replug(ctx, h)
	default:
		err = h.RecreateLink(old)
	}
	if err != nil {
		return fmt.Errorf("recreate %s on %s: %w", name, h.ID, err)
	}
	l.Record.Acted()
	l.Record.Saw("%s (index %d) on %s is replaced by a new link", name, old.Attrs().Index, h.ID)
	return nil
}

// usedLink finds a host's link by its name or role, if the implementation uses it.
func usedLink(l *Lab, h *topology.Host, name string) (netlink.Link, error) {
	name = l.linkNames(name)
	link, err := h.Netlink().LinkByName(name)
	if err != nil {
		return nil, fmt.Errorf("%s on %s: %w", name, h.ID, err)
	}
	return link, l.Usage.Link(h, name)
}

// changeLink replaces a property of a link, which must differ from the one that it has. The kernel
// acknowledges the change, and that is its proof: looking afterwards would race with the agent.
func changeLink(l *Lab, h *topology.Host, link netlink.Link, from, to string, change func() error) error {
	name := link.Attrs().Name
	if from == to {
		return fmt.Errorf("%s on %s has %s already", name, h.ID, to)
	}
	if err := change(); err != nil {
		return fmt.Errorf("give %s to %s on %s: %w", to, name, h.ID, err)
	}
	l.Record.Acted()
	l.Record.Saw("%s on %s went from %s to %s", name, h.ID, from, to)
	return nil
}

func linkMoves(*fixtures.Implementation) []*Move {
	const gateway = "{gateway}"
	// An agent need not notice all that is done by hand, but it must put it right when it starts.
	thenRestart := func(step Step, at Scene) []Step {
		return []Step{step, Restart{On: at.On, NoWait: at.Hindered}}
	}
	return byHand([]*Move{
		{Name: "change-gateway-address", Needs: partAgent | partDisk, Spends: partAgent, Traits: Basic,
			Steps: func(at Scene) []Step { return thenRestart(ChangeAddress{On: at.On, Link: gateway}, at) }},
		{Name: "change-gateway-mtu", Needs: partAgent | partDisk, Spends: partAgent, Traits: Basic,
			Steps: func(at Scene) []Step { return thenRestart(ChangeMTU{On: at.On, Link: gateway, To: 1000}, at) }},
		{Name: "change-gateway-mac", Wants: anAgent, Traits: Basic,
			Steps: one(func(on selector.Hosts) ChangeMAC { return ChangeMAC{On: on, Link: gateway} })},
		{Name: "gateway-down", Needs: partAgent | partDisk, Spends: partAgent,
			Steps: func(at Scene) []Step { return thenRestart(LinkDown{On: at.On, Link: gateway}, at) }},
		{Name: "flap-gateway", Wants: anAgent, Needs: partAgent,
			Steps: one(func(on selector.Hosts) LinkDown { return LinkDown{On: on, Link: gateway, For: 200 * time.Millisecond} })},
		{Name: "recreate-uplink", Wants: anAgent, Needs: partUnderlay | partDisk, Spends: partUnderlay,
			Steps: one(func(on selector.Hosts) RecreateLink { return RecreateLink{On: on, Link: Uplink} })},
	})
}

// byHand completes moves that change a node's kernel behind its agent's back.
func byHand(moves []*Move) []*Move {
	for _, k := range moves {
		k.Aims, k.Needs, k.Spends = oneNode, k.Needs|partOVS|partFlows|partLinks, k.Spends|partLinks
	}
	return moves
}
