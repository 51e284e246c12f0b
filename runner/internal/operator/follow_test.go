package operator

import (
	"context"
	"testing"

	"github.com/reconverge/reconverge/fixtures"
)

// Ended takes the lost workloads for those that have ended with their engine.
func (d *fakeDriver) Ended(w *fixtures.Workload) bool { return d.lost[w.Name] }

func (d *fakeDriver) Regain(_ context.Context, w *fixtures.Workload) error { return d.ask("regain", w) }

func TestOnlyAWorkloadThatEndedWithItsEngineIsAwaited(t *testing.T) {
	b := newBench(t)
	b.driver.lost = map[string]bool{"w2": true}
	b.did(b.Regain(b.Outlived(b.node, b.driver), b.driver), "regain w2")
}

func TestAReturnThatIsPutOffIsOwedOnceAndLapsesWithItsWorkload(t *testing.T) {
	b := newBench(t)
	b.driver.lost = map[string]bool{"w1": true, "w2": true}
	ended, heal := b.Outlived(b.node, b.driver), b.fault("control")
	b.did(b.Regain(ended[:1], b.driver), "regain w1 fails")
	b.did(b.Regain(ended, b.driver), "regain w2 fails")
	b.Claim(1, ended)
	b.did(heal(), "regain w2")
}
