package ovs

import (
	"io"
	"net"
	"reflect"
	"testing"
)

func TestMonitorFollowsTheDatabase(t *testing.T) {
	ours, server := net.Pipe()
	go func() { _, _ = io.Copy(io.Discard, server) }()
	views := make(chan View, 1)
	defer NewMonitor(ours, func(v View) { views <- v }).Close()

	for _, step := range []struct {
		message string
		want    View
	}{{
		`{"id":"monitor","result":{"Bridge":{"b":{"new":{"name":"br0","datapath_type":"netdev"}}},
			"Interface":{"1":{"new":{"name":"veth1","type":"","ifindex":7}},"2":{"new":{"name":"br0","type":"internal","ifindex":["set",[]]}}},
			"Open_vSwitch":{"o":{"new":{"other_config":["map",[["a","b"],["flow-restore-wait","True"]]]}}}}}`,
		View{Links: map[string]bool{"veth1": true}, Bridges: map[string]string{"br0": "netdev"}, AwaitsFlows: true},
	}, {
		`{"id":null,"method":"update","params":[null,{"Interface":{"1":{"old":{"name":"veth1"}}},
			"Open_vSwitch":{"o":{"new":{"other_config":["map",[["flow-restore-wait","false"],["a","true"]]]}}}}]}`,
		View{Links: map[string]bool{}, Bridges: map[string]string{"br0": "netdev"}, PortLeft: true},
	}, {
		`{"id":null,"method":"update","params":[null,{"Interface":{"2":{"new":{"name":"br0","type":"internal","ifindex":8}},
			"3":{"new":{"name":"veth2","type":"","ifindex":9}}}}]}`,
		View{Links: map[string]bool{"veth2": true}, Bridges: map[string]string{"br0": "netdev"}},
	}, {
		`{"id":null,"method":"update","params":[null,{"Interface":{"3":{"new":{"name":"veth2","type":"","ifindex":["set",[]]}}}}]}`,
		View{Links: map[string]bool{"veth2": true}, Bridges: map[string]string{"br0": "netdev"}, PortLeft: true},
	}} {
		if _, err := io.WriteString(server, step.message); err != nil {
			t.Fatal(err)
		}
		if got := <-views; !reflect.DeepEqual(got, step.want) {
			t.Errorf("got %+v, want %+v", got, step.want)
		}
	}
}
