package suites_test

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/client"

	"github.com/reconverge/reconverge/reports"
)

// privateEngine runs dockerd where it can change nothing but its socket, $1.
const privateEngine = `
mount --make-rprivate /
mount -t proc proc /proc
mount -t sysfs -o ro sysfs /sys
mount -t cgroup2 -o ro cgroup2 /sys/fs/cgroup
mount -t tmpfs tmpfs /run
mkdir /run/etc /run/work
mount -t overlay -o lowerdir=/etc,upperdir=/run/etc,workdir=/run/work overlay /etc
mount -t tmpfs tmpfs /opt
echo {} >/run/daemon.json
exec dockerd --host "$1" --config-file /run/daemon.json --data-root /run/data --storage-driver vfs --bridge none --iptables=false
`

// usersEngine starts an engine for the test alone, and points DOCKER_HOST at it.
func usersEngine(t *testing.T) *client.Client {
	t.Helper()
	host := "unix://" + filepath.Join(t.TempDir(), "socket")
	useEngine(t, host)
	var log bytes.Buffer
	daemon := exec.Command("sh", "-ec", privateEngine, "sh", host)
	daemon.Stderr = &log
	daemon.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWNET | syscall.CLONE_NEWPID | syscall.CLONE_NEWCGROUP, Pdeathsig: syscall.SIGKILL,
	}
	if err := daemon.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = daemon.Process.Kill()
		if _ = daemon.Wait(); t.Failed() {
			t.Logf("dockerd said:\n%s", &log)
		}
	})
	engine, err := client.NewClientWithOpts(client.WithHost(host), client.WithAPIVersionNegotiation())
	if err != nil {
		t.Fatal(err)
	}
	eventually(t, "the engine answers", func() bool {
		_, err := engine.Ping(t.Context())
		return err == nil
	})
	return engine
}

// useEngine keeps the test's commands from the engine and the cache of whoever runs it.
func useEngine(t *testing.T, host string) {
	t.Setenv("DOCKER_HOST", host)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	for _, name := range []string{"DOCKER_CERT_PATH", "DOCKER_TLS_VERIFY", "DOCKER_API_VERSION"} {
		t.Setenv(name, "")
	}
}

// smallRoot writes a tar of what examples/shellnet runs, with its libraries.
const smallRoot = `
programs=$(for name in cat flock grep mkdir rm sleep tee ovs-appctl ovs-ofctl ovs-vsctl ovs-vswitchd ovsdb-server ovsdb-tool; do command -v $name; done)
libraries=$(ldd /bin/sh $programs | grep -o '/[^ ]* (' | cut -d' ' -f1 | sort -u)
tar -ch /bin/sh $programs $libraries /usr/share/openvswitch/vswitch.ovsschema /usr/local/share/openvswitch/vswitch.ovsschema --ignore-failed-read
`

// buildImages builds sdn:1.0, whose agent does not notice that its flows are gone, and sdn:1.1 with the fix on top.
func buildImages(t *testing.T, engine *client.Client) {
	t.Helper()
	finish := func(progress io.ReadCloser, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		defer progress.Close()
		if said, err := io.ReadAll(progress); err != nil || bytes.Contains(said, []byte(`"error"`)) {
			t.Fatalf("%v: %s", err, said)
		}
	}
	root, err := exec.Command("sh", "-ec", smallRoot).Output()
	if err != nil {
		t.Fatal(err)
	}
	finish(engine.ImageImport(t.Context(), image.ImportSource{Source: bytes.NewReader(root), SourceName: "-"}, "base", image.ImportOptions{}))

	for _, release := range [][2]string{
		{"sdn:1.0", "FROM base\nCOPY sync.sh /usr/share/sdn/\nCOPY first-agent.sh /usr/share/sdn/agent.sh\n"},
		{"sdn:1.1", "FROM sdn:1.0\nCOPY agent.sh /usr/share/sdn/\n"},
	} {
		var context bytes.Buffer
		files := tar.NewWriter(&context)
		if err := files.AddFS(os.DirFS("../examples/shellnet")); err != nil {
			t.Fatal(err)
		}
		// A bytes.Buffer takes every write.
		_ = files.WriteHeader(&tar.Header{Name: "Dockerfile", Size: int64(len(release[1]))})
		_, _ = io.WriteString(files, release[1])
		_ = files.Close()
		built, err := engine.ImageBuild(t.Context(), &context, build.ImageBuildOptions{Tags: release[:1], Remove: true})
		finish(built.Body, err)
	}
}

