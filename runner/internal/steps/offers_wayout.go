package steps

import (
	"fmt"
	"slices"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/blame"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	define("Offers",
		allHosts[NarrowWayOut]("narrow-way-out", "tells the implementation that no larger packet reaches the outside, and drops those from then on"),
	)
}

// NarrowWayOut tells the implementation that no larger packet reaches the outside, and has the external network drop
// those silently. A transfer then works only if the implementation tells its sender, or clamps its segments.
type NarrowWayOut struct {
	// MTU is from 576 to 1499.
	MTU int `yaml:"mtu,required,shorthand"`
}

func (s NarrowWayOut) about() About {
	return offering("way-out.set-mtu", "narrow the way out to an MTU of %d", s.MTU)
}

func (s NarrowWayOut) validate() error { return between("mtu", s.MTU, 576, LabMTU-1) }

func (s NarrowWayOut) run(l *Lab, _ []*topology.Host) error {
	if least := 1280; s.MTU < least && l.Impl.OffersInIPv6("way-out") {
		return fmt.Errorf("the way out carries IPv6, which needs an MTU of %d", least)
	}
	if !slices.ContainsFunc(l.Driver.Workloads(), func(w *fixtures.Workload) bool { return w.MTU > s.MTU }) {
		return blame.Unused("no workload sends packets larger than %d", s.MTU)
	}
	if err := l.want(func(w *model.Wanted) error { w.MTU = s.MTU; return nil }); err != nil {
		return err
	}
	return l.Driver.Lab.Outside().Narrow(s.MTU)
}
