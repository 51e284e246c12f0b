package suites_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gopacket/gopacket/pcapgo"

	"github.com/reconverge/reconverge/reports"
)

// trueCauses holds what the first cause must say of some defects. They are model-labelled from the
// defects' code: each asks for the state that the faulty logic leaves, and where. A symptom, such as
// "dropped on node-1", meets none of them. TARGET stands for the node that the scenario aims at.
var trueCauses = map[string]string{
	"duplicate-host-ip":     `gave the host-ip \S+ to \S+, though \S+ has had it`,
	"bridge-kept":           `^lbr0 on TARGET kept \S+ from before the fault, while tun0 and the lease have`,
	"lbr0-only-check":       `^tun0 on TARGET (kept|has) .*while lbr0 and the lease have`,
	"wipe-before-validate":  `TARGET, br0 .*has lost \d+ of its \d+ flows.*deletion .* after "restart agent`,
	"allocator-forgets":     `gave the subnet \S+ to \S+, though \S+ has had it`,
	"forward-before-policy": `TARGET, br0 table 2: the flow priority=50 actions=NORMAL`,
	"plugged-once":          `TARGET: veth\w+ \(the link of \w+\) is on no bridge \(it was on br0`,
	"lease-read-once":       `^lbr0 and tun0 on TARGET kept \S+ from before the fault, while the lease has`,
	"late-delete":           `TARGET, br0 table [01]: .*no tunnel or flow of TARGET leads to node-4 .*those went with node-`,
	"addresses-leak":        `^addresses were never released when their workloads went: 10\.`,
	"mac-unchecked":         `^tun0 on TARGET has the MAC .*never undone`,
	"mtu-kept":              `^tun0 on node-\d kept the MTU 1450 .*lbr0 .*1300`,
	"route-unchecked":       `TARGET has no route .*it had the route to 10\.1\.\S+ on tun0`,
	"stale-ofports":         `TARGET, br-tun table 0: no flow for in_port=vxlan-\w+, the tunnel from .*there was one before`,
	"flows-unwatched":       `TARGET, br-(int|tun) .*has no flows at all`,
	"standalone-bridges":    `fail mode of .*br-tun is standalone`,
	"patch-port-cached":     `TARGET, br-tun .*patch-int still uses the old port number`,
	"flush-on-start":        `^on TARGET, .*flows of br-int and br-tun were deleted and installed again.* after "(start|stop) agent`,
	"entries-asked-once":    `TARGET.*no tunnel or flow of TARGET leads to node-`,
	"watch-from-now":        `TARGET has missed "add`,
	"no-heartbeat":          `TARGET.*connection`,
	"unplug-not-idempotent": `no port named`,
	"fragment-mode-lost":    `br0 on TARGET.*fragment`,
	"outputs-appended":      `TARGET, br-tun table \d+ sends to one port twice`,
	"ports-kept":            `on TARGET, the port of one round is still there`,
	"rule-appended":         `on TARGET, the routing rule of one round is still there`,
	"departure-unchecked":   `agent on \S+ .*panic`,
	"tunnels-inherited":     `nothing on TARGET deleted the (port|flow)`,
}

func TestTheFirstCauseIsTheTrueOneForMostDefects(t *testing.T) {
	// A defect counts only if every scenario that catches it tells the truth.
	missed := map[string]bool{}
	for i, c := range matrix() {
		run, want := defectRuns()[i], trueCauses[c.defect]
		if want == "" {
			continue
		}
		pattern := regexp.MustCompile(strings.ReplaceAll(want, "TARGET", run.Conditions.Target))
		right := len(run.Diagnosis) > 0 && pattern.MatchString(run.Diagnosis[0].Text)
		if missed[c.defect] = missed[c.defect] || !right; !right {
			t.Logf("the first cause does not match %s:\n%s", pattern, strings.Join(run.Lines(), "\n"))
		}
	}
	found := 0
	for _, miss := range missed {
		if !miss {
			found++
		}
	}
	t.Logf("the first cause is the true one for %d of %d defects", found, len(missed))
	if found*100 < 80*len(missed) {
		t.Error("that is less than 80%")
	}
}

// runsOf returns a defect's runs, and their folders of evidence.
func runsOf(t *testing.T, defect string) (runs []reports.Run, dirs []string) {
	t.Helper()
	for i, c := range matrix() {
		if run := defectRuns()[i]; c.defect == defect {
			runs, dirs = append(runs, run), append(dirs, filepath.Join(c.dir(), run.Evidence))
		}
	}
	if len(runs) == 0 {
		t.Fatalf("no scenario claims %s", defect)
	}
	return runs, dirs
}

func TestTheFoundingBugsAreExplainedInTenLines(t *testing.T) {
	for defect, want := range map[string]string{
		"stale-ofports": `on node-1, br-tun table 0: no flow for in_port=vxlan-`,
		"bridge-kept":   `lbr0 on node-1 kept (10\.1\.\d+\.1)/24 .*tun0 .*(10\.1\.\d+\.1)/24`,
	} {
		runs, _ := runsOf(t, defect)
		for _, run := range runs {
			lines := run.Lines()
			first := strings.Join(lines[:min(10, len(lines))], "\n")
			pattern := regexp.MustCompile(strings.ReplaceAll(want, "node-1", run.Conditions.Target))
			if parts := pattern.FindStringSubmatch(first); parts == nil || len(parts) == 3 && parts[1] == parts[2] {
				t.Errorf("the first ten lines do not match %s:\n%s", pattern, first)
			}
		}
	}
}

func TestAFailureLeavesItsEvidence(t *testing.T) {
	runs, dirs := runsOf(t, "stale-ofports")
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(dirs[0], name))
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	for name, want := range map[string]string{
		"state-before.txt": "bridge br-tun", "state-after.txt": "bridge br-tun",
		"changes.txt": "- table=0,priority=1,in_port=vxlan-", "traces.txt": "underlay: vxlan carries it",
		"cached-flows.txt": "tnl_pop(",
	} {
		if text := string(read(name)); !strings.Contains(text, want) {
			t.Errorf("%s lacks %q:\n%s", name, want, text)
		}
	}

	r, err := pcapgo.NewNgReader(bytes.NewReader(read("capture.pcapng")), pcapgo.NgReaderOptions{})
	if err != nil {
		t.Fatal(err)
	}
	var probed []string
	for {
		data, info, err := r.ZeroCopyReadPacketData()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if at := float64(info.Timestamp.UnixMilli()); at > runs[0].DurationMS {
			t.Fatalf("a packet at %v ms, in a run of %v ms", at, runs[0].DurationMS)
		}
		if link, _ := r.Interface(info.InterfaceIndex); bytes.Contains(data, []byte("rcvg")) && !slices.Contains(probed, link.Name) {
			probed = append(probed, link.Name)
		}
	}
	target := runs[0].Conditions.Target
	atWorkload := func(name string) bool { return strings.HasPrefix(name, target+" tap") }
	if !slices.Contains(probed, "underlay from "+target) || !slices.ContainsFunc(probed, atWorkload) {
		t.Errorf("probes were captured only on %q", probed)
	}
}
