package evidence

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// maxCached bounds the cached flows that are kept of one host.
const maxCached = 5000

// KeepCache reads a host's cached flows, which are about to be dropped. The evidence then has those that failed.
func (c *Collector) KeepCache(ctx context.Context, host string) {
	c.flushed[host] = liveLab{ctx, c.driver, c.record.Now}.cachedFlows(host)
}

// cachedFlows lists a datapath's flows. A trace reads the tables, with which these may disagree.
func (l liveLab) cachedFlows(host string) string {
	dump, err := l.Appctl(host, "dpctl/dump-flows", "--names")
	if err != nil {
		dump = "not read: " + err.Error() + "\n"
	}
	lines := slices.Collect(strings.Lines(dump))
	if len(lines) > maxCached {
		lines = append(lines[:maxCached], fmt.Sprintf("and %d more\n", len(lines)-maxCached))
	}
	return fmt.Sprintf("== %s\n%s\n", host, strings.Join(lines, ""))
}
