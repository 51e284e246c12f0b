package suites_test

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"golang.org/x/sync/errgroup"

	"github.com/reconverge/reconverge/reports"
)

func verdictsOf(o outcome) (list []string) {
	for _, run := range o.result.Runs {
		list = append(list, fmt.Sprint(run.ID, run.Conditions, run.Verdict, run.Invariant))
	}
	slices.Sort(list)
	return list
}

func TestThreeMergedShardsEqualOneWholeRun(t *testing.T) {
	onlyInFull(t)
	args := []string{"run", "ovs/restart-l2pop", "lease/edit-while-stopped", "--impl", "l2pop,defect=stale-ofports", "--impl", "hostsubnet", "--impl", "l2pop"}
	whole := results(t, args...)
	whole.expect(t, 1, "2 passed, 1 failed, 3 skipped")

	var dirs []string
	var shards errgroup.Group
	shards.SetLimit(2)
	for n := 1; n <= 3; n++ {
		dir := t.TempDir()
		dirs = append(dirs, dir)
		shards.Go(func() error {
			o, err := executeInto(dir, append(slices.Clone(args), "--shard", fmt.Sprint(n, "/3"))...)
			if err == nil && (len(o.result.Runs) != 2 || o.code > 1) {
				err = fmt.Errorf("shard %d should have a lab and a skip:\n%s", n, o.output)
			}
			return err
		})
	}
	if err := shards.Wait(); err != nil {
		t.Fatal(err)
	}
	merged := results(t, append([]string{"report"}, dirs...)...)
	merged.expect(t, 1, "2 passed, 1 failed, 3 skipped")
	if !slices.Equal(verdictsOf(merged), verdictsOf(whole)) {
		t.Errorf("the shards give\n%q\nand the whole run\n%q", verdictsOf(merged), verdictsOf(whole))
	}
	reconverge(t, "report", dirs[0], dirs[2], "--out", t.TempDir()).expect(t, 2, "shard 2 of 3 is missing")

	t.Run("known issues", func(t *testing.T) {
		const failure = "issues:\n- {scenario: ovs/*, impl: 'l2pop,defect=stale-ofports', invariant: converge, reason: being mended%s}\n"
		known := writeFile(t, "known.yaml", fmt.Sprintf(failure, ""))
		waived := results(t, "report", whole.dir, "--known", known, "--property", "release=4.2,rc=1")
		waived.expect(t, 0, "1 known failure")
		waived.expectFile(t, "checklist.md", "being mended", "paths still down", "4.2,rc=1")
		waived.expectFile(t, "junit.xml", `name="release" value="4.2,rc=1"`)

		results(t, "report", waived.dir, "--strict").expect(t, 3, "is not listed")
		skips := writeFile(t, "skips.yaml", "issues:\n- {scenario: '*', impl: l2pop, skip: true, reason: a}\n- {scenario: '*', impl: hostsubnet, skip: true, reason: b}")
		results(t, "report", whole.dir, "--strict", "--known", known, "--known", skips).expect(t, 0)
		results(t, "report", waived.dir, "--known", writeFile(t, "expired.yaml", fmt.Sprintf(failure, ", expires: 2020-01-01"))).expect(t, 1, "expired")
	})
}

func TestStoredRunsAreJudgedAgainByATighterBound(t *testing.T) {
	slow := writeFile(t, "slow.yaml", "options: {tunnel: gre}\nsteps: [restart-ovs, converge]")
	run := results(t, "run", slow, "--impl", "l2pop", "--repeat", "2", "--evidence", "always")
	run.expect(t, 0, "0 of 2 failed", "median")
	for _, name := range []string{"checklist.md", "junit.xml", "report.html"} {
		run.expectFile(t, name, "0 of 2 failed")
	}
	first := run.result.Runs[0]
	run.expectFile(t, first.Evidence+"/plan.yaml", "target: node-1", "restart-ovs", "tunnel: gre")
	run.expectFile(t, first.Evidence+"/state-after.txt", "br-tun")
	if tested := run.result.Implementations; len(tested) != 1 || tested[0].Name != "l2pop,tunnel=gre" || !strings.Contains(first.Again, slow) {
		t.Errorf("%+v was tested, and %q repeats it", tested, first.Again)
	}

	results(t, "report", run.dir, "--within", "4999ms").expect(t, 0, "1 passed")
	reconverge(t, "report", run.dir, "--within", "1h", "--out", t.TempDir()).expect(t, 2, "looser")
	tight := results(t, "report", run.dir, "--within", "1ms", "--baseline", run.dir)
	tight.expect(t, 1, "judged again", "1 broke", "--within=1ms")
	reconverge(t, "report", tight.dir, "--within", "4s", "--out", t.TempDir()).expect(t, 2, "looser")

	reconverge(t, "report", run.dir, "--within", "1ms", "--out", run.dir).expect(t, 1, "The earlier results are now in")
	earlier, _ := filepath.Glob(filepath.Join(run.dir, "earlier", "*"))
	results(t, append([]string{"report"}, earlier...)...).expect(t, 0, "1 passed")
}

func TestAKilledRunKeepsWhatItHadFinished(t *testing.T) {
	dir := t.TempDir()
	cmd := command("run", "ovs/restart", "--impl", "l2pop", "--repeat", "2", "--parallel", "1", "--out", dir)
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	_, _ = cmd.Process.Kill(), cmd.Wait()
	if left, _ := filepath.Glob(dir + "/*.*"); len(left) != 1 || filepath.Base(left[0]) != "journal.jsonl" {
		t.Errorf("after %q, a kill left %q", line, left)
	}
	o := results(t, "report", dir)
	o.expect(t, 3, "ERROR ovs/restart  l2pop  #2")
	if o.result.Runs[0].Verdict != reports.Pass {
		t.Errorf("the finished run is %+v", o.result.Runs[0])
	}
}

func TestAnUnwritableOutIsRefusedBeforeAnyLab(t *testing.T) {
	o := reconverge(t, "run", "--out", filepath.Join(writeFile(t, "file", ""), "out"))
	if o.expect(t, 2, "cannot write results"); strings.Count(o.output, "\n") != 1 {
		t.Errorf("something ran:\n%s", o.output)
	}
}

func TestHostileNamesAndLogsStayText(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)>`
	manifest := writeFile(t, markup+"`|\x1b[2J\xff.yaml", `
extends: l2pop
groups:
  - name: node
    services:
      - name: noisy
        run: |
          printf '`+markup+`]]></script>\033[2J\000\377\n'; exit 1
        ready: {listen: /run/never, timeout: 2s}
`)
	o := results(t, "run", "ovs/restart", "--impl", manifest, "--nodes", "2", "--property", "note="+markup+"\a")
	o.expect(t, 3, markup+`]]></script>\x1b[2J\x00`)
	texts := map[string]string{"the terminal": o.output}
	for _, name := range []string{"junit.xml", "checklist.md", "report.html"} {
		content, err := os.ReadFile(filepath.Join(o.dir, name))
		if err != nil {
			t.Fatal(err)
		}
		texts[name] = string(content)
	}
	for name, text := range texts {
		if strings.ToValidUTF8(text, "") != text || strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
			t.Errorf("%s holds a control character or invalid UTF-8", name)
		}
	}
	if strings.Contains(texts["junit.xml"]+texts["report.html"], "<img") {
		t.Error("markup got through")
	}
}
