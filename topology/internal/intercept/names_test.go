package intercept

import "testing"

func TestRandomLinkNamesAreStable(t *testing.T) {
	for name, want := range map[string]string{
		"veth1a2b3c4": "veth<id>", "veth123456b": "veth<id>", "veth1a2b3c4d": "veth<id>", "veth0": "veth0", "vxlan-c6120003": "vxlan-<id>",
	} {
		if got := stable("link " + name + " up"); got != "link "+want+" up" {
			t.Errorf("%s is named %q", name, got)
		}
	}
}
