package evidence

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/reconverge/reconverge/topology"
)

// Timer is the life of something on a host that goes unless it is renewed.
type Timer struct {
	Lasts time.Duration
	// Of names the thing and its host.
	Of string
}

func (t Timer) String() string { return fmt.Sprintf("the time-out of %s of %s", t.Lasts, t.Of) }

// flowTimeout matches a flow's own time-outs, and those that it gives the flows that it learns.
var flowTimeout = regexp.MustCompile(`\b(?:idle|hard)_timeout=(\d+)`)

// Timers lists the time-outs of the flows and addresses of those hosts that run.
func Timers(hosts []*topology.Host) (timers []Timer, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), readLimit)
	defer cancel()
	for _, h := range hosts {
		if !h.Running() {
			continue
		}
		addresses, err := topology.Dump(func() ([]netlink.Addr, error) { return h.Netlink().AddrList(nil, netlink.FAMILY_ALL) })
		if err != nil {
			return nil, err
		}
		for _, a := range addresses {
			if uint32(a.ValidLft) != math.MaxUint32 {
				timers = append(timers, Timer{time.Duration(a.ValidLft) * time.Second, fmt.Sprintf("the address %s on %s", a.IPNet, h.ID)})
			}
		}
		if h.OVS() == nil || !h.OVS().Responsive() {
			continue
		}
		bridges, err := h.OVS().Bridges(ctx)
		if err != nil {
			return nil, err
		}
		for _, bridge := range bridges {
			for _, flow := range bridge.Flows {
				for _, match := range flowTimeout.FindAllStringSubmatch(flow, -1) {
					seconds, _ := strconv.Atoi(match[1]) // OpenFlow has 16 bits for it
					timers = append(timers, Timer{time.Duration(seconds) * time.Second, fmt.Sprintf("a flow of %s on %s", bridge.Name, h.ID)})
				}
			}
		}
	}
	return timers, nil
}
