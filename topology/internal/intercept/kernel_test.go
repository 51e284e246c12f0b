package intercept

import (
	"fmt"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const (
	addBridge      = "ip link add lbr0 type bridge"
	countAddresses = "ip -4 -o address show dev lbr0 | wc -l"
	flushAddresses = "ip address flush dev lbr0"
)

var threeAddresses = []string{"address 10.1.1.1/24 on lbr0", "address 10.1.2.1/24 on lbr0", "address 10.1.3.1/24 on lbr0"}

func TestKernelChangesAreNamed(t *testing.T) {
	newNode(t).expectChanges(addBridge+`
		ip link set lbr0 up
		ip address add 10.1.3.1/24 dev lbr0
		ip address show
		ip route add 10.2.0.0/16 via 10.1.3.2 dev lbr0
		ip link add veth0a1b2c3d type veth peer name eth0
		ip link set veth0a1b2c3d master lbr0 mtu 1400
		ip address del 10.1.3.1/24 dev lbr0
		ip address add 10.1.3.1/24 dev lbr0
		echo 1 > /proc/sys/net/ipv4/ip_forward
		nft 'add table inet lab; add chain inet lab input'
		nft list ruleset
		ip link del lbr0`,
		"create link lbr0", "link lbr0 up", "address 10.1.3.1/24 on lbr0", "route 10.2.0.0/16 via 10.1.3.2 on lbr0",
		"create link veth<id>", "link veth<id> mtu 1400, master lbr0", "remove address 10.1.3.1/24 from lbr0",
		"address 10.1.3.1/24 on lbr0 #2", "sysctl net.ipv4.ip_forward", "nftables: change table lab", "remove link lbr0")
}

func TestShellScriptStopsAtEveryPoint(t *testing.T) {
	n := newNode(t)
	n.sh(addBridge)
	n.sweep("for i in 1 2 3; do ip address add 10.1.$i.1/24 dev lbr0; done", countAddresses, flushAddresses, threeAddresses...)
}

// python uses the distribution's interpreter: a version manager's wrapper writes files of its own.
func python(program string) string { return "/usr/bin/python3 -IS - <<'END'\n" + program + "\nEND" }

func TestMessagesPackedInOneCallAreSeparatePoints(t *testing.T) {
	const prelude = `
import os, socket, struct
s = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW)
m = [struct.pack("IHHII4BIHH4B", 32, 20, 0x401, i, 0, 2, 24, 0, 0, socket.if_nametoindex("lbr0"), 8, 2, 10, 1, i, 1) for i in (1, 2, 3)]
`
	for name, send := range map[string]string{
		"sendto":  `s.send(b"".join(m))`,
		"sendmsg": `s.sendmsg([m[0][:5], m[0][5:] + m[1], b"", m[2]])`,
		"writev":  `os.writev(s.fileno(), m)`,
		"sendmmsg": `import ctypes as c
at = lambda b: c.cast(b, c.c_void_p).value
v = [struct.pack("PN", at(b), len(b)) for b in m]
c.CDLL(None).sendmmsg(s.fileno(), c.create_string_buffer(b"".join(struct.pack("16xPN32x", at(b), 1) for b in v)), 3, 0)`,
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			n.sh(addBridge)
			n.sweep(python(prelude+send), countAddresses, flushAddresses, threeAddresses...)
		})
	}
}

const (
	busyAgentName    = "busy-agent"
	busyAgentChanges = 100
)

// busyAgent adds addresses from four threads that signals keep interrupting.
func busyAgent() {
	link, err := netlink.LinkByName("lbr0")
	if err != nil {
		panic(err)
	}
	var workers sync.WaitGroup
	for worker := range 4 {
		workers.Go(func() {
			runtime.LockOSThread()
			go func(tid int) {
				for unix.Tgkill(os.Getpid(), tid, unix.SIGURG) == nil {
					time.Sleep(50 * time.Microsecond)
				}
			}(unix.Gettid())
			for i := range busyAgentChanges / 4 {
				address := &net.IPNet{IP: net.IPv4(10, byte(worker), byte(i), 1), Mask: net.CIDRMask(24, 32)}
				if err := netlink.AddrAdd(link, &netlink.Addr{IPNet: address}); err != nil {
					panic(err)
				}
			}
		})
	}
	workers.Wait()
	os.Exit(0)
}

