package evidence

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/history"
)

// maxCached bounds the cached flows that are kept of one host.
const maxCached = 5000

// cachedFlows lists the datapaths' flows on the hosts of some switches. A trace reads the tables, with which these may disagree.
func (c *Collector) cachedFlows(switches []history.Switch) []byte {
	ctx, cancel := context.WithTimeout(context.Background(), examinationLimit)
	defer cancel()
	var hosts []string
	for _, s := range switches {
		hosts = append(hosts, s.Host)
	}
	var text []byte
	for _, host := range slices.Compact(hosts) {
		dump, err := liveLab{ctx, c.driver, c.record.Now}.Appctl(host, "dpctl/dump-flows", "--names")
		if err != nil {
			dump = "not read: " + err.Error() + "\n"
		}
		lines := slices.Collect(strings.Lines(dump))
		if len(lines) > maxCached {
			lines = append(lines[:maxCached], fmt.Sprintf("and %d more\n", len(lines)-maxCached))
		}
		text = fmt.Appendf(text, "== %s\n%s\n", host, strings.Join(lines, ""))
	}
	return text
}
