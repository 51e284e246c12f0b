package ovs

import (
	"regexp"
	"slices"
	"strconv"
)

// Version is a release of Open vSwitch. The zero value is an unknown one, which may have any bug.
type Version struct {
	text    string
	numbers []int
}

var versionLine = regexp.MustCompile(`\(Open vSwitch\) ((\d+)\.(\d+)\.(\d+)\S*)`)

// ParseVersion reads what one of OVS's programs prints for --version.
func ParseVersion(output []byte) (v Version) {
	if found := versionLine.FindSubmatch(output); found != nil {
		v.text = string(found[1])
		for _, digits := range found[2:] {
			number, _ := strconv.Atoi(string(digits))
			v.numbers = append(v.numbers, number)
		}
	}
	return v
}

func (v Version) String() string {
	if v.text == "" {
		return "(version unknown)"
	}
	return v.text
}

func (v Version) before(numbers ...int) bool { return slices.Compare(v.numbers, numbers) < 0 }

// MixesUpFlows reports whether the userspace datapath can update the wrong one of two overlapping flows.
// "dpif-netdev: Fix dpif_netdev_flow_put" is in 2.17.8, 3.0.5, 3.1.3 and 3.2.0.
func (v Version) MixesUpFlows() bool {
	return v.before(2, 17, 8) || !v.before(3, 0) && v.before(3, 0, 5) || !v.before(3, 1) && v.before(3, 1, 3)
}

// AsksForPeersOnce reports whether the userspace datapath never repeats an ARP request for a tunnel peer
// while traffic flows. Since "userspace: Rate limit tunnel address lookups", in 4.0.0, an unanswered
// request expires, and that has the flows translated again.
func (v Version) AsksForPeersOnce() bool { return v.before(4, 0) }
