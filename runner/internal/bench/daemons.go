package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reconverge/reconverge/fixtures"
)

// daemonsProgram is the name under which this executable does the least that gives so many nodes a
// switch with a bridge, and prints how long that took. It runs in a sandbox, which ends the daemons.
const daemonsProgram = "only-daemons"

func startDaemons(args []string) error {
	nodes, err := strconv.Atoi(args[0])
	if err != nil {
		return err
	}
	began := time.Now()
	if err := exec.Command("ovsdb-tool", "create", "/tmp/empty.db").Run(); err != nil {
		return err
	}
	empty, err := os.ReadFile("/tmp/empty.db")
	if err != nil {
		return err
	}
	var all errgroup.Group
	all.SetLimit(fixtures.Concurrency())
	for range nodes {
		all.Go(func() error { return startSwitch(empty) })
	}
	err = all.Wait()
	fmt.Println(time.Since(began))
	return err
}

func startSwitch(database []byte) error {
	dir, err := os.MkdirTemp("", "")
	if err == nil {
		err = os.WriteFile(dir+"/conf.db", database, 0o600)
	}
	if err != nil {
		return err
	}
	command := func(argv ...string) *exec.Cmd {
		cmd := exec.Command(argv[0], append([]string{"-vsyslog:off"}, argv[1:]...)...)
		cmd.Env = []string{"OVS_RUNDIR=" + dir}
		return cmd
	}
	socket := dir + "/db.sock"
	if err := command("ovsdb-server", dir+"/conf.db", "--remote=punix:"+socket).Start(); err != nil {
		return err
	}
	// A client that comes too early waits a second before it tries again.
	for began := time.Now(); ; time.Sleep(2 * time.Millisecond) {
		if conn, err := net.Dial("unix", socket); err == nil {
			conn.Close()
			break
		} else if time.Since(began) > time.Minute {
			return err
		}
	}
	vswitchd := command("ovs-vswitchd", "--disable-system")
	vswitchd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if err := vswitchd.Start(); err != nil {
		return err
	}
	if output, err := command("ovs-vsctl", "init", "--", "add-br", "br0", "--", "set", "Bridge", "br0", "datapath_type=netdev").CombinedOutput(); err != nil || len(output) > 0 {
		return fmt.Errorf("ovs-vsctl did not make a bridge: %s", output)
	}
	return nil
}
