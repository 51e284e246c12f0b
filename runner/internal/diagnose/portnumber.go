package diagnose

import (
	"regexp"
	"slices"

	"github.com/reconverge/reconverge/reports/history"
)

var portChange = regexp.MustCompile(`\|bridge \S+: (added|deleted) interface (\S+) on port`)

// inheritedNumber tells of an endpoint's port that came just after another had gone, and just before a brief leak.
// One that came before its workload was probed is no such cause, since the lab has waited for the switch then.
func inheritedNumber(f *failure, endpoint int) []cause {
	end, leaked := f.endpointAt(endpoint), f.Leaks[0].At
	probed := find(f.Paths, func(p *history.Path) bool { return p.From == endpoint || p.To == endpoint })
	if probed == nil || f.Leaks[len(f.Leaks)-1].At > leaked+slack {
		return nil
	}
	gone := ""
	for _, said := range f.examination.Said {
		switch parts := portChange.FindStringSubmatch(said.Text); {
		case parts == nil || said.Host != end.Node || said.At < leaked-slack || said.At > leaked+slack/5:
		case parts[1] == "deleted":
			gone = parts[2]
		case gone != "" && probed.Opened < said.At && leadsTo(f.after, parts[2], end):
			return []cause{newCause(direct, "a port's number reused", end.Node, parts[2],
				"on %s, OVS had just deleted %s and added %s. A new port takes the old one's number in the datapath, "+
					"and cached flows can take one for the other until OVS has checked them", end.Node, gone, parts[2])}
		}
	}
	return nil
}

// leadsTo reports whether a link of a workload's host has its other end in that workload.
func leadsTo(s *history.Snapshot, link string, workload history.Endpoint) bool {
	port := linkNamed(hostIn(s, workload.Node).Stack, link)
	return port != nil && slices.ContainsFunc(workloadIn(s, workload.Name).Links, func(inside history.Link) bool {
		return inside.Peer == port.Index && inside.Index == port.Peer
	})
}
