package selector

import (
	"strings"
	"testing"
)

func TestWordsPickTheirHosts(t *testing.T) {
	hosts := []Host{{"control-1", "control"}, {"control-2", "control"}, {"node-1", "node"}, {"node-3", "node"}, {"node-4", "node"}}
	scope := Scope{Target: "node-3", Nodes: 3, Runs: func(group string, role Role) bool { return (group == "node") == (role == "agent") }}
	for words, want := range map[Hosts]string{
		Target: "node-3", Peer: "node-1", Others: "node-1 node-4", Newest: "node-4", Control: "control-1 control-2",
		"node-4, control-2": "node-4 control-2", "node-2": "", "node-03": "", Running("agent"): "node-3", Running("store"): "control-1 control-2",
	} {
		var got []string
		for _, term := range Terms(words) {
			got = append(got, scope.Pick(term, hosts)...)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q picks %q, not %q", words, got, want)
		}
	}
}

func TestOnlyAnIDHasANumber(t *testing.T) {
	for id, want := range map[string]int{"node-12": 12, "node": 0, "node-0": 0, "node-01": 0, "node--1": 0, "control-2": 0, "target": 0, "7": 0} {
		if got := NodeNumber(id); got != want {
			t.Errorf("%q has the number %d", id, got)
		}
	}
}

func TestWordsForMembersMayNameANumberAndAGroup(t *testing.T) {
	for word, want := range map[Hosts]Term{
		"leader": {Member: Leader}, "followers:db": {Member: Followers, Quorum: "db"}, "follower-2:db": {Member: Follower, Number: 2, Quorum: "db"},
		"leader-2": {Group: "leader", Number: 2},
	} {
		if want.Word = word; Terms(word)[0] != want {
			t.Errorf("%q is read as %+v", word, Terms(word)[0])
		}
	}
	if got := Hosts("leader,node-1,members:db").Fixed(); got != "node-1" {
		t.Errorf("%q is known without a lab", got)
	}
}
