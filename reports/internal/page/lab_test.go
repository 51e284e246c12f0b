package page

import (
	"testing"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/reports/internal/result"
)

func TestTheLabIsDrawnWithoutTheWorkloadsThatWereRemoved(t *testing.T) {
	h := twoRestarts()
	h.Hosts = []history.Host{{ID: "node-1"}, {ID: "node-2"}, {ID: "node-3"}}
	h.Paths = append(h.Paths, history.Path{To: 2, Kind: history.UDP, Closed: 3 * second})
	if hosts := newLab(h, &result.Run{}).Hosts; len(hosts[0].Workloads) != 1 || len(hosts[1].Workloads) != 1 || len(hosts[2].Workloads) != 0 {
		t.Errorf("%+v", hosts)
	}
}
