package known

import (
	"strings"
	"testing"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/judge"
)

// withAnExit is a run whose packets all arrive, and in which Neutron's agent dies of uncaught, if that is set.
func withAnExit(uncaught string) *history.History {
	const second = time.Second
	h := &history.History{
		Lab:       history.Lab{Period: 10 * time.Millisecond, Budget: history.DefaultBudget},
		Endpoints: []history.Endpoint{{Name: "w1", Node: "node-1"}, {Name: "w2", Node: "node-2"}},
		Paths: []history.Path{{To: 1, Kind: history.UDP, Spans: []history.Span{
			{Fate: history.Delivered, First: 1, Arrived: 1, Last: 30 * second, Probes: 3000},
		}}},
		Steps: []history.Step{
			{Text: "build the lab", End: second},
			{Index: 1, Text: "restart OVS on node-1", Start: 2 * second, Acted: 2 * second, End: 3 * second},
			{Index: 2, Text: "check converge", Start: 3 * second, End: 20 * second},
		},
		Checks: []history.Check{
			{Invariant: history.Converge, Baseline: true, Clock: second / 10, End: second, Bound: 20 * second},
			{Step: 2, Invariant: history.Converge, Since: 2 * second, Clock: 2 * second, End: 20 * second, Bound: 20 * second},
		},
		End: &history.End{At: 20 * second},
	}
	if uncaught != "" {
		exit := history.ServiceEvent{
			At: 14 * second, Host: "node-1", Service: "neutron-openvswitch-agent", What: history.Exited, Detail: "exited with status 1", Uncaught: uncaught,
		}
		h.Services = []history.ServiceEvent{exit, {At: 16 * second, Host: exit.Host, Service: exit.Service, What: history.Ready}}
	}
	return h
}

func TestNeutronsCrashIsTheOnlyOneThatIsKnown(t *testing.T) {
	list := must(Read("../../../known-issues/neutron.yaml"))
	for uncaught, want := range map[string]reports.Verdict{
		"": reports.Pass,
		"Unhandled error: ovsdbapp.exceptions.TimeoutException: Commands [DbListCommand] exceeded timeout 10 seconds": reports.Known,
		"Unhandled error: KeyError: 'ofport'": reports.Fail,
	} {
		for _, scenario := range []string{"ovs/restart", "disk/full", "explore/3-restart-ovs+churn"} {
			run := reports.Run{Scenario: scenario, Impl: "neutron"}
			judge.New(withAnExit(uncaught)).Fill(&run)
			list.Apply(&run, []history.LogLine{{At: 14 * time.Second, Service: "neutron-openvswitch-agent", Text: []byte(uncaught)}})
			if run.Verdict != want || strings.Contains(run.Waiver, "1988457") != (want == reports.Known) || want == reports.Pass && len(run.Notes) > 0 {
				t.Errorf("%s with %q: got %+v", scenario, uncaught, run)
			}
		}
	}
}
