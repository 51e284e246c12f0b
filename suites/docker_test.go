package suites_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// needDocker skips a test on a machine that cannot run an engine. In CI that is a failure.
func needDocker(t *testing.T) {
	t.Helper()
	needRoot(t)
	if _, err := exec.LookPath("dockerd"); err != nil && os.Getenv("CI") != "" {
		t.Fatal("dockerd is missing; run scripts/deps docker")
	} else if err != nil {
		t.Skip("dockerd is missing; run scripts/deps docker")
	}
}

// withContainers adds to the arguments of a run. Outside make test-full its labs have one engine less.
func withContainers(args ...string) []string {
	if !full() {
		args = append(args, "--nodes", "2")
	}
	return append(args, "--runtime", "docker")
}

// The verdicts that these two tests want are those that the references and their defects have with namespaces.
func TestWithContainersTheReferencesPass(t *testing.T) {
	needDocker(t)
	selection := []string{"docker/full-cure", "workload/migrate"}
	if full() {
		selection = []string{"--label-filter", "!slow"}
	}
	referencesPass(t, withContainers(selection...)...)
}

func TestWithContainersTheFoundingDefectsAreCaught(t *testing.T) {
	needDocker(t)
	list := slices.DeleteFunc(everyClaim(), func(c claim) bool {
		return !labelled(c.scenario, "founding", "docker") || !full() && c.scenario != "docker/restart"
	})
	slots := make(chan struct{}, 3)
	for _, c := range list {
		t.Run(c.defect+"/"+c.scenario, func(t *testing.T) {
			t.Parallel()
			slots <- struct{}{}
			defer func() { <-slots }()
			c.expectCaught(t, results(t, withContainers("run", c.scenario, "--impl", c.impl())...).result.Runs[0])
		})
	}
}

// engineChecks asks a node's own engine and switch. It fails unless each of two
// containers has an address from lbr0's subnet that Docker gave it, and has left lbr0 for br0.
const engineChecks = `
      subnet=$(ip -4 -o address show lbr0 | sed 's/.* inet \([0-9.]*\)\.1\/24 .*/\1/')
      containers=$(docker ps -q)
      [ $(echo $containers | wc -w) = 2 ]
      for container in $containers; do
        address=$(docker inspect -f '{{.NetworkSettings.Networks.bridge.IPAddress}}' $container)
        [ ${address%.*} = $subnet ]
        nsenter -n -t $(docker inspect -f '{{.State.Pid}}' $container) ip -o address show eth0 | grep -qF " $address/"
      done
      [ -z "$(ls /sys/class/net/lbr0/brif)" ]
      [ $(ovs-vsctl list-ports br0 | grep -c ^veth) = 2 ]`

func TestContainersMoveToBr0AndFollowTheLease(t *testing.T) {
	t.Parallel()
	needDocker(t)
	scenario := writeFile(t, "engine.yaml", `format: 1
steps:
  - &check
    command:
     run: |`+engineChecks+`
  - stop
  - edit-lease
  - start
  - recreate-lost
  - *check
  - reboot
  - *check
  - converge
`)
	results(t, withContainers("run", scenario, "--impl", "hostsubnet")...).expect(t, 0, "1 passed")
}

func TestNoContainerOutlivesItsNode(t *testing.T) {
	t.Parallel()
	needDocker(t)
	scenario := writeFile(t, "gone.yaml", "format: 1\nlab: {nodes: 3, workloads: 1, target: node-1}\nsteps:\n  - "+strings.Join([]string{
		counts("node", "pause", ".", 1).step, "remove-node: {on: node-3, abrupt: true}",
		"stop-docker", counts("target", "pause", ".", 0).step, "heal", counts("target", "pause", ".", 1).step, "converge",
		shows("target", `cp "$(command -v sleep)" /run/finished; exec /run/finished 1h`).step, "converge",
	}, "\n  - ")+"\n")
	cmd := command("run", scenario, "--impl", "l2pop", "--runtime", "docker", "--out", filepath.Join(t.TempDir(), "out"))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	// No host sees another's processes, so those of the removed node are looked for from outside.
	named := func(name string) (count int) {
		for _, pid := range descendants(strconv.Itoa(cmd.Process.Pid)) {
			if comm, _ := os.ReadFile("/proc/" + pid + "/comm"); string(comm) == name+"\n" {
				count++
			}
		}
		return count
	}
	eventually(t, "the steps have passed", func() bool { return named("finished") > 0 })
	if count := named("pause"); count != 2 {
		t.Errorf("two nodes have %d containers", count)
	}
}

var containerID = regexp.MustCompile(`[0-9a-f]{64}`)

func TestAKilledRunLeavesNoContainerAndNoCgroup(t *testing.T) {
	needDocker(t)
	before := machine(t)
	cmd := command("run", "ovs/restart", "--impl", "hostsubnet", "--runtime", "docker", "--nodes", "2", "--workloads", "1",
		"--hold", "1h", "--out", filepath.Join(t.TempDir(), "out"))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = cmd.Process.Kill() }()
	read := func(pid, file string) string {
		content, _ := os.ReadFile("/proc/" + pid + "/" + file) // it may just have ended
		return string(content)
	}
	var lab, containers []string
	eventually(t, "two containers run", func() bool {
		lab = descendants(strconv.Itoa(cmd.Process.Pid))
		containers = slices.DeleteFunc(slices.Clone(lab), func(pid string) bool { return read(pid, "comm") != "pause\n" })
		return len(containers) == 2
	})
	var ids []string
	for _, pid := range containers {
		if its := read(pid, "cgroup"); its != read("self", "cgroup") {
			t.Errorf("a container has cgroups of its own:\n%s", its)
		}
		ids = append(ids, containerID.FindAllString(read(pid, "mountinfo"), -1)...)
	}
	if err := cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = cmd.Wait()

	eventually(t, "the lab's processes are gone", func() bool { return !slices.ContainsFunc(lab, alive) })
	if machine(t) != before {
		t.Error("the machine's links or mounts have changed")
	}
	_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, _ fs.DirEntry, _ error) error {
		if slices.Contains(ids, filepath.Base(path)) {
			t.Errorf("%s is left", path)
		}
		return nil
	})
}

func TestWithoutDocker(t *testing.T) {
	t.Run("its scenarios are skipped, also under --strict", func(t *testing.T) {
		results(t, "run", "docker/*", "ovs/restart", "--impl", "l2pop", "--strict").expect(t, 0, "needs --runtime docker", "2 skipped")
	})
	t.Run("the runtime is refused before any lab", func(t *testing.T) {
		want := "not found: dockerd"
		if os.Geteuid() != 0 {
			want = "need root"
		}
		out := filepath.Join(t.TempDir(), "out")
		reconverge(t, "run", "--impl", "l2pop,root="+t.TempDir(), "--runtime", "docker", "--out", out).expect(t, 3, want, "cure:")
		if _, err := os.Stat(out); err == nil {
			t.Error("it made a result folder")
		}
	})
}
