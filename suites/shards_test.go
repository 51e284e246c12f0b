package suites_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

// inShards runs each shard of a command, and returns their outcomes and their folders.
func inShards(t *testing.T, of int, args ...string) (shards []outcome, dirs []string) {
	t.Helper()
	shards = make([]outcome, of)
	var commands errgroup.Group
	commands.SetLimit(2)
	for i := range of {
		dir := filepath.Join(t.TempDir(), "out")
		dirs = append(dirs, dir)
		commands.Go(func() (err error) {
			shards[i], err = executeInto(dir, append(slices.Clone(args), "--shard", fmt.Sprint(i+1, "/", of))...)
			return err
		})
	}
	if err := commands.Wait(); err != nil {
		t.Fatal(err)
	}
	return shards, dirs
}

func merge(t *testing.T, dirs ...string) outcome {
	t.Helper()
	return results(t, append([]string{"report"}, dirs...)...)
}

// pointsOf returns the lines of sweep.md that give a point and its safety.
func pointsOf(t *testing.T, o outcome) []string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(o.dir, "sweep.md"))
	if err != nil {
		t.Fatal(err)
	}
	return regexp.MustCompile(`(?m)^[ |]+\d+  .*$`).FindAllString(string(text), -1)
}

func TestMergedShardsOfASweepShowEveryPoint(t *testing.T) {
	onlyInFull(t)
	args := []string{"sweep", "--impl", "hostsubnet", "--phase", "workload-add", "--limit", "2", "--nodes", "2"}
	shards, dirs := inShards(t, 2, args...)
	for _, shard := range shards {
		shard.expect(t, 0, "Points: 1 safe")
	}
	merged := merge(t, dirs...)
	merged.expect(t, 0, "Points: 2 safe")
	if got, listed := pointsOf(t, merged), pointsOf(t, shards[0]); len(got) != len(listed) {
		t.Errorf("the merged points are\n%q\nand a shard lists\n%q", got, listed)
	}
	reconverge(t, "report", dirs[1], "--out", t.TempDir()).expect(t, 2, "shard 1 of 2 is missing")

	spare := results(t, "sweep", "--impl", "hostsubnet", "--phase", "restart", "--at", "after: *", "--shard", "2/2")
	spare.expect(t, 0)
	reconverge(t, "report", dirs[0], spare.dir, "--out", t.TempDir()).expect(t, 2, "not shards of one command")
	if got, whole := pointsOf(t, merged), pointsOf(t, results(t, args...)); !slices.Equal(got, whole) {
		t.Errorf("the shards give\n%q\nand the whole sweep\n%q", got, whole)
	}
}

func TestMergedShardsOfAnExplorationEqualTheWhole(t *testing.T) {
	onlyInFull(t)
	args := []string{"explore", "ovs/restart", "--impl", "l2pop", "--plans", "3", "--nodes", "2", "--workloads", "1"}
	shards, dirs := inShards(t, 3, args...)
	for _, shard := range shards {
		shard.expect(t, 0, "Plans: 1 passed")
	}
	if got, whole := verdictsOf(merge(t, dirs...)), verdictsOf(results(t, args...)); !slices.Equal(got, whole) {
		t.Errorf("the shards give\n%q\nand the whole exploration\n%q", got, whole)
	}
	reconverge(t, "report", dirs[0], dirs[1], "--out", t.TempDir()).expect(t, 2, "shard 3 of 3 is missing")

	spare := results(t, "explore", "--impl", "l2pop", "--plans", "2", "--shard", "3/3")
	spare.expect(t, 0)
	reconverge(t, "report", dirs[0], dirs[1], spare.dir, "--out", t.TempDir()).expect(t, 2, "not shards of one command")
}

func TestReportGathersTheFindingsOfShards(t *testing.T) {
	// Nothing applies, so these start no lab.
	_, dirs := inShards(t, 2, "run", "lease/*", "--impl", "l2pop")
	for i, findings := range [][]string{{"restart-ovs", "converge"}, {"stop", "restart-ovs"}} {
		var text strings.Builder
		for n, step := range findings {
			file := filepath.Join(dirs[i], "findings", fmt.Sprintf("0%d-%s.yaml", n+1, step))
			fmt.Fprintf(&text, "    %d. %s\n       again: reconverge run '%s' --impl l2pop\n", n+1, step, file)
			for name, content := range map[string]string{file: fmt.Sprintf("# shard %d\nsteps: [%s]\n", i, step), filepath.Join(dirs[i], "findings.md"): text.String()} {
				if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
					t.Fatal(err)
				}
				if err := os.WriteFile(name, []byte(content), 0o666); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
	// The first folder is moved aside to make room for the merged one.
	merged, err := executeInto(dirs[0], append([]string{"report"}, dirs...)...)
	if err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob(filepath.Join(merged.dir, "findings", "*"))
	if len(files) != 3 || filepath.Base(files[2]) != "03-stop.yaml" {
		t.Fatalf("the findings are %q", files)
	}
	merged.expectFile(t, "findings.md", "2. restart-ovs\n       again: reconverge run "+files[0]+" --impl", files[1], files[2])
}
