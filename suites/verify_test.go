package suites_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// expectFile checks that a file of a result folder holds each of the texts.
func (o outcome) expectFile(t *testing.T, name string, texts ...string) {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(o.dir, name))
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range texts {
		if !strings.Contains(string(content), text) {
			t.Errorf("%s lacks %q:\n%.4000s", name, text, content)
		}
	}
}

func TestVerifyTellsAFixFromItsBug(t *testing.T) {
	const scenario, broken, fixed = "ovs/restart-l2pop", "l2pop,defect=stale-ofports", "l2pop"
	first := results(t, "verify", scenario, "--broken", broken, "--fixed", fixed, "--expect", "converge", "--runs", "2", "--seed", "5")
	first.expect(t, 3, "INCONCLUSIVE", "1 more run of each")
	first.expectFile(t, "junit.xml", `failures="0" errors="1"`)
	for i, run := range first.result.Runs {
		if run.Impl != []string{broken, fixed}[i%2] || run.Conditions.Seed != int64(5+i/2) {
			t.Errorf("run %d is of %s with the seed %d", i, run.Impl, run.Conditions.Seed)
		}
	}

	second := results(t, "verify", scenario, "--broken", broken, "--fixed", fixed, "--expect", "converge", "--runs", "1", "--seed", "7")
	both := results(t, "report", first.dir, second.dir)
	both.expect(t, 0, "VERIFIED "+scenario, "failed 3 of 3")
	both.expectFile(t, "junit.xml", `tests="1" failures="0" errors="0"`)
	both.expectFile(t, "verify.md", "Fix verified", "ovs-vswitchd", both.result.Implementations[0].Digest, both.result.Implementations[1].Digest)

	swapped := results(t, "verify", scenario, "--broken", fixed, "--fixed", broken, "--runs", "1")
	swapped.expect(t, 1, "NOT FIXED", "swapped")
	swapped.expectFile(t, "junit.xml", `failures="1"`)
}

func TestVerifyConfirmsAFixForEachInvariant(t *testing.T) {
	onlyInFull(t)
	for _, c := range claims(false) {
		if !slices.Contains(quickDefects, c.defect) {
			continue
		}
		t.Run(c.defect, func(t *testing.T) {
			results(t, "verify", c.scenario, "--broken", c.impl(), "--fixed", c.reference, "--expect", string(breaks[c.defect])).expect(t, 0, "VERIFIED")
		})
	}
}

func TestVerifyNeedsTwoBuildsThatBothRun(t *testing.T) {
	results(t, "verify", "lease/edit-while-stopped", "--broken", "hostsubnet,defect=bridge-kept", "--fixed", "l2pop").expect(t, 3, "INCONCLUSIVE", "skip on l2pop")

	defective := writeFile(t, "defective.yaml", "options: {defect: stale-ofports}\nsteps: [restart-ovs, converge]")
	for args, text := range map[string]string{
		"ovs/restart --broken l2pop --fixed l2pop":                          "identical",
		"ovs/restart --broken l2pop,tunnel=vxlan --fixed l2pop":             "identical",
		defective + " --broken l2pop,defect=stale-ofports --fixed l2pop":    "identical",
		"ovs/restart --broken l2pop":                                        "--fixed",
		"ovs/* --broken l2pop --fixed hostsubnet":                           "name one",
		"ovs/restart --broken l2pop --fixed hostsubnet --runs 0":            "--runs must be",
		"ovs/restart --broken l2pop --fixed hostsubnet --expect reconverge": `did you mean "converge"?`,
	} {
		reconverge(t, append([]string{"verify", "--out", t.TempDir()}, strings.Fields(args)...)...).expect(t, 2, text)
	}
}
