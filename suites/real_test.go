package suites_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reconverge/reconverge/reports"
)

// gate runs a real implementation as a user's gate would: any failure, error or skip that its
// known-issue file does not list ends the test.
func gate(t *testing.T, impl string, args ...string) outcome {
	t.Helper()
	name, _, _ := strings.Cut(impl, ",")
	o := results(t, slices.Concat([]string{"run", "--impl", impl, "--strict", "--known", "../known-issues/" + name + ".yaml"}, args)...)
	o.expect(t, 0)
	if !slices.ContainsFunc(o.result.Runs, func(run reports.Run) bool { return run.Verdict == reports.Pass }) {
		t.Errorf("nothing passed:\n%s", o.output)
	}
	return o
}

func TestRealImplementations(t *testing.T) {
	for _, impl := range []string{"ovn", "cni"} {
		t.Run(impl, func(t *testing.T) {
			if !full() {
				gate(t, impl, "--label-filter", "smoke && founding")
				return
			}
			gate(t, impl)
		})
	}
}

const meetsFaultyCache = "testdata/agent-amid-operations.yaml"

func TestOVNSurvivesCrashesWhereTheCacheIsSound(t *testing.T) {
	gate(t, "ovn,root="+debian13(t), meetsFaultyCache)
}

func TestAFaultyCacheIsNeverBlamedOnOVN(t *testing.T) {
	onlyInFull(t)
	o := results(t, "run", meetsFaultyCache, "--impl", "ovn", "--known", "../known-issues/ovn.yaml")
	if run := o.result.Runs[0]; o.code != 0 && (run.Verdict != reports.Error || !strings.Contains(run.Reason, "dropped the cached flows")) {
		t.Errorf("want a pass, or an error that names the cache:\n%s", o.output)
	}
}

func TestOVNOptions(t *testing.T) {
	onlyInFull(t)
	for impl, selection := range map[string][]string{
		"ovn,tunnel=vxlan,topology=routed":        {"--label-filter", "smoke"},
		"ovn,chassis=hostname":                    {"identity/*"},
		"ovn,stop=restart,wait-before-clear=1000": {"agent/*"},
	} {
		t.Run(impl, func(t *testing.T) { gate(t, impl, selection...) })
	}
}

func TestCNIRunsTheUsersListAndPlugins(t *testing.T) {
	t.Parallel()
	// No folder but the user's has a plugin of this name.
	plugin := writeFile(t, "mine", "#!/bin/sh\nexec /usr/lib/cni/ptp\n")
	if err := os.Chmod(plugin, 0o755); err != nil {
		t.Fatal(err)
	}
	list := writeFile(t, "mine.conflist", "\ufeff"+`{"cniVersion": "1.0.0", "name": "mine", "plugins": [{"type": "mine",`+"\r\n"+
		`"ipam": {"type": "host-local", "subnet": "10.244.${RC_INDEX}.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}`+"\r\n")

	impl := "cni,config=" + list
	results(t, "run", "workload/remove-twice", "--impl", impl+",plugins="+filepath.Dir(plugin)).expect(t, 0, "PASS")
	results(t, "run", "workload/remove-twice", "--impl", impl).expect(t, 3, `failed to find plugin "mine"`)
}

// debian13 returns a Debian 13 root, which is made once and kept. RECONVERGE_DEBIAN13 says where.
func debian13(t *testing.T) string {
	t.Helper()
	onlyInFull(t)
	needRoot(t)
	root := os.Getenv("RECONVERGE_DEBIAN13")
	if root == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			t.Fatal(err)
		}
		root = filepath.Join(cache, "reconverge", "debian13")
	}
	if output, err := exec.Command("../scripts/debian-root", "trixie", root).CombinedOutput(); err != nil {
		t.Fatalf("scripts/debian-root: %v\n%s", err, output)
	}
	return root
}

// fingerprint changes when any file under root is written, added or removed.
func fingerprint(t *testing.T, root string) string {
	t.Helper()
	sum := sha256.New()
	err := filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			fmt.Fprintln(sum, path, info.Mode(), info.Size(), info.ModTime())
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return string(sum.Sum(nil))
}

func TestDebian13Root(t *testing.T) {
	root := debian13(t)
	before := fingerprint(t, root)
	for _, name := range []string{"ovn", "hostsubnet", "l2pop"} {
		o := results(t, "run", "ovs/restart", "--impl", name+",root="+root)
		o.expect(t, 0, "PASS")
		logs, _ := filepath.Glob(filepath.Join(o.dir, "evidence/*/logs/node-1/ovs-vswitchd.log"))
		if len(logs) != 1 {
			t.Fatalf("%s left the logs %q", name, logs)
		}
		if log, err := os.ReadFile(logs[0]); err != nil || !strings.Contains(string(log), "(Open vSwitch) 3.5.") {
			t.Errorf("%s did not run the root's Open vSwitch: %v\n%s", name, err, log)
		}
	}
	if fingerprint(t, root) != before {
		t.Error("the root has changed")
	}
}

func TestVerifyConfirmsFixesInOpenVSwitch(t *testing.T) {
	root := debian13(t)
	version, err := exec.Command("ovs-vsctl", "--version").Output()
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(version), "(Open vSwitch) 3.1.0\n") {
		t.Skip("the broken build is Debian 12's Open vSwitch 3.1.0")
	}
	const bare = "../docs/findings/bare-l2pop.yaml"
	for scenario, impl := range map[string]string{"control/node-replaced": "ovn", "../docs/findings/last-tunnel-port.yaml": bare} {
		t.Run(filepath.Base(scenario), func(t *testing.T) {
			// Both bugs depend on an order of events, so a broken build may pass a run.
			o := results(t, "verify", scenario, "--broken", impl, "--fixed", impl+",root="+root, "--runs", "8", "--expect", "converge")
			o.expect(t, 0, "VERIFIED")
		})
	}
}
