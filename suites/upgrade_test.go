package suites_test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reconverge/reconverge/reports"
)

const upgraded = "testdata/upgraded.yaml"

func scriptOf(t *testing.T, version string) string {
	return "script=" + writeFile(t, "script", "echo version "+version+"\nwhile :; do sleep 60; done\n")
}

func TestAnUpgradePassesOnlyIfTheNewBuildRuns(t *testing.T) {
	t.Parallel()
	impl, next := upgraded+","+scriptOf(t, "1"), scriptOf(t, "2")
	run := func(install, steps string) outcome {
		file := writeFile(t, "up.yaml", "lab: {nodes: 2, workloads: 1}\nsteps: ["+steps+"]")
		return results(t, "run", file, "--impl", impl+",install="+install, "--upgrade-to", next)
	}
	run("once", "upgrade, converge").expect(t, 3, "node-1 still uses the old build's /var/lib/script", "--upgrade-to "+next)
	o := run("each-upgrade", "rolling: {on: node, steps: [upgrade]}")
	o.expect(t, 0, "old build: ", "new build: ", "upgrade node-1: ", "upgrade node-2: ", "; replaced script")
	if run := o.result.Runs[0]; run.OVSVersion == "" || len(run.Turns) != 2 {
		t.Errorf("the result has OVS %q and the turns %+v", run.OVSVersion, run.Turns)
	}
	if !full() {
		return
	}
	run("no", "upgrade: {back: true}, converge").expect(t, 3, "node-1 runs that build already")
	o = run("no", "upgrade, converge, reboot, converge, upgrade: {back: true}, converge")
	o.expect(t, 0)
	log := readFile(t, filepath.Join(o.dir, o.result.Runs[0].Evidence, "logs/node-1/script.log"))
	if got := versionLines.FindAllString(log, -1); strings.Join(got, ", ") != "version 1, version 2, version 2, version 1" {
		t.Errorf("the script printed %q", got)
	}
}

var versionLines = regexp.MustCompile(`version \d`)

func TestAnUpgradeThatLeadsNowhereIsRefused(t *testing.T) {
	file, old := writeFile(t, "up.yaml", "steps: [rolling: [upgrade]]"), scriptOf(t, "1")
	for want, args := range map[string][]string{
		"is the build that the lab starts with": {file, "--upgrade-to", scriptOf(t, "1")},
		`unknown option "rot"`:                  {file, "--upgrade-to", "rot=/"},
		"is not an option":                      {file, "--upgrade-to", "/srv/root"},
		"lacks ovs-vswitchd":                    {file, "--upgrade-to", "root=" + t.TempDir()},
		"give it once":                          {file, "--upgrade-to", "install=once", "--upgrade-to", "tunnel=gre"},
		"no chosen scenario":                    {"ovs/restart", "--upgrade-to", "install=once"},
		"nothing is judged before the baseline": {writeFile(t, "early.yaml", "setup: [rolling: [upgrade]]\nsteps: [converge]")},
	} {
		reconverge(t, append([]string{"run", "--impl", upgraded + "," + old, "--out", t.TempDir()}, args...)...).expect(t, 2, want)
	}
}

func TestAnUpgradeThatWouldDoNothingIsSkipped(t *testing.T) {
	const noService = "cni,defect=rules-written-once"
	if run := results(t, "run", "upgrade/rolling", "--impl", noService).result.Runs[0]; run.Verdict != reports.Skip || !strings.Contains(run.Reason, "--upgrade-to") {
		t.Errorf("got %q", run.Lines())
	}
}

func TestAnUpgradeGoesToAnImageAndBack(t *testing.T) {
	onlyInFull(t)
	needDocker(t)
	buildImages(t, usersEngine(t))
	manifest := imagesManifest(t)
	results(t, "run", "upgrade/*", "--impl", manifest+",image=sdn:1.0", "--upgrade-to", "image=sdn:1.1").
		expect(t, 0, "2 passed", "image=sdn:1.1", "upgrade node-2: ", "roll node-2 back: ", "; replaced agent.sh")
}

func TestOVNGoesToDebian13AndBack(t *testing.T) {
	next := "root=" + debian13(t)
	gate(t, "ovn-ha", "upgrade/*", "--upgrade-to", next)

	// The known leak through the ACLs would end these rollbacks early.
	back := func(more string) outcome {
		manifest := writeFile(t, "no-policy.yaml", "extends: ovn-ha\noffers: {policy: null}\n"+more)
		return results(t, "run", "upgrade/rollback", "--impl", manifest+",ipv6=off", "--upgrade-to", next)
	}
	o := back("")
	o.expect(t, 0)
	if turns := o.result.Runs[0].Turns; len(turns) != 7 || slices.ContainsFunc(turns, func(turn reports.Turn) bool { return !slices.Contains(turn.Replaced, "ovsdb-server") }) {
		t.Errorf("not every host had its ovsdb-server replaced:\n%s", o.output)
	}
	back("upgrade: {prepare: null}").expect(t, 1, "the bridge br-ex is gone")
}

func TestCertificatesPassOnlyIfTheyHaveChanged(t *testing.T) {
	onlyInFull(t)
	const scenario = "control/certificates-rotated"
	results(t, "run", scenario, "--impl", "ovn-ha,tls=on").expect(t, 0, "1 passed")
	for stale, want := range map[string]string{"ca.crt": "still accepts the old certificate", "tls.*": "still shows its old certificate"} {
		// The server reads a copy of those files, and follows the others.
		manifest := writeFile(t, "stale.yaml", `extends: ovn-ha
groups:
  - name: control
    env: {TLS: /run/tls}
    boot: [{name: copy, run: 'mkdir /run/tls; cd /etc/ovn-tls; ln -s "$PWD"/* /run/tls; cp --remove-destination `+stale+` /run/tls'}]
`)
		results(t, "run", scenario, "--impl", manifest+",tls=on", "--within", "3s").expect(t, 1, want)
	}
}
