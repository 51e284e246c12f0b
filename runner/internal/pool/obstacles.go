package pool

import (
	"fmt"
	"sync"

	"github.com/reconverge/reconverge/topology"
)

// obstacles says what the machine lacks, with the cure. Finding out takes a sandbox, so it
// is asked only once a lab has failed to come up.
var obstacles = sync.OnceValue(func() (lines []string) {
	for _, need := range topology.Prerequisites() {
		if o := need.Obstacle; o != nil {
			lines = append(lines, fmt.Sprintf("missing on this machine, %s: %s", need.What, o.Problem), "cure: "+o.Cure)
		}
	}
	return lines
})
