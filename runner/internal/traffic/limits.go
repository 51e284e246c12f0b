package traffic

import (
	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/probe"
)

// The features by which a manifest asks for less.
const (
	masquerade    = "masquerade"
	sharedSegment = "shared-segment"
	noFragments   = "no-fragments"
)

var limits = []struct{ feature, uncovered string }{
	{masquerade, "intact of source addresses"},
	{sharedSegment, "isolate of frames that are not addressed to the workload"},
	{noFragments, "converge of fragmented datagrams"},
}

func declares(impl *fixtures.Implementation, feature string) bool {
	return impl.Lacks(fixtures.Need("feature:"+feature)) == ""
}

// Allowed is what the prober must let an implementation do.
func Allowed(impl *fixtures.Implementation) probe.Allowed {
	return probe.Allowed{Masquerade: declares(impl, masquerade), SharedSegment: declares(impl, sharedSegment)}
}
