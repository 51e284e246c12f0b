package suites_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
)

const miniature = "testdata/engine.yaml"

func TestWorkloadsFollowTheNamespacesThatAnEngineMakes(t *testing.T) {
	needRoot(t)
	chain(t, miniature, "{nodes: 2, workloads: 1}",
		shows("target", `[ "$(find /sys/fs/cgroup -mindepth 1 -maxdepth 1 -type d)" = /sys/fs/cgroup/engine ]`),
		shows("control", `[ -z "$(ls -A /sys/fs/cgroup)" ]`),
		landing{"restart", `w\d has 10\.9\.0\.`}, converges,
	)
}

func TestANamespaceThatIsNotTheWorkloadsOwnIsRefused(t *testing.T) {
	onlyInFull(t)
	needRoot(t)
	for path, want := range map[string]string{
		"/proc/1/ns/net": "itself", "/proc/1/ns/uts": "is no network namespace", "first": "of another workload",
		"soon": `printed "soon"`, "never": "up: workloads.namespace.path was refused: no image",
	} {
		results(t, "run", "workload/remove-twice", "--nodes", "2", "--impl", miniature+",namespace="+path).expect(t, 3, want)
	}
}

var labCgroup = regexp.MustCompile(`(?m)^0::(.*/reconverge-\w+)/lab$`)

func TestAKilledRunLeavesNoCgroupOfItsHosts(t *testing.T) {
	t.Parallel()
	needRoot(t)
	cmd := command("run", "workload/remove-twice", "--impl", miniature, "--nodes", "2", "--hold", "1h", "--out", filepath.Join(t.TempDir(), "out"))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	// The unified hierarchy is at the top of the machine's mount or, beside those of version 1, one level down.
	exists := func(cgroup string) bool {
		return slices.ContainsFunc([]string{"/sys/fs/cgroup", "/sys/fs/cgroup/unified"}, func(mount string) bool {
			_, err := os.Stat(mount + cgroup)
			return err == nil
		})
	}
	var own string
	var lab []string
	eventually(t, "a node has made a cgroup", func() bool {
		lab = descendants(strconv.Itoa(cmd.Process.Pid))
		for _, pid := range lab {
			memberships, _ := os.ReadFile("/proc/" + pid + "/cgroup") // it may just have ended
			if match := labCgroup.FindSubmatch(memberships); match != nil {
				own = string(match[1])
			}
		}
		return own != "" && exists(own+"/lab/engine")
	})
	if err := cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the lab's cgroup and its keeper are gone", func() bool { return !exists(own) && !slices.ContainsFunc(lab, alive) })
}

func TestSwarmFailsOnlyAsKnown(t *testing.T) {
	onlyInFull(t)
	needDocker(t)
	gate(t, "swarm", "--label-filter", "smoke")
}
