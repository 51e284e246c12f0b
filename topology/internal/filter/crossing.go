package filter

import "github.com/google/nftables"

// Crossing applies rules to the frames that a bridge passes from one port to another, which alone can
// match both. It outlasts the ports that they name.
func (f *Filter) Crossing(rules ...Rule) (Chain, error) {
	return f.add(nftables.TableFamilyBridge, &nftables.Chain{Hooknum: nftables.ChainHookForward}, rules)
}
