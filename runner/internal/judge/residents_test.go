package judge

import (
	"fmt"
	"testing"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

// Workloads 1 to 4 stay. Each round has one more of its own, numbered from 10.
func TestLearningOfWorkloadsThatStayIsNoLeak(t *testing.T) {
	workload := func(n int) history.WorkloadState {
		eth0 := link("eth0", fmt.Sprintf("10.1.1.%d/24", 100+n))
		eth0.MAC = fmt.Sprintf("02:77:00:00:00:%02x", n)
		return history.WorkloadState{Name: fmt.Sprint("w", n), Node: "node-1", Tenant: 1, Stack: history.Stack{Links: []history.Link{eth0}}}
	}
	binding := func(n, port int) string {
		return fmt.Sprintf("table=66,reg0=0xa0101%02x actions=set_field:02:77:00:00:00:%02x->eth_dst,output:%d", 100+n, n, port)
	}
	for name, c := range map[string]struct {
		adds    func(round int) []string
		verdict reports.Verdict
		reason  string
	}{
		"one more is learned in each round": {func(round int) []string { return []string{binding(1+round, 1)} }, reports.Pass, ""},
		"one of them is learned again":      {func(int) []string { return []string{binding(1, 1)} }, reports.Fail, "[2 3 4 5]"},
		"each of them is learned again": {func(round int) []string {
			return []string{binding(1+round, 1), binding(1+round, 1)}
		}, reports.Fail, "[3 5 7 9]"},
		"behind a new port each time": {func(round int) []string { return []string{binding(1+round, round)} }, reports.Fail, "[2 3 4 5]"},
		"those that went are kept too": {func(round int) []string {
			return []string{binding(1+round, 1), binding(10+round, 1)}
		}, reports.Fail, "[3 5 7 9], such as the flow table=66,priority=32768,reg0=0xa01016f"},
	} {
		t.Run(name, func(t *testing.T) {
			var h history.History
			var f Finding
			var flows []string
			for round := range 4 {
				s := rightState()
				s.At += time.Duration(round) * time.Minute
				s.Workloads = append(s.Workloads, workload(1), workload(2), workload(3), workload(4), workload(10+round))
				flows = append(flows, c.adds(round)...)
				s.Hosts[0].Bridges[0].Flows = append(s.Hosts[0].Bridges[0].Flows, flows...)
				f = endRound(&h, s)
			}
			expect(t, f, c.verdict, c.reason)
		})
	}
}
