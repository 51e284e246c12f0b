package ovs

import "testing"

func TestWhichVersionsMixUpFlows(t *testing.T) {
	for text, want := range map[string]bool{
		"2.13.8": true, "2.17.7": true, "2.17.8": false, "2.17.12": false, "3.0.4": true, "3.0.5": false,
		"3.1.0": true, "3.1.2-20.el9fdp": true, "3.1.3": false, "3.2.0": false, "3.10.0": false, "unheard of": true,
	} {
		if got := ParseVersion([]byte("ovs-vswitchd (Open vSwitch) " + text + "\n")).MixesUpFlows(); got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
}
