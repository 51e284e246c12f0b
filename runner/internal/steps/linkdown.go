package steps

import (
	"errors"
	"fmt"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

// LinkDown sets a link down on its host, which unlike a lost carrier drops the routes over it. The uplink is
// held down until Heal. Any other link is the implementation's to set up again, unless For is set.
type LinkDown struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// Link is a link's name, or its role in braces: {gateway}, {bridge}, {tunnel}, {uplink}.
	Link string `yaml:"link,required,shorthand"`
	// For is how long after that the lab sets it up again.
	For time.Duration `yaml:"for,omitempty"`
}

func (s LinkDown) about() About {
	text := "set " + s.Link + " on {on} down"
	switch about := fault(s.On, "host", text+lasting(s.For), linkNeeds(s.Link)...); {
	case s.Link == Uplink || s.Link == topology.UnderlayLink:
		return Underlay.about(s.On, text, s.For, model.Prevention{Effect: model.Cuts})
	case s.Link == topology.ManagementLink:
		return Management.about(s.On, text, s.For)
	case s.Link == topology.ExternalLink:
		return External.about(s.On, text, s.For, model.Prevention{Effect: model.Cuts})
	case s.For > 0:
		return about.active(s.For, impairs)
	default:
		return about
	}
}

func (s LinkDown) on(l *Lab, h *topology.Host) error {
	link, err := usedLink(l, h, s.Link)
	if err != nil {
		return err
	}
	name, state := link.Attrs().Name, "down"
	if link.Attrs().RawFlags&unix.IFF_UP != 0 {
		state = "up"
	}
	down := func() error {
		return changeLink(l, h, link, state, "down", func() error { return h.Netlink().LinkSetDown(link) })
	}
	switch about := s.about(); {
	case about.Fault == nil:
		return down()
	case about.Bound == "network":
		return cableFault{host: h, proof: name + " is down", begin: func(*topology.Network) (mend, error) {
			return func() (uint64, error) { return 0, setUp(h, name) }, down()
		}}.inject(l, faultOf(s, h))
	}
	return l.inject(faultOf(s, h), down, func() error {
		defer l.Record.Acted()
		return setUp(h, name)
	})
}

// setUp sets a link up, unless it or its host has gone meanwhile.
func setUp(h *topology.Host, name string) error {
	if !h.Running() {
		return nil
	}
	link, err := h.Netlink().LinkByName(name)
	if _, gone := errors.AsType[netlink.LinkNotFoundError](err); gone {
		return nil
	} else if err == nil {
		err = h.Netlink().LinkSetUp(link)
	}
	if err != nil {
		return fmt.Errorf("set %s on %s up: %w", name, h.ID, err)
	}
	return nil
}
