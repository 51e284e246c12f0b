package steps

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/selector"
)

func TestValidateNamesTheBadField(t *testing.T) {
	for _, c := range []struct {
		step Step
		key  string
	}{
		{LosePackets{}, "percent"}, {LosePackets{Percent: 100}, "percent"}, {LosePackets{Percent: 99}, ""},
		{Blackhole{Network: "overlay"}, "network"}, {Blackhole{For: -time.Second}, "for"}, {Wait{For: 2 * time.Hour}, "for"},
		{ShrinkMTU{To: 1500}, "to"}, {Flap{Up: time.Millisecond}, "up"}, {Delay{By: time.Hour}, "by"},
		{AddNode{IP: "10.0.0.1"}, "ip"}, {AddNode{IP: "198.18.255.255"}, "ip"}, {AddNode{IP: "198.18.3.4"}, ""},
		{AddNode{IP: "198.18.3.4", IPOf: selector.Peer}, "ip-of"}, {AddNode{Name: "a b"}, "name"},
		{Reboot{Name: "{id}.test", IP: NewIP}, ""}, {Reboot{Late: time.Second, Empty: true}, "late"},
		{AddWorkload{Count: 101}, "count"}, {AddWorkload{Count: 2, Name: "a"}, "count"}, {AddWorkload{Name: "../a"}, "name"},
		{AddWorkload{IP: "::1"}, "ip"}, {RemoveWorkload{Times: -1}, "times"}, {EditLease{Subnet: "10.0.0.0"}, "subnet"},
		{ChangeMAC{Link: "a", To: "01:00:00:00:00:01"}, "to"}, {DeleteLink{Link: Uplink}, "link"}, {RecreateLink{Link: Uplink}, ""},
		{Flush{Table: "arp"}, "table"}, {DeleteFile{Path: "a"}, "path"}, {TruncateFile{Path: "/["}, "path"},
		{Command{Run: "true", For: time.Second}, "for"},
		{Together{Steps: Steps{Kill{}}}, "steps"}, {Together{Steps: Steps{Kill{}, Converge{}}}, "steps"},
		{Together{Steps: Steps{Kill{}, Churn{Rounds: 101}}}, "rounds"},
	} {
		var key string
		if bad, ok := errors.AsType[*FieldError](Validate(c.step)); ok {
			key = bad.Key
		}
		if key != c.key {
			t.Errorf("%#v: the bad field is %q, not %q", c.step, key, c.key)
		}
	}
}

func TestAServiceStepNeedsItsRoleWhereItAims(t *testing.T) {
	for _, c := range []struct {
		step  Stop
		bound string
		needs []fixtures.Need
	}{
		{Stop{}, "agent", []fixtures.Need{"role:agent@node"}},
		{Stop{Service: "store"}, "control", []fixtures.Need{"role:store"}},
		{Stop{On: "node-2", Service: "ovsdb"}, "ovs", []fixtures.Need{"role:ovsdb@node"}},
		{Stop{On: selector.Control}, "control", []fixtures.Need{"group:control"}},
		{Stop{On: "control-2", Service: "bus"}, "control", []fixtures.Need{"role:bus@control", "group:control"}},
	} {
		if about := Describe(c.step); about.Bound != c.bound || !slices.Equal(about.Needs, c.needs) {
			t.Errorf("%+v has the bound %s and needs %v", c.step, about.Bound, about.Needs)
		}
	}
}

func TestStepsInsideAStepSurviveJSON(t *testing.T) {
	inner := rapid.OneOf(
		rapid.Map(rapid.Make[Reboot](), func(s Reboot) Step { return s }),
		rapid.Map(rapid.Make[Churn](), func(s Churn) Step { return s }),
		rapid.Just[Step](CompactStore{}),
	)
	rapid.Check(t, func(t *rapid.T) {
		sent := Envelope{Together{Steps: rapid.SliceOfN(inner, 1, 5).Draw(t, "steps")}}
		var got Envelope
		data, err := json.Marshal(sent)
		if err := errors.Join(err, json.Unmarshal(data, &got)); err != nil || !reflect.DeepEqual(got, sent) {
			t.Fatalf("got %#v, %v", got, err)
		}
	})
}