func TestThreadsAndSignalsLeaveTheListExact(t *testing.T) {
	n := newNode(t)
	n.sh(fmt.Sprintf("%s; ln -s '%s' /mnt/%s", addBridge, executable(), busyAgentName))
	listMatchesKernel := func(when string) {
		t.Helper()
		got := strings.Split(n.sh(`ip -4 -o address show dev lbr0 | awk '{print "address " $4 " on lbr0"}'`), "\n")
		if want := n.names(); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Errorf("%s: the kernel has %q, the list %q", when, got, want)
		}
		n.sh(flushAddresses)
	}

	_ = n.Record() // Supported has been asked
	n.watch("exec /mnt/" + busyAgentName)
	if got := len(n.Changes()); got != busyAgentChanges {
		t.Errorf("%d changes, want %d", got, busyAgentChanges)
	}
	listMatchesKernel("no trap")
	for i := 1; i < busyAgentChanges/4; i += 3 {
		for _, side := range []string{"before", "after"} {
			point := fmt.Sprintf("%s: address 10.*.%d.1/24 on lbr0", side, i)
			change := n.crash(point, "exec /mnt/"+busyAgentName)
			if all := n.Changes(); (all[len(all)-1].Name == change.Name) != (side == "after") {
				t.Errorf("%s: sprang at %+v, and the last change is %+v", point, change, all[len(all)-1])
			}
			listMatchesKernel(point)
		}
	}
}

func TestOnlyStateFilesAreListedAndUnderStableNames(t *testing.T) {
	newNode(t).expectChanges(`
		echo started; echo warning >&2; echo x > /dev/null; echo x >> /mnt/agent.log; echo x | cat
		mkdir -p /mnt/state; ln -s /mnt/state /mnt/alias; cd /mnt/alias
		echo 1 > lease; echo 2 > /mnt/alias/lease
		t=$(mktemp -p . lease.XXXXXX); echo 3 >> $t; mv $t lease
		echo 4 > lease.$$; rm -f lease.$$ missing
		mkdir run.$$; : > run.$$/flag`,
		"file: create folder /mnt/state", "file: link /mnt/alias",
		"file: create /mnt/state/lease", "file: write /mnt/state/lease", "file: truncate /mnt/state/lease", "file: write /mnt/state/lease #2",
		"file: create /mnt/state/<temp>", "file: write /mnt/state/<temp>", "file: rename to /mnt/state/lease",
		"file: create /mnt/state/lease.<pid>", "file: write /mnt/state/lease.<pid>", "file: remove /mnt/state/lease.<pid>",
		"file: create folder /mnt/state/run.<pid>", "file: create /mnt/state/run.<pid>/flag")
}

func TestFileUpdateStopsAtEveryPoint(t *testing.T) {
	newNode(t).sweep("cd /mnt; echo x > new; mv new lease",
		"cd /mnt; if [ -e lease ]; then echo 3; elif [ -s new ]; then echo 2; elif [ -e new ]; then echo 1; else echo 0; fi", "rm -f /mnt/*",
		"file: create /mnt/new", "file: write /mnt/new", "file: rename to /mnt/lease")
}

func TestTrapSpringsOnceAndNumberingSpansTrees(t *testing.T) {
	n := newNode(t)
	const script = "ip link set lo up"
	n.crash("after: link * up", script)
	if n.watch(script) {
		t.Error("the trap sprang twice")
	}
	if got, want := n.names(), []string{"link lo up", "link lo up #2"}; !slices.Equal(got, want) {
		t.Errorf("changes %q, want %q", got, want)
	}
	if _, err := n.Arm("before: *"); err != nil {
		t.Fatal(err)
	}
	n.Disarm()
	if n.watch(script) {
		t.Error("a disarmed trap sprang")
	}
}

func TestSupervisionEndsWithItsTree(t *testing.T) {
	n := newNode(t)
	n.watch("true")
	unused, err := n.Attach(func() { t.Error("killed a tree that never started") })
	if err != nil {
		t.Fatal(err)
	}
	_ = unused.Close()
	ended := make(chan struct{})
	go func() {
		n.trees.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(patience):
		t.Error("a goroutine outlived its tree")
	}
}
