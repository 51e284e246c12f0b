package diagnose

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose/flow"
)

var (
	groupAction = regexp.MustCompile(`\bgroup:(\d+)`)
	groupID     = regexp.MustCompile(`^group_id=(\d+)`)
)

// buckets lists the actions of each group's buckets, by the group's id. Ports go by name.
func buckets(bridge *history.Bridge) map[string][]string {
	groups := map[string][]string{}
	if bridge == nil {
		return groups
	}
	names := portNames(bridge)
	for _, line := range bridge.Groups {
		parts := strings.Split(line, ",bucket=")
		id := groupID.FindStringSubmatch(parts[0])
		if id == nil {
			continue
		}
		groups[id[1]] = []string{}
		for _, bucket := range parts[1:] {
			_, actions, _ := strings.Cut(bucket, "actions=")
			groups[id[1]] = append(groups[id[1]], flow.Flow{Actions: actions}.WithPorts(names).Actions)
		}
	}
	return groups
}

// lostBuckets finds a group that a flow sends to, as it did at the baseline, and that has lost buckets since.
func (c *comparison) lostBuckets(bridge *history.Bridge, sender flow.Flow) (id string, lost []string) {
	if actions, existed := c.bridges[bridge.Name].former[sender.Key()]; !existed || actions != sender.Actions {
		return "", nil // the groups may have been numbered anew
	}
	for _, parts := range groupAction.FindAllStringSubmatch(sender.Actions, -1) {
		now, read := buckets(bridge)[parts[1]]
		lost = slices.DeleteFunc(buckets(bridgeNamed(c.before, bridge.Name))[parts[1]], func(bucket string) bool { return slices.Contains(now, bucket) })
		if read && len(lost) > 0 {
			return parts[1], lost
		}
	}
	return "", nil
}
