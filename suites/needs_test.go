package suites_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reconverge/reconverge/reports"
)

func TestAScenarioRunsWithoutWhatIsOptional(t *testing.T) {
	t.Parallel()
	o := results(t, "run", "ovs/vswitchd-restart", "--impl", "../examples/shellnet/manifest.yaml", "--nodes", "2", "--hold", "100ms")
	const why = "isolate, because the manifest lacks workloads.tenants"
	o.expect(t, 0, "1 passed", why)
	for _, name := range []string{"result.json", "junit.xml", "checklist.md", "report.html"} {
		if text, err := os.ReadFile(filepath.Join(o.dir, name)); err != nil || !strings.Contains(string(text), why) {
			t.Errorf("%s does not say so (%v)", name, err)
		}
	}
}

func TestHostPathsNeedNoGatewayOnTheNode(t *testing.T) {
	onlyInFull(t)
	const deaf = `command: {run: "nft 'add table ip t; add chain ip t c { type filter hook input priority 0; }; add rule ip t c ip saddr 10.7.0.0/16 drop'"}`
	expectRulings(t, "testdata/proxy-arp.yaml", twoEach, map[string]ruling{
		"reached":     {"", "add-workload, converge: {paths: {classes: [host]}}", reports.Pass, ""},
		"readdressed": {"", `change-address: {link: "{uplink}"}, converge`, reports.Pass, ""},
		"deaf":        {"", deaf + ", converge: {within: 1s, paths: {classes: [host]}}", reports.Fail, "still down"},
	})
}
