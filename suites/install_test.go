package suites_test

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"
)

func TestARunNamesWhatTheMachineLacksAndTheCure(t *testing.T) {
	for _, c := range []struct{ name, script, what, cure string }{
		{"tun is root's", `mknod -m 600 /dev/net/tun c 10 200; nobody`, "/dev/net/tun", "chmod 0666 /dev/net/tun"},
		{"no tun", `nobody`, "/dev/net/tun", "--device /dev/net/tun"},
		// The limit belongs to a user namespace, so the machine's own is left alone.
		{"no user namespace is left", `mknod -m 666 /dev/net/tun c 10 200
			nobody unshare --user --map-current-user --keep-caps sh -c 'echo 0 >/proc/sys/user/max_user_namespaces; exec "$@"' sh`,
			"no user namespace is to be had", "sysctl user.max_user_namespaces"},
		{"a chroot", `mknod -m 666 /dev/net/tun c 10 200; mkdir root; mount --rbind / root
			chroot --userspec=65534:65534 root env -C /mnt`, "no user namespace is to be had", "a chroot allows no user namespace"},
	} {
		t.Run(c.name, func(t *testing.T) {
			inPrivateMachine(t, `
				nobody() { setpriv --reuid=65534 --regid=65534 --clear-groups "$@"; }
				mount -t tmpfs tmpfs /dev/net
			`+c.script+` reconverge run ovs/restart --impl l2pop --nodes 2`).expect(t, 3, c.what, c.cure)
		})
	}
}

// inCleanDebian runs a script as root in a throwaway copy of a minimal Debian system.
func inCleanDebian(t *testing.T, release, script string) outcome {
	t.Helper()
	onlyInFull(t)
	needRoot(t)
	cmd := exec.Command("../scripts/in-clean-debian", release, "sh", "-exc", script)
	o, err := execute(cmd)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

// mainJob runs scenarios in an empty folder, as root and as an ordinary user.
const mainJob = `
	job='cd "$(mktemp -d)" && reconverge run ovs/restart --impl l2pop && test -s reconverge-out/junit.xml && echo "done as $(id -un)"'
	sh -c "$job"
	su - user -c "$job"
`

func TestANewcomerCanFollowTheREADME(t *testing.T) {
	for _, release := range []string{"bookworm", "trixie"} {
		t.Run(release, func(t *testing.T) {
			inCleanDebian(t, release, `
				apt-get install --yes --no-install-recommends git make sudo
				echo 'user ALL=NOPASSWD: ALL' >/etc/sudoers.d/user
				if test -e /usr/sbin/ovs-vswitchd; then exit 9; fi
				git config --system safe.directory '*'
				su - user -c 'git clone file:///source.git reconverge && cd reconverge && make run ARGS=ovs/restart'
				ln -s /home/user/reconverge/bin/reconverge /usr/local/bin/
			`+mainJob).expect(t, 0, "deps: installing: openvswitch-switch", "2 passed", "done as root", "done as user")
		})
	}
}

// No image can be assumed, so the Dockerfile's commands are run in a root like its base.
func TestThePackageRunsAsTheDockerfileInstallsIt(t *testing.T) {
	dockerfile, err := os.ReadFile("../Dockerfile")
	if err != nil {
		t.Fatal(err)
	}
	run := regexp.MustCompile(`(?m)^RUN (.*)$`).FindAllStringSubmatch(string(dockerfile), -1)
	if len(run) != 2 {
		t.Fatalf("the Dockerfile runs %q", run)
	}
	inCleanDebian(t, "trixie", `
		apt-get install --yes --no-install-recommends git make
		git clone file:///source.git /src
		cd /src
		`+run[0][1]+`
		cp dist/*.deb /tmp/
		cd /
		rm -rf /src
		printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
		chmod 755 /usr/sbin/policy-rc.d
		`+run[1][1]+`
		dpkg --verify reconverge
		grep -q __start_reconverge /usr/share/bash-completion/completions/reconverge
		cmp /usr/share/doc/reconverge/copyright /usr/share/common-licenses/Apache-2.0
		test -s /usr/share/doc/reconverge/docs/commands.md
	`+mainJob).expect(t, 0, "Setting up openvswitch-switch", "done as root", "done as user")
}

func TestDistHoldsAStaticBinaryAndAPackageForEachArchitecture(t *testing.T) {
	onlyInFull(t)
	clone := filepath.Join(t.TempDir(), "clone")
	cmd := exec.Command("sh", "-ec", `
		git clone -q .. "$0"
		cd "$0"
		make dist VERSION=v1.2.0-rc1-3-gabc
		cd dist
		sha256sum --check SHA256SUMS
		for arch in amd64 arm64; do
			dpkg-deb --show --showformat '${Version} ${Architecture} ${Depends}\n' ./*_$arch.deb
			dpkg-deb --fsys-tarfile ./*_$arch.deb | tar -xO ./usr/bin/reconverge | cmp - reconverge-linux-$arch
		done
		./reconverge-linux-`+runtime.GOARCH+` version`, clone)
	o, err := execute(cmd)
	if err != nil {
		t.Fatal(err)
	}
	o.expect(t, 0, "1.2.0~rc1+3.gabc amd64 openvswitch-switch", "1.2.0~rc1+3.gabc arm64 openvswitch-switch", "reconverge v1.2.0-rc1-3-gabc")
	for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		binary, err := elf.Open(filepath.Join(clone, "dist", "reconverge-linux-"+arch))
		if err != nil {
			t.Fatal(err)
		}
		if binary.Machine != machine || binary.Section(".interp") != nil {
			t.Errorf("the binary for %s is not static, or is for %s", arch, binary.Machine)
		}
		_ = binary.Close()
	}
}