// imagesManifest writes a manifest that runs the agent of those images.
func imagesManifest(t *testing.T) string {
	t.Helper()
	shellnet, err := filepath.Abs("../examples/shellnet/manifest.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return writeFile(t, "my.yaml", fmt.Sprintf(`extends: %q
groups: [{name: node, services: [{name: agent, run: cd /usr/share/sdn && exec sh agent.sh}]}]
`, shellnet))
}

// contents lists the engine's images and containers.
func contents(t *testing.T, engine *client.Client) (list []string) {
	t.Helper()
	images, err := engine.ImageList(t.Context(), image.ListOptions{All: true})
	if err != nil {
		t.Fatal(err)
	}
	containers, err := engine.ContainerList(t.Context(), container.ListOptions{All: true})
	if err != nil {
		t.Fatal(err)
	}
	for _, i := range images {
		list = append(list, fmt.Sprint(i.ID, i.RepoTags))
	}
	for _, c := range containers {
		list = append(list, c.ID)
	}
	return slices.Sorted(slices.Values(list))
}

func TestImages(t *testing.T) {
	onlyInFull(t)
	needDocker(t)
	engine := usersEngine(t)
	buildImages(t, engine)
	before := contents(t, engine)
	manifest := imagesManifest(t)
	broken, fixed := manifest+",image=sdn:1.0", manifest+",image=sdn:1.1"

	t.Run("verify tells apart two that differ by a fix", func(t *testing.T) {
		o := results(t, "verify", "ovs/restart", "--broken", broken, "--fixed", fixed, "--runs", "3", "--nodes", "2", "--workloads", "1")
		o.expect(t, 0, "VERIFIED")
		for _, impl := range o.result.Implementations {
			_, name, _ := strings.Cut(impl.Name, ",image=")
			about, err := engine.ImageInspect(t.Context(), name)
			if err != nil || !slices.ContainsFunc(impl.Components, func(c reports.Component) bool { return "sha256:"+c.SHA256 == about.ID }) {
				t.Errorf("%s has the digest %s (%v), and the result has %+v", name, about.ID, err, impl.Components)
			}
		}
	})
	t.Run("one under two names is refused", func(t *testing.T) {
		reconverge(t, "verify", "ovs/restart", "--broken", fixed, "--fixed", manifest+",image=docker.io/library/sdn:1.1").expect(t, 2, "identical")
	})
	t.Run("a step upgrades to one", func(t *testing.T) {
		scenario := writeFile(t, "upgrade.yaml", "format: 1\nsteps:\n  - restart: {options: {image: 'sdn:1.1'}}\n  - restart-ovs\n  - converge\n")
		results(t, "run", scenario, "--impl", broken, "--nodes", "2", "--workloads", "1").expect(t, 0, "1 passed")
	})
	t.Run("a missing one is named", func(t *testing.T) {
		reconverge(t, "run", "--impl", manifest+",image=sdn:2.0").expect(t, 2, "has no image sdn:2.0")
	})
	if after := contents(t, engine); !slices.Equal(after, before) {
		t.Errorf("the engine had %q, and has %q", before, after)
	}
}

func TestAMissingEngineIsNamed(t *testing.T) {
	host := "unix://" + filepath.Join(t.TempDir(), "socket")
	useEngine(t, host)
	reconverge(t, "run", "--impl", "l2pop,image=sdn:1.0").expect(t, 2, "no Docker engine answers at "+host, "DOCKER_HOST")
}
