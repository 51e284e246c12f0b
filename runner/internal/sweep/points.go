package sweep

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/judge"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

const after = "after: "

var (
	ordinal = regexp.MustCompile(` #[0-9]+$`)
	address = regexp.MustCompile(`\b[0-9]{1,3}(\.[0-9]{1,3}){3}\b`)
	// hostLink is a workload's RC_HOST_LINK, whose number tells how many the lab has had.
	hostLink = regexp.MustCompile(`\btap[0-9]+\b`)
)

// Points names the moment after each change of a listing's history, in order.
func Points(h *history.History) (points []Point) {
	var changes []string
	for _, step := range h.Steps {
		if step.Problem == nil {
			changes = append(changes, step.Changes...)
		}
	}
	for i, point := range name(changes, drawn(h)) {
		points = append(points, Point{Number: i + 1, Name: point})
	}
	return points
}

// Anywhere names the moment after each of some changes, whichever addresses another lab has.
func Anywhere(changes []string) []string {
	return name(changes, []netip.Prefix{netip.PrefixFrom(netip.IPv4Unspecified(), 0)})
}

// drawn lists the subnets that the first nodes were leased. They start at once, so which of them gets
// which is a race.
func drawn(h *history.History) (subnets []netip.Prefix) {
	for _, snapshot := range h.Snapshots[:min(1, len(h.Snapshots))] {
		for _, row := range snapshot.Rows {
			if subnet, err := netip.ParsePrefix(row.Key); err == nil && row.Kind == judge.SubnetRow {
				subnets = append(subnets, subnet)
			}
		}
	}
	return subnets
}

// name makes of each change a point that finds it again in another lab, and no other change.
func name(changes []string, unsteady []netip.Prefix) (points []string) {
	var earlier []string
	for _, change := range changes {
		change = ordinal.ReplaceAllString(change, "")
		pattern := address.ReplaceAllStringFunc(change, func(text string) string {
			ip, _ := netip.ParseAddr(text) // no subnet contains what is no address
			if slices.ContainsFunc(unsteady, func(subnet netip.Prefix) bool { return subnet.Contains(ip) }) {
				return "*"
			}
			return text
		})
		pattern = hostLink.ReplaceAllString(pattern, "tap*")
		pattern = steps.LinkRole.ReplaceAllString(pattern, "*$1*") // a step would take it for a link's role
		nth, matches := 1, glob(pattern)
		for _, other := range earlier {
			if matches(other) {
				nth++
			}
		}
		if nth > 1 {
			pattern += fmt.Sprintf(" #%d", nth)
		}
		points, earlier = append(points, after+pattern), append(earlier, change)
	}
	return points
}

func glob(pattern string) func(string) bool {
	return regexp.MustCompile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "*")), `\*`, `.*`) + `$`).MatchString
}

// selected returns the listed points that the user asked for, on the side asked for. A name as it is
// listed selects only itself.
func selected(listed []Point, asked string) (points []Point) {
	side, pattern, _ := strings.Cut(asked, ":")
	pattern = after + strings.TrimSpace(pattern)
	exact := slices.ContainsFunc(listed, func(p Point) bool { return p.Name == pattern })
	for _, point := range listed {
		if point.Name == pattern || !exact && glob(pattern)(point.Name) {
			point.Name = strings.ToLower(strings.TrimSpace(side)) + ": " + strings.TrimPrefix(point.Name, after)
			points = append(points, point)
		}
	}
	return points
}

// spread picks at most limit of the numbers below n, evenly. No limit is 0.
func spread(n, limit int) (picked []int) {
	if limit == 0 || limit > n {
		limit = n
	}
	for i := range limit {
		picked = append(picked, (2*i+1)*n/(2*limit))
	}
	return picked
}
