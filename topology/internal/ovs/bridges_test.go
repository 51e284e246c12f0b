package ovs

import (
	"io"
	"reflect"
	"strings"
	"testing"
)

func answering(reply string) io.ReadWriter {
	return struct {
		io.Reader
		io.Writer
	}{strings.NewReader(reply), io.Discard}
}

func TestBridgesAreJoinedWithTheirPorts(t *testing.T) {
	got, err := ListBridges(answering(`{"id":"list","error":null,"result":[
		{"rows":[{"name":"br-phy","ports":["set",[]]},{"name":"br0","ports":["set",[["uuid","p"],["uuid","q"]]]}]},
		{"rows":[{"_uuid":["uuid","p"],"interfaces":["uuid","i"],"tag":["set",[]]},{"_uuid":["uuid","q"],"interfaces":["uuid","j"],"tag":7}]},
		{"rows":[{"_uuid":["uuid","i"],"name":"vx","ofport":1,"type":"vxlan","options":["map",[["key","flow"]]]},
			{"_uuid":["uuid","j"],"name":"tap","ofport":["set",[]],"type":"","options":["map",[]]}]}]}`))
	want := []Bridge{{Name: "br0", Ports: []Port{
		{Name: "tap", Number: -1, Tag: 7, Options: map[string]string{}},
		{Name: "vx", Number: 1, Type: "vxlan", Options: map[string]string{"key": "flow"}},
	}}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v and %v, want %+v", got, err, want)
	}
}

func TestAFailedListingIsNoSwitchWithoutBridges(t *testing.T) {
	for _, reply := range []string{
		``, `{"id":"list","result":[{"rows":[`,
		`{"id":"list","result":null,"error":{"error":"unknown database"}}`,
		`{"id":"list","result":[{"rows":[]},{"error":"syntax error"},null],"error":null}`,
	} {
		if _, err := ListBridges(answering(reply)); err == nil {
			t.Errorf("no error for %q", reply)
		}
	}
}
